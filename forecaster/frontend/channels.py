"""The channel table: what a station measures, and how a reading is written as a 16-bit count."""

import re
from dataclasses import dataclass

import numpy as np

from fieldcast.forecaster.errors import InputError

MISSING = -32768
INT16_MAX = 32767
NAME_PATTERN = re.compile(r"[a-z][a-z0-9_]{0,30}")


@dataclass(frozen=True)
class Channel:
    """One measured quantity. Its count is `round((value - offset) * scale)`."""

    name: str
    unit: str
    low: float
    high: float
    scale: float
    offset: float = 0.0
    overshoot: float = 0.0  # this far above `high` is clipped, not rejected
    spike: float | None = None  # no smaller jump is ever a spike; None lets every jump through
    circular: bool = False

    def __post_init__(self) -> None:
        if not NAME_PATTERN.fullmatch(self.name):
            raise InputError(
                f"{self.name!r} cannot name a channel: use up to 31 lower-case letters, digits and "
                "underscores, starting with a letter."
            )
        ends = (np.array([self.low, self.high + self.overshoot]) - self.offset) * self.scale
        if not -INT16_MAX < ends[0] < ends[1] < INT16_MAX:
            raise InputError(
                f"The range {self.low:g} to {self.high:g} of {self.name} is empty, or does not fit "
                f"16 bits in steps of {1 / self.scale:g}."
            )

    def count(self, value: float) -> int:
        return round((value - self.offset) * self.scale)

    def to_counts(self, values: np.ndarray) -> np.ndarray:
        """NaN becomes MISSING; a value past 16 bits saturates, which leaves it out of range."""
        counts = np.clip(np.rint((values - self.offset) * self.scale), -INT16_MAX, INT16_MAX)
        return np.where(np.isnan(counts), MISSING, counts).astype(np.int16)

    def to_values(self, counts: np.ndarray) -> np.ndarray:
        return np.where(counts == MISSING, np.nan, counts / self.scale + self.offset)

    def in_range(self, values: np.ndarray) -> np.ndarray:
        """The values with a slight overshoot clipped, and NaN where they are impossible."""
        possible = (values >= self.low) & (values <= self.high + self.overshoot)
        return np.where(possible, np.minimum(values, self.high), np.nan)


CHANNELS = {
    channel.name: channel
    for channel in (
        Channel("temperature", "°C", -40, 60, 100, spike=8),
        Channel("humidity", "%", 0, 100, 100, overshoot=5, spike=40),
        Channel("pressure", "hPa", 480, 1100, 100, offset=800, spike=8),
        Channel("wind_speed", "m/s", 0, 100, 100, spike=25),
        Channel("wind_direction", "°", 0, 360, 10, circular=True),
        Channel("rain_rate", "mm/h", 0, 640, 50),
        Channel("rain_daily", "mm", 0, 640, 50),
        Channel("dew_point", "°C", -90, 60, 100, spike=10),
    )
}
