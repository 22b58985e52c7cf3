"""The numbers that nodes and gateway share. docs/radio.md has the layouts."""

from dataclasses import dataclass
from enum import IntEnum

from fieldcast.forecaster.channels import CHANNELS
from fieldcast.forecaster.outputs import CHANCES

PROFILE, ENDPOINT = 0x0104, 1
FIELDCAST_CLUSTER, ON_OFF_CLUSTER = 0xFC00, 0x0006
MANUFACTURER = 0xFFF1  # the code set aside for tests and private use
MAX_FRAME_BYTES = 57
MAX_VALVE_S = 3600  # the valve node cuts any longer time to this
# A quantity's code on the air is its position here, so new ones go at the end of the whole list.
QUANTITIES = (*CHANNELS, *CHANCES)


class Attribute(IntEnum):
    READING = 0
    FORECAST = 1
    HEALTH = 2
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
