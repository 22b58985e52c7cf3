import gzip

import pytest

from fieldcast.loading import SAMPLE


@pytest.fixture(scope="session")
def station(tmp_path_factory):
    """A week of the sample."""
    header, *rows = gzip.decompress(SAMPLE.read_bytes()).splitlines(keepends=True)
    path = tmp_path_factory.mktemp("logs") / "mast.csv"
    path.write_bytes(b"".join([header, *rows[-1000:]]))
    return path
