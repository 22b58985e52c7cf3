import json
import os
import shutil
import socket
import subprocess

import pytest
from jinja2 import Template
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from support import coordinator as air
from support.coordinator import NODE, VALVE, wait_for


class Mosquitto:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._config = folder / "mosquitto.conf"
        self._config.write_text(f"listener {self.port} 127.0.0.1\nallow_anonymous true\nlog_dest none\n")

    def start(self):
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        self._process = subprocess.Popen([program, "-c", self._config])
        self.seen, self.client = {}, Client(CallbackAPIVersion.VERSION2)
        self.client.on_message = lambda *event: self.seen.update({event[2].topic: event[2].payload.decode()})
        wait_for(self._connects)
        self.client.subscribe("#")
        self.client.loop_start()

    def stop(self):
        self.client.disconnect()
        self.client.loop_stop()
        self._process.terminate()
        self._process.wait()

    def json(self, topic, key):
        wait_for(lambda: f'"{key}"' in self.seen.get(topic, ""))
        return json.loads(self.seen[topic])

    def _connects(self):
        try:
            return self.client.connect("127.0.0.1", self.port) == 0
        except ConnectionRefusedError:
            return False


@pytest.fixture
def mosquitto(tmp_path):
    broker = Mosquitto(tmp_path)
    broker.start()
    yield broker
    broker.stop()


def test_home_assistant_finds_every_value_also_after_the_broker_restarts(start, mosquitto):
    name = 'North "field"/#'
    gateway = start(mqtt={"port": mosquitto.port}, names={NODE: name})
    for frame in (air.reading(1), air.forecast(1, (0, 0, 2200, 30), (8, 0, 5, air.MISSING)), air.health()):
        gateway.receive(NODE, *frame)
    gateway.receive(VALVE, *air.valve_report(True))
    for is_last in (False, True):
        state = mosquitto.json(f"fieldcast/{NODE}/state", "battery_voltage")
        shown = {}
        for key in state:
            config = mosquitto.json(f"homeassistant/sensor/fieldcast_{NODE}/{key}/config", "unique_id")
            assert (
                config["device"]["name"] == name and mosquitto.seen[config["availability_topic"]] == "online"
            )
            value = Template(config["value_template"]).render(
                value_json=json.loads(mosquitto.seen[config["state_topic"]])
            )
            shown[config["name"]] = value + config.get("unit_of_measurement", "")
        assert shown == {
            "Last reading": "2026-06-15T06:00:00+00:00",
            "Temperature": "21.5°C",
            "Temperature in 10 min": "22.0°C",
            "Temperature spread in 10 min": "0.3°C",
            "Chance of frost in 10 min": "5.0%",
            "Reset cause": "watchdog",
            "Battery": "3.712V",
        }
        config = mosquitto.json(f"homeassistant/binary_sensor/fieldcast_{VALVE}/valve/config", "payload_on")
        assert mosquitto.json(config["state_topic"], "valve")["valve"] == config["payload_on"]
        if not is_last:
            mosquitto.stop()
            mosquitto.start()
    gateway.receive(NODE, *air.reading(2, (air.MISSING,)))
    wait_for(lambda: json.loads(mosquitto.seen[f"fieldcast/{NODE}/state"]).get("temperature") is None)
    gateway.__exit__()
    wait_for(lambda: mosquitto.seen["fieldcast/status"] == "offline")


def test_zigbee2mqtt_carries_frames_receipts_and_other_makers_sensors(start, mosquitto):
    def passed_on(sequence):
        cluster, payload = air.reading(sequence)
        frame = {"address": f"0x{NODE}", "cluster": cluster, "zcl": payload.hex()}
        return json.dumps({"temperature": 21.5, "action_fieldcast": frame})

    other, publish = "00158d0001aabbcc", mosquitto.client.publish
    devices = [
        {"friendly_name": "mast", "ieee_address": f"0x{NODE}", "model_id": "fieldcast-node"},
        {"friendly_name": "shed/roof", "ieee_address": f"0x{other}", "model_id": "lumi.weather"},
    ]
    publish("z2m/bridge/devices", json.dumps(devices), retain=True)
    publish("z2m/mast", passed_on(1), retain=True)
    wait_for(lambda: "z2m/mast" in mosquitto.seen)
    gateway = start(mqtt={"port": mosquitto.port, "zigbee2mqtt": "z2m", "discovery": False})
    wait_for(lambda: "fieldcast/status" in mosquitto.seen)
    for junk in ('{"action_fieldcast": 1}', '["action_fieldcast"', '{"action_fieldcast": {"address": "#"}}'):
        publish("z2m/mast", junk)
    publish("z2m/mast", '{"temperature": 21.5}')
    publish("z2m/shed/roof", '{"temperature": 18.2, "humidity": "<b>", "pressure": NaN, "battery": 80}')
    publish("z2m/mast", passed_on(2))

    receipt = mosquitto.json(f"z2m/0x{NODE}/set", "fieldcast_frame")["fieldcast_frame"]
    assert receipt["cluster"] == air.OWN and bytes.fromhex(receipt["zcl"])[9:13] == b"\x01\x00\x02\x00"
    assert [reading.sequence for reading in gateway.store.readings(NODE)] == [2]
    assert [reading.values for reading in gateway.store.readings(other)] == [{"temperature": 18.2}]
    assert gateway.counts["malformed"] == 3
    assert not [topic for topic in list(mosquitto.seen) if topic.startswith("homeassistant")]
