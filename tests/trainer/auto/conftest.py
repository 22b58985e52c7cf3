import pytest
from support.logs import sample_log

from fieldcast.pipeline.progress import no_bar
from fieldcast.pipeline.settings.table import Settings
from fieldcast.pipeline.trainer import Trainer


@pytest.fixture(scope="session")
def searched():
    """Half a year of the sample, searched for the Uno's default budget."""
    settings = Settings(
        board="uno", horizon=[1, 6], channel=["temperature", "humidity", "pressure", "rain_rate"]
    )
    trainer = Trainer(sample_log(-26000, -4000), settings, no_bar)
    return trainer, trainer.train("auto").shipped
