import time
from contextlib import ExitStack, closing

import pytest
from hubs.programs import HomeAssistant, Zigbee2Mqtt
from support.coordinator import NODE, VALVE, Clock
from support.mosquitto import Mosquitto

from fieldcast.gateway.service import Gateway
from fieldcast.gateway.settings import GatewaySettings


class Site:
    """Starts programs around one broker."""

    def __init__(self, folder, stack):
        self._folder, self._enter = folder, stack.enter_context
        self.broker, self.clock = self._enter(Mosquitto(folder)), Clock(int(time.time()))

    def home_assistant(self, units, page="reference/gateway.md"):
        return self._enter(closing(HomeAssistant(self._folder / "hass", self.broker, units, page)))

    def zigbee2mqtt(self, *, with_gateway):
        hub = self._enter(closing(Zigbee2Mqtt(self._folder / "z2m", self.broker, with_gateway=with_gateway)))
        hub.pair()
        return hub

    def gateway(self, **mqtt):
        settings = GatewaySettings(
            database=self._folder / "field.sqlite",
            http_port=0,
            names={NODE: "Mast", VALVE: "Tap"},
            mqtt={"port": self.broker.port, **mqtt},
        )
        return self._enter(Gateway(settings, self.clock))


@pytest.fixture
def site(tmp_path):
    with ExitStack() as stack:
        yield Site(tmp_path, stack)
