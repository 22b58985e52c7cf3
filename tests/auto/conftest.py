import pytest
from support.logs import sample_log

from fieldcast.fitting import Trainer
from fieldcast.progress import no_bar
from fieldcast.settings import Settings


@pytest.fixture(scope="session")
def searched():
    """Half a year of the sample, searched for the Uno's default budget."""
    settings = Settings(
        board="uno", horizon=[1, 6], channel=["temperature", "humidity", "pressure", "rain_rate"]
    )
    trainer = Trainer(sample_log(-26000, -4000), settings, no_bar)
    return trainer, trainer.train("auto").shipped
