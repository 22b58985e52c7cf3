"""What the store holds."""

from dataclasses import dataclass

from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.forecaster.frontend.cleaning import Status
from fieldcast.forecaster.zigbee import KINDS
from fieldcast.gateway.radio.wire import Health

UNNUMBERED = -1  # the boot id and sequence of a reading put together from standard reports


@dataclass(frozen=True)
class Node:
    address: str
    heard: int
    health: Health | None
    valve_open: bool | None


@dataclass(frozen=True)
class StoredReading:
    time: int
    boot: int
    sequence: int
    age_s: int  # when it first arrived
    rain_mm: float | None
    values: dict[str, float]  # without the missing ones

    @property
    def is_numbered(self) -> bool:
        return self.boot != UNNUMBERED

    def possible(self, name: str) -> float | None:
        """The channel's value, unless it is missing or outside the channel's range."""
        channel, value = CHANNELS.get(name), self.values.get(name)
        if channel is None:  # the user's own, whose range the gateway does not know
            return value
        if value is None or not channel.low <= value <= channel.high + channel.overshoot:
            return None
        return min(value, channel.high)


@dataclass(frozen=True)
class StoredForecast:
    time: int  # of the reading that it was made from
    horizon_s: int
    quantity: str
    status: Status
    value: float | None
    spread: float | None
    by_gateway: bool
    kind: str = KINDS[0]

    @property
    def due(self) -> int:
        return self.time + self.horizon_s

    @property
    def usable(self) -> float | None:
        return None if self.status == Status.INVALID else self.value


@dataclass(frozen=True)
class Decision:
    time: int
    action: str  # open, close or skip
    reason: str
    confirmed: bool | None = False  # whether the valve reported it done; schema 1 did not record that


@dataclass(frozen=True)
class Order:
    """What the valve should be doing. It is stored before it is sent, so that a restart carries on."""

    cause: str = ""  # schedule, frost or manual while the valve should be open
    given: float = 0
    until: float = 0
    confirmed: bool = True
    zcl_sequence: int = 0
    last_start: float | None = None  # the latest scheduled start that was dealt with
    paused_until: float = 0
