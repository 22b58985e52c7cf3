"""How a quantity is described to Home Assistant, by the gateway and by the Zigbee2MQTT converter."""

from fieldcast.forecaster.frontend.device_classes import device_class
from fieldcast.gateway.wording import label, unit


def describe(quantity: str, suffix: str = "", *, is_spread: bool = False) -> dict[str, str]:
    description = {
        "name": label(quantity).capitalize() + suffix,
        "unit_of_measurement": unit(quantity),
        "device_class": device_class(quantity, is_spread),
    }
    return {key: value for key, value in description.items() if value}


def describe_hourly(quantity: str) -> dict[str, str]:
    """A state holds at most 255 characters, so it is the first hour, and the list is an attribute."""
    listed = f"(value_json.get('{quantity}_hourly') or [])"
    return describe(quantity, " hourly") | {
        "value_template": f"{{{{ {listed}[0]['{quantity}'] if {listed} else None }}}}",
        "json_attributes_template": f"{{{{ {{'forecast': {listed}}} | tojson }}}}",
    }
