"""Home Assistant and Zigbee2MQTT, as `make test-hubs` installs them."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest
from docs.pages import ROOT, blocks
from support import coordinator as air
from support.coordinator import NODE, VALVE, wait_for

from fieldcast.gateway.radio.zigbee2mqtt import converter_source

LAUNCHERS = Path(__file__).with_name("launchers")
START_S = 120
HOURS = [10 - hour for hour in range(24)]  # in °C
DAY_AHEAD = [
    air.reading(1, (2000, 5500, 21300, 500, 2700, 1270, 2540, 1000), mask=0xFF),
    air.forecast(1, (0, 0, 2500, 50), (4, 0, 2600, 200), (8, 0, 5, air.MISSING)),
    air.forecast(1, (0, 2, 1500, 100), horizon=86400),
    air.series(1, 0, (1, 2, 86400, -500, air.MISSING), (5, 0, 0, 0, air.MISSING)),
    *(air.series(1, 0, (3, 2, 3600 * hour, 100 * value, air.MISSING)) for hour, value in enumerate(HOURS, 1)),
    air.series(1, 0, (4, 0, 0, 7, air.MISSING)),
    air.health(),
]


def configuration_in(page):
    """The blocks that the page has its reader add to Home Assistant."""
    texts = (text for _, text, _ in blocks(ROOT / "docs" / page))
    return "".join(text for text in texts if text.startswith(("template:", "automation")))


def installed(hub):
    if not ((prefix := ROOT / "build" / "hubs" / hub) / "installed").exists():
        pytest.skip(f"`make test-hubs` installs {hub}.")
    return prefix


class HubProcess:
    """It reads lines of JSON, and exits at the end of its input."""

    def __init__(self, folder, command, **options):
        self._log = folder / "hub.log"
        with self._log.open("w") as log:
            options = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log, "text": True} | options
            self._process = subprocess.Popen(command, cwd=folder, **options)

    def log(self):
        return self._log.read_text()

    def tell(self, message):
        print(json.dumps(message), file=self._process.stdin, flush=True)

    def close(self):
        self._process.kill()
        self._process.communicate()
        print(self.log()[-5000:])


class HomeAssistant(HubProcess):
    def __init__(self, folder, broker, units, page):
        python = installed("home-assistant") / "bin" / "python"
        folder.mkdir()
        core = f"homeassistant: {{unit_system: {units}, time_zone: UTC, country: DE}}\n"
        (folder / "configuration.yaml").write_text(core + configuration_in(page), encoding="utf-8")
        command = [python, "-I", LAUNCHERS / "home_assistant.py", folder, str(broker.port)]
        super().__init__(folder, command, stdout=subprocess.PIPE)

    def ask(self, *request):
        self.tell(request)
        line = self._process.stdout.readline()
        assert line, self.log()
        return json.loads(line)

    def expect(self, wanted, meanwhile=lambda: None):
        """Waits until each entity shows its text, which is its state and then its unit."""
        deadline = None
        while True:
            shown = {entity: _shown(state) for entity, state in self.ask("states").items()}
            deadline = deadline or time.monotonic() + 30
            if wanted.items() <= shown.items() or time.monotonic() > deadline:
                break
            meanwhile()
            time.sleep(0.2)
        assert {entity: shown.get(entity) for entity in wanted} == wanted, shown

    def complaints(self):
        return self.log().splitlines()

    def hourly(self, entity):
        request = {"entity_id": entity, "type": "hourly"}
        return self.ask("call", "weather", "get_forecasts", request)[entity]["forecast"]


def _shown(state):
    try:
        return f"{round(float(state['state']), 2):g} {state.get('unit_of_measurement', '')}".strip()
    except ValueError:
        return state["state"]


class Zigbee2Mqtt(HubProcess):
    """A node named `mast` and a valve named `tap` have joined it."""

    def __init__(self, folder, broker, *, with_gateway):
        prefix, self._sent = installed("zigbee2mqtt"), folder / "sent.jsonl"
        (converters := folder / "external_converters").mkdir(parents=True)
        source = converter_source(gateway_sends_receipts=with_gateway)
        (converters / "fieldcast.mjs").write_text(source, encoding="utf-8")
        settings = {
            "version": 5,
            "mqtt": {"server": f"mqtt://127.0.0.1:{broker.port}", "base_topic": "z2m"},
            "serial": {"port": "/dev/null", "adapter": "zstack"},
            "advanced": {"enable_external_js": True, "log_output": ["console"]},
            "homeassistant": {"enabled": True},
            "frontend": {"enabled": False},
            "ota": {"disable_automatic_update_check": True},
            "devices": {f"0x{NODE}": {"friendly_name": "mast"}, f"0x{VALVE}": {"friendly_name": "tap"}},
        }
        (folder / "configuration.yaml").write_text(json.dumps(settings))
        self._sent.touch()
        package = prefix / "lib/node_modules/zigbee2mqtt"
        environment = {
            "ZIGBEE2MQTT_DATA": str(folder),
            "NODE_PATH": str(package / "node_modules"),
            "Z2M_ONBOARD_NO_SERVER": "1",
            "GIT_DIR": os.devnull,  # inside any checkout, it would rebuild itself
        }
        command = [prefix / "bin/node", "-r", LAUNCHERS / "adapter.cjs", package / "index.js"]
        super().__init__(folder, command, env=os.environ | environment)

    def pair(self):
        wait_for(lambda: "Zigbee2MQTT started" in self.log() or self._process.poll() is not None, START_S)
        for address, model in ((NODE, "fieldcast-node"), (VALVE, "fieldcast-valve")):
            self.tell({"address": f"0x{address}", "model": model})
        wait_for(lambda: self.log().count("is supported, identified as: Fieldcast") == 2)

    def errors(self):
        return re.findall(r"(?m)^\[[^]]+\] \S*error.*", self.log())

    def receive(self, address, cluster, payload):
        self.tell({"address": f"0x{address}", "cluster": cluster, "zcl": payload.hex()})

    def sent(self, address, count):
        """Waits for that many frames to the device, and returns all as a cluster and a payload."""

        def frames():
            lines = map(json.loads, self._sent.read_text().splitlines())
            return [(cluster, bytes.fromhex(zcl)) for to, cluster, zcl in lines if to == f"0x{address}"]

        wait_for(lambda: len(frames()) >= count)
        return frames()
