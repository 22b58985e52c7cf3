"""The pytest plugin. pytest loads it for every project, so it imports the rest only on use."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from fieldcast.simulation.record import Simulation
    from fieldcast.testing.board import BoardUnderTest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("fieldcast")
    group.addoption(
        "--fieldcast-board", action="append", metavar="NAME", help="repeatable (default: mega2560)"
    )
    group.addoption("--fieldcast-port", metavar="PORT", help="a real board's port, in place of the emulator")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("fieldcast_port"):
        if len(config.getoption("fieldcast_board") or ()) > 1:
            raise pytest.UsageError("A port leads to one board. Give --fieldcast-board once.")
        if config.getoption("numprocesses", None):
            raise pytest.UsageError("Tests cannot share a port in parallel. Leave out -n.")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "_fieldcast_board_name" in metafunc.fixturenames:
        names = metafunc.config.getoption("fieldcast_board") or ["mega2560"]
        metafunc.parametrize("_fieldcast_board_name", names, indirect=True, scope="session")


@pytest.fixture(scope="session")
def _fieldcast_board_name(request: pytest.FixtureRequest) -> str:
    return request.param


@pytest.fixture(scope="session")
def board(
    _fieldcast_board_name: str, pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory
) -> "BoardUnderTest":
    """An emulated board, or the one on --fieldcast-port."""
    from fieldcast.testing.board import BoardUnderTest

    port = pytestconfig.getoption("fieldcast_port")
    return BoardUnderTest(_fieldcast_board_name, port, tmp_path_factory.mktemp("fieldcast"))


@pytest.fixture(scope="session")
def simulate() -> "Callable[..., Simulation]":
    """`fieldcast.simulate`, which here also fails on any incident whose kind is not in `allow`."""
    import fieldcast

    def checked(*sources: Any, allow: Collection[str] = (), **settings: Any) -> "Simulation":
        __tracebackhide__ = True
        simulation = fieldcast.simulate(*sources, **settings)
        simulation.assert_no_incident(allow)
        return simulation

    return checked
