import json
from datetime import UTC, datetime
from urllib.request import urlopen

import pytest
from support import coordinator as air
from support.coordinator import NODE, VALVE, wait_for
from support.mosquitto import Mosquitto

from fieldcast.gateway.radio.wire import decode, estimate_of


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


def config_of(key, address=NODE):
    return f"homeassistant/sensor/fieldcast_{address}/{key}/config"


def test_everything_is_published_again_after_the_broker_restarts(start, mosquitto):
    name = 'North "field"/#'
    start(mqtt={"port": mosquitto.port}, names={NODE: name}).receive(NODE, *air.reading(1))
    mosquitto.json(f"fieldcast/{NODE}/state", "temperature")
    mosquitto.stop()
    mosquitto.start()
    assert mosquitto.json(f"fieldcast/{NODE}/state", "temperature")["temperature"] == 21.5
    assert mosquitto.json(config_of("temperature"), "unique_id")["device"]["name"] == name
    for topic in ("fieldcast/status", f"fieldcast/{NODE}/availability"):
        wait_for(lambda topic=topic: mosquitto.seen.get(topic) == "online")


def test_the_hours_of_the_next_day_are_one_entity_with_a_list(start, mosquitto, clock):
    gateway = start(mqtt={"port": mosquitto.port})
    for sequence, hours in enumerate([(1, 2, 3), (1, 3)]):  # the second time, one is lost
        clock.now += 3600
        gateway.receive(NODE, *air.reading(sequence))
        points = [(3, 2, 3600 * hour, 1000 * sequence + 100 * hour, air.MISSING) for hour in hours]
        gateway.receive(NODE, *air.series(sequence, 0, *points))
    gateway.receive(NODE, *air.forecast(1, (0, 2, 900, 30), horizon=86400))
    others = [(1, 2, 86400, -50), (5, 0, 0, 250), (4, 0, 0, 7)]
    gateway.receive(NODE, *air.series(1, 0, *((*point, air.MISSING) for point in others)))
    state = mosquitto.json(f"fieldcast/{NODE}/state", "hours_known")
    keys = ("temperature_low_1d", "frost_below", "hours_known", "forecast_status")
    assert [state[key] for key in keys] == [-0.5, 2.5, 7, "warming_up"]
    assert state["temperature_hourly"] == [
        {"datetime": datetime.fromtimestamp(clock.now + 3600 * hour, UTC).isoformat(), "temperature": value}
        for hour, value in enumerate([11, 3, 13], 1)
    ]
    assert [key for key in state if "hour" in key] == ["temperature_hourly", "hours_known"]


def test_a_dead_node_is_unavailable_and_an_old_reading_is_not_passed_off_as_new(
    start, mosquitto, clock, store
):
    week, state = 7 * 86400, f"fieldcast/{NODE}/state"
    store.add_reading(NODE, decode(*air.reading(1)), clock.now - week)
    store.add_forecast(NODE, decode(*air.forecast(1, (0, 0, 2200, 30))))
    gateway = start(mqtt={"port": mosquitto.port})
    assert [key for key, value in mosquitto.json(state, "time").items() if value is not None] == ["time"]
    wait_for(lambda: mosquitto.seen.get(f"fieldcast/{NODE}/availability") == "offline")
    gateway.receive(NODE, *air.health())
    wait_for(lambda: mosquitto.seen[f"fieldcast/{NODE}/availability"] == "online")
    assert mosquitto.json(state, "battery_voltage")["temperature"] is None
    clock.now += week
    gateway.tick()
    wait_for(lambda: mosquitto.seen[f"fieldcast/{NODE}/availability"] == "offline")


def test_a_users_own_channel_is_published_and_shown(start, mosquitto, clock):
    gateway = start(mqtt={"port": mosquitto.port})
    gateway.receive(NODE, *air.description(300, "soil_moisture", 10_000))
    for sequence in range(3):
        clock.now += 600
        gateway.receive(NODE, *air.reading(sequence, described=[(300, 3125)]))
        gateway.receive(NODE, *air.series(sequence, 300, (0, 0, 600, 3100, 25)))
    state = mosquitto.json(f"fieldcast/{NODE}/state", "soil_moisture_forecast_10min")
    assert (state["soil_moisture"], state["soil_moisture_forecast_10min"]) == (0.3125, 0.31)
    config = mosquitto.json(config_of("soil_moisture"), "unique_id")
    assert config["name"] == "Soil moisture" and "unit_of_measurement" not in config
    with urlopen(gateway.url) as page:
        assert 'aria-label="soil moisture: readings' in page.read().decode()


def test_what_zigbee2mqtt_announces_is_not_discovered_twice(start, mosquitto, store, clock):
    store.add_reading(NODE, decode(*air.reading(1)), clock.now)
    store.add_estimates(NODE, clock.now, [(600, estimate_of("temperature", 0, 2200, 30))], by_gateway=True)
    start(mqtt={"port": mosquitto.port, "zigbee2mqtt": "z2m"})
    mosquitto.json(f"fieldcast/{NODE}/state", "temperature")
    assert config_of("temperature") not in mosquitto.seen
    for setting, is_ours in [({"enabled": False}, True), ({"enabled": True}, False), (False, True)]:
        mosquitto.client.publish("z2m/bridge/info", json.dumps({"config": {"homeassistant": setting}}))
        wait_for(lambda is_ours=is_ours: bool(mosquitto.seen.get(config_of("temperature"))) == is_ours)
        assert mosquitto.json(config_of("temperature_forecast_10min"), "unique_id")


def test_zigbee2mqtt_carries_frames_receipts_and_other_makers_sensors(start, mosquitto):
    def passed_on(sequence):
        cluster, payload = air.reading(sequence)
        frame = {"address": f"0x{NODE}", "cluster": cluster, "zcl": payload.hex()}
        return json.dumps({"temperature": 21.5, "action_fieldcast": frame})

    other, publish = "00158d0001aabbcc", mosquitto.client.publish
    devices = [
        {"friendly_name": "mast", "ieee_address": f"0x{NODE}", "model_id": "fieldcast-node"},
        {"friendly_name": "tap", "ieee_address": f"0x{VALVE}", "model_id": "fieldcast-valve"},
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
    for sequence, impostor in enumerate(["anything", "mast/set", "shed/roof", "tap"], 10):
        publish(f"z2m/{impostor}", passed_on(sequence).replace('"temperature": 21.5, ', ""))
    publish("z2m/mast", passed_on(2))

    receipt = mosquitto.json(f"z2m/0x{NODE}/set", "fieldcast_frame")["fieldcast_frame"]
    assert receipt["cluster"] == air.OWN and bytes.fromhex(receipt["zcl"])[9:13] == b"\x01\x00\x02\x00"
    assert [reading.sequence for reading in gateway.store.readings(NODE)] == [2]
    assert [reading.values for reading in gateway.store.readings(other)] == [{"temperature": 18.2}]
    assert gateway.counts["malformed"] == 4
    assert not [topic for topic in list(mosquitto.seen) if topic.startswith("homeassistant")]
