"""What a simulated firmware did. Moments are seconds on the log's clock."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

IncidentKind = Literal["reset", "hang", "stack overflow", "crash", "never read", "never woke"]


class PinChange(NamedTuple):
    time: float
    pin: int  # As Arduino numbers it.
    level: int  # 1 while the pin is driven high, or by PWM.


class SerialLine(NamedTuple):
    time: float  # Of its first character.
    line: str


class Incident(NamedTuple):
    time: float
    kind: IncidentKind
    message: str


@dataclass(frozen=True)
class Trace:
    start: float
    end: float  # One interval after the last reading, even if an incident ended the firmware sooner.
    pins: list[PinChange]
    serial: list[SerialLine]
    incidents: list[Incident]
    peak_stack_bytes: int
    stack_room_bytes: int  # The RAM that the variables leave.
    awake_s: float
    reads: tuple[int, ...]  # For each part.
