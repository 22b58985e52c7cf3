import pytest
from support.logs import write_end_of_sample


@pytest.fixture(scope="session")
def station(tmp_path_factory):
    """A week of the sample."""
    return write_end_of_sample(tmp_path_factory.mktemp("logs") / "mast.csv", 1000)
