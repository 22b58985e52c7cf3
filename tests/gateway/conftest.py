from contextlib import ExitStack, closing

import pytest
from support.coordinator import Clock, Coordinator

from fieldcast.gateway import service
from fieldcast.gateway.settings import GatewaySettings
from fieldcast.gateway.store.store import Store


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def coordinator():
    with closing(Coordinator()) as fake:
        yield fake


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "field.sqlite")) as opened:
        opened.run("PRAGMA synchronous = OFF")  # for speed; the gateways that tests start keep theirs
        yield opened


@pytest.fixture
def start(tmp_path, clock, monkeypatch):
    """Starts a gateway that ticks only when told to."""
    monkeypatch.setattr(service, "TICK_S", 3600)
    with ExitStack() as stack:

        def started(**given):
            usual = {"database": tmp_path / "field.sqlite", "http_port": 0, "timezone": "UTC"}
            return stack.enter_context(service.Gateway(GatewaySettings(**usual | given), clock))

        yield started
