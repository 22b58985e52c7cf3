import pytest
from support.logs import write_end_of_sample

from fieldcast.cli.parser import main


@pytest.fixture(scope="session")
def short_log(tmp_path_factory):
    return write_end_of_sample(tmp_path_factory.mktemp("logs") / "mât <b>.csv", 3000)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, and gives its exit code and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        code = main([str(argument) for argument in arguments])
        return code, "".join(capsys.readouterr())

    return call
