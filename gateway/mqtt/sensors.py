"""How a quantity is described to Home Assistant, by the gateway and by the Zigbee2MQTT converter."""

from fieldcast.gateway.wording import label, unit

_DEVICE_CLASSES = {
    "temperature": "temperature",
    "dew_point": "temperature",
    "humidity": "humidity",
    "pressure": "atmospheric_pressure",
    "wind_speed": "wind_speed",
    "wind_direction": "wind_direction",
    "rain_rate": "precipitation_intensity",
    "rain_daily": "precipitation",
}
# A spread is a difference: 1 °C of it is 1.8 °F.
_SPREAD_CLASSES = {"temperature": "temperature_delta", "dew_point": "temperature_delta"}


def describe(quantity: str, suffix: str = "", *, is_spread: bool = False) -> dict[str, str]:
    description = {
        "name": label(quantity).capitalize() + suffix,
        "unit_of_measurement": unit(quantity),
        "device_class": (_SPREAD_CLASSES if is_spread else _DEVICE_CLASSES).get(quantity),
    }
    return {key: value for key, value in description.items() if value}


def describe_hourly(quantity: str) -> dict[str, str]:
    """A state holds at most 255 characters, so it is the first hour, and the list is an attribute."""
    listed = f"(value_json.get('{quantity}_hourly') or [])"
    return describe(quantity, " hourly") | {
        "value_template": f"{{{{ {listed}[0]['{quantity}'] if {listed} else None }}}}",
        "json_attributes_template": f"{{{{ {{'forecast': {listed}}} | tojson }}}}",
    }
