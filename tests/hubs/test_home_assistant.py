import json
import time
from datetime import UTC, datetime

import pytest
from hubs.programs import DAY_AHEAD, HOURS
from support import coordinator as air
from support.coordinator import NODE, VALVE

SHOWN = {  # to a metric user, and to one in the US
    "temperature": ("20 °C", "68 °F"),
    "temperature_in_10_min": ("25 °C", "77 °F"),
    "temperature_spread_in_10_min": ("0.5 °C", "0.5 °C"),
    "temperature_low_within_1_d": ("-5 °C", "23 °F"),
    "temperature_hourly": ("10 °C", "50 °F"),
    "frost_threshold": ("0 °C", "32 °F"),
    "pressure": ("1013 hPa", "29.91 inHg"),
    "wind_speed": ("18 km/h", "11.18 mph"),
    "wind_direction": ("270 °",) * 2,
    "wind_direction_spread_in_10_min": ("20 °",) * 2,
    "rain_rate": ("25.4 mm/h", "1 in/h"),
    "rain_daily": ("50.8 mm", "2 in"),
    "dew_point": ("10 °C", "50 °F"),
    "humidity": ("55 %",) * 2,
    "chance_of_frost_in_10_min": ("5 %",) * 2,
    "hours_known": ("7 h",) * 2,
    "forecast_status": ("warming_up",) * 2,
    "reset_cause": ("watchdog",) * 2,
    "battery": ("3.71 V",) * 2,
}


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


@pytest.mark.parametrize("units", ["metric", "us_customary"])
def test_it_shows_the_gateways_values_and_forecast_while_they_are_available(site, units):
    is_us, hass, gateway = units != "metric", site.home_assistant(units), site.gateway()
    hass.expect({"weather.mast": "unavailable"})
    for frame in DAY_AHEAD:
        gateway.receive(NODE, *frame)
    gateway.receive(VALVE, *air.valve_report(True))
    shown = {f"sensor.mast_{name}": texts[is_us] for name, texts in SHOWN.items()}
    hass.expect(shown | {"sensor.mast_last_reading": iso(site.clock.now), "binary_sensor.tap_valve": "on"})
    weather = hass.ask("states")["weather.mast"]
    assert (weather["temperature"], weather["humidity"]) == (68 if is_us else 20, 55)
    assert hass.hourly("weather.mast") == [
        {"datetime": iso(site.clock.now + 3600 * hour), "temperature": round(1.8 * c + 32) if is_us else c}
        for hour, c in enumerate(HOURS, 1)
    ]
    spread = "sensor.mast_temperature_spread_in_10_min"
    hass.ask("choose_unit", spread, "°F")
    hass.expect({spread: "0.9 °F"})

    site.clock.now += 600
    gateway.receive(NODE, *air.reading(2, (air.MISSING, 6000), mask=0b11))
    hass.expect({"sensor.mast_temperature": "unknown", "sensor.mast_humidity": "60 %"})
    site.clock.now += 3 * 3600
    gateway.tick()
    hass.expect(dict.fromkeys([*shown, "weather.mast"], "unavailable"))
    gateway.receive(NODE, *air.reading(3, (0,)))
    hass.expect({"sensor.mast_temperature": "32 °F" if is_us else "0 °C", "weather.mast": "unknown"})
    assert hass.hourly("weather.mast") == []
    gateway.__exit__()
    hass.expect({"sensor.mast_temperature": "unavailable"})
    assert hass.complaints() == []


@pytest.mark.parametrize(("units", "unit", "now"), [("metric", "°C", 20), ("us_customary", "°F", 68)])
def test_the_esphome_guide_gives_a_forecast_and_a_frost_warning(site, units, unit, now):
    hass = site.home_assistant(units, "guides/esphome.md")

    def report(name, state, **attributes):
        hass.ask("set", f"sensor.garden_{name}", state, attributes)

    hass.expect({"weather.garden": "unavailable"})
    report("temperature", now, unit_of_measurement=unit)
    report("humidity", 55)
    report("chance_of_rain_within_1_h", 80)
    hours = [round(1.8 * c + 32) for c in HOURS] if unit == "°F" else HOURS
    for stamp in (site.clock.now, 0):  # a node without the time sends 0
        report("hourly_forecast", json.dumps({"time": stamp, "temperature": HOURS}, separators=",:"))
        forecast = hass.hourly("weather.garden")
        assert [hour["temperature"] for hour in forecast] == hours
        start = stamp or time.time()
        ahead = [datetime.fromisoformat(hour["datetime"]).timestamp() - start for hour in forecast]
        assert ahead == pytest.approx([3600 * hour for hour in range(1, 25)], abs=0 if stamp else 60)
    weather = hass.ask("states")["weather.garden"]
    assert (weather["state"], weather["temperature"], weather["humidity"]) == ("rainy", now, 55)

    report("temperature_low_within_12_h", 1.5, unit_of_measurement=unit)
    report("chance_of_frost_within_12_h", 10)
    assert hass.ask("notifications") == []
    report("chance_of_frost_within_12_h", 60)
    assert hass.ask("notifications") == [f"The chance is 60%, with a low of 1.5 {unit}."]
    for name in ("temperature", "humidity", "hourly_forecast"):
        report(name, "unavailable")
    hass.expect({"weather.garden": "unavailable"})
    # Without the node, its sensors did not exist yet when the automation started.
    assert [line for line in hass.complaints() if "Error initializing 'Frost warning'" not in line] == []
