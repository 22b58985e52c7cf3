"""The numbers that nodes and gateway share. docs/internals/radio.md has the layouts."""

from dataclasses import dataclass
from enum import IntEnum

PROFILE, ENDPOINT = 0x0104, 1
FIELDCAST_CLUSTER, ON_OFF_CLUSTER = 0xFC00, 0x0006
MANUFACTURER = 0xFFF1  # the code set aside for tests and private use
MAX_FRAME_BYTES = 57
MAX_VALVE_S = 3600  # the valve node cuts any longer time to this
# A quantity's code on the air is its position here. Flashed nodes rely on that, so this never changes:
# any other channel, of the channel table or of the user's own, is described by the node that sends it.
MASKED = (
    *("temperature", "humidity", "pressure", "wind_speed"),
    *("wind_direction", "rain_rate", "rain_daily", "dew_point"),
)
QUANTITIES = (*MASKED, "frost", "rain")
FIRST_DESCRIBED_CODE = 256
FROST_BELOW = "frost_below"
HOURLY_KINDS = ("hour", "known", FROST_BELOW)  # sent once an hour; the last two have no horizon
KINDS = ("value", "low", "high", *HOURLY_KINDS)  # of a forecast, by code, so new ones go at the end
# No described channel has one of these names, which mean something else in a node's state on MQTT.
TAKEN_NAMES = (
    *QUANTITIES,
    *("time", "valve", "reset_cause", "battery_voltage", "voltage", "rain_total", "reading_age"),
    *("model_hash", "linkquality", "action_fieldcast"),
    *("hours_known", FROST_BELOW, "forecast_status", "temperature_hourly"),
)


class Attribute(IntEnum):
    READING = 0
    FORECAST = 1
    HEALTH = 2
    DESCRIPTION = 3
    SERIES = 4
    RECEIPT = 0x10


class ResetCause(IntEnum):
    UNKNOWN = 0
    POWER_ON = 1
    EXTERNAL = 2
    BROWN_OUT = 3
    WATCHDOG = 4
    SOFTWARE = 5


@dataclass(frozen=True)
class Standard:
    """A ZCL measurement cluster. Its attribute 0 is `round(value * scale)`."""

    cluster: int
    signed: bool
    scale: int


STANDARD = {
    "temperature": Standard(0x0402, True, 100),
    "pressure": Standard(0x0403, True, 1),
    "humidity": Standard(0x0405, False, 100),
    "wind_speed": Standard(0x040B, False, 100),
}
