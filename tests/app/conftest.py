import gzip

import pytest

from fieldcast.cli import main
from fieldcast.loading import SAMPLE


@pytest.fixture(scope="session")
def short_log(tmp_path_factory):
    header, *rows = gzip.decompress(SAMPLE.read_bytes()).splitlines(keepends=True)
    path = tmp_path_factory.mktemp("logs") / "mât <b>.csv"
    path.write_bytes(b"".join([header, *rows[-3000:]]))
    return path


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, and gives its exit code and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        code = main([str(argument) for argument in arguments])
        return code, "".join(capsys.readouterr())

    return call
