"""What Home Assistant calls each channel, for the gateway and for ESPHome."""

_OF_VALUES = {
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
_OF_SPREADS = {"temperature": "temperature_delta", "dew_point": "temperature_delta"}


def device_class(channel: str, is_spread: bool) -> str | None:
    return (_OF_SPREADS if is_spread else _OF_VALUES).get(channel)
