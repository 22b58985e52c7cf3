import json
import struct
import time
from datetime import datetime

import pytest
from hubs.programs import DAY_AHEAD, HOURS
from support import coordinator as air
from support.coordinator import NODE, VALVE, wait_for

from fieldcast.gateway.radio import wire


def receipt_of(frame):
    """The boot id, the sequence and the time."""
    cluster, zcl = frame
    assert cluster == air.OWN and zcl[:3] + zcl[4:9] == bytes.fromhex("14f1ff 05 1000 41 0a")
    return struct.unpack("<HHIh", zcl[9:])[:3]


def test_without_a_gateway_it_decodes_receipts_and_announces_a_node(site):
    hass, hub = site.home_assistant("us_customary"), site.zigbee2mqtt(with_gateway=False)
    soil = air.reading(0, described=[(300, 3125)], boot=9)
    for frame in [
        soil,  # not yet described, so it gets no receipt
        air.description(300, "soil", 10_000),
        soil,
        air.series(0, 300, (0, 0, 600, 3100, 25)),
        air.series(0, 0, (3, 2, 3600, 1, air.MISSING)),  # replaced by a later one
        *DAY_AHEAD,
    ]:
        hub.receive(NODE, *frame)
    state, now = site.broker.json("z2m/mast", 'reset_cause":"watchdog'), time.time()
    hours = state.pop("temperature_hourly")
    assert [hour["temperature"] for hour in hours] == HOURS
    ahead = [datetime.fromisoformat(hour["datetime"]).timestamp() - now for hour in hours]
    assert ahead == pytest.approx([3600 * hour for hour in range(1, 25)], abs=60)
    assert state == {
        "temperature": 20,
        "humidity": 55,
        "pressure": 1013,
        "wind_speed": 5,
        "wind_direction": 270,
        "rain_rate": 25.4,
        "rain_daily": 50.8,
        "dew_point": 10,
        "soil": 0.3125,
        "soil_forecast_10min": 0.31,
        "soil_forecast_10min_spread": 0.0025,
        "temperature_forecast_10min": 25,
        "temperature_forecast_10min_spread": 0.5,
        "wind_direction_forecast_10min": 260,
        "wind_direction_forecast_10min_spread": 20,
        "frost_chance_10min": 5,
        "temperature_forecast_1d": 15,
        "temperature_forecast_1d_spread": 1,
        "temperature_low_1d": -5,
        "forecast_status": "warming_up",
        "frost_below": 0,
        "hours_known": 7,
        "reading_age": 0,
        "rain_total": 0,
        "voltage": 3712,
        "reset_cause": "watchdog",
        "model_hash": "c0ffee42",
        "linkquality": 200,
    }
    recently = pytest.approx(now, abs=60)
    assert [receipt_of(frame) for frame in hub.sent(NODE, 2)] == [(9, 0, recently), (1, 1, recently)]
    hass.expect(
        {
            "sensor.mast_temperature": "68 °F",
            "sensor.mast_temperature_forecast_10min": "77 °F",
            "sensor.mast_temperature_forecast_10min_spread": "0.5 °C",
            "sensor.mast_temperature_low_1d": "23 °F",
            "sensor.mast_frost_below": "32 °F",
            "sensor.mast_temperature_hourly": "50 °F",
            "sensor.mast_soil": "0.31",
        },
        # A state is not retained, so a sensor that is new to Home Assistant waits for the next frame.
        meanwhile=lambda: hub.receive(NODE, *air.health()),
    )
    assert [hour["temperature"] for hour in hass.hourly("weather.mast")] == [
        round(1.8 * c + 32) for c in HOURS
    ]
    assert not hub.errors() and not hass.complaints()


def test_it_carries_frames_receipts_and_valve_commands_for_the_gateway(site):
    hub = site.zigbee2mqtt(with_gateway=True)
    gateway = site.gateway(zigbee2mqtt="z2m")
    wait_for(lambda: "fieldcast/status" in site.broker.seen)
    for frame in DAY_AHEAD:
        hub.receive(NODE, *frame)
    state = site.broker.json(f"fieldcast/{NODE}/state", "battery_voltage")
    assert [hour["temperature"] for hour in state["temperature_hourly"]] == HOURS
    assert gateway.counts["received"] == len(DAY_AHEAD) and not gateway.counts["malformed"]
    assert [receipt_of(frame) for frame in hub.sent(NODE, 1)] == [(1, 1, site.clock.now)]
    assert not [
        topic for topic, config in site.broker.seen.copy().items() if config and "/fieldcast_" in topic
    ]

    commands = [
        (
            {"fieldcast_frame": {"cluster": air.ON_OFF, "zcl": wire.encode_open(5, 60).hex()}},
            "42 00 5802 0000",
        ),
        ({"fieldcast_frame": {"cluster": air.ON_OFF, "zcl": wire.encode_close(6).hex()}}, "00"),
        ({"open_for": 30}, "42 00 2c01 0000"),
    ]
    for count, (command, on_air) in enumerate(commands, 1):
        site.broker.client.publish(f"z2m/0x{VALVE}/set", json.dumps(command))
        cluster, zcl = hub.sent(VALVE, count)[-1]
        assert (cluster, zcl[0], zcl[2:]) == (air.ON_OFF, 0x11, bytes.fromhex(on_air))
    hub.receive(VALVE, *air.valve_report(True))
    assert site.broker.json(f"fieldcast/{VALVE}/state", "valve")["valve"] == "open"
    assert not hub.errors()
