"""What the node is told about its sensors: the settings of cleaning and of the derived channels."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fieldcast.forecaster.frontend.channels import CHANNELS, INT16_MAX, Channel
from fieldcast.forecaster.frontend.intmath import UNIT_VECTOR
from fieldcast.forecaster.frontend.monitor import Monitor

DAY_S = 86400
DERIVED_FROM = {"rain_daily": ("rain_rate",), "dew_point": ("temperature", "humidity")}


@dataclass(frozen=True)
class Component:
    """One number that a model sees and predicts: a channel, or the sine or cosine of a direction."""

    name: str
    channel: str
    low: int
    high: int


def components_of(channel: Channel) -> tuple[Component, ...]:
    if channel.circular:
        names = (f"{channel.name}_sin", f"{channel.name}_cos")
        return tuple(Component(name, channel.name, -UNIT_VECTOR, UNIT_VECTOR) for name in names)
    return (Component(channel.name, channel.name, channel.count(channel.low), channel.count(channel.high)),)


@dataclass(frozen=True)
class FrontEnd:
    cadence_s: int
    inputs: tuple[Channel, ...]  # in the order of the readings
    derived: tuple[Channel, ...]
    fills: dict[str, int]  # each component's training mean, which stands in until its first reading
    fill_outages: bool = False  # as published: a long outage takes the mean too, and is not marked invalid
    utc_offset_s: int | None = None  # None: times are on the station's own clock
    rain_day_start_s: int = 0  # after local midnight
    familiar: dict[str, tuple[int, int]] = field(
        default_factory=dict
    )  # counts beyond which an input is flagged
    monitors: dict[str, Monitor] = field(default_factory=dict)  # by component
    gappy: int = 20  # the monitors' threshold for the missing share, of 255, give or take a half

    @cached_property
    def channels(self) -> dict[str, Channel]:
        """In the order of the forecasts: that of the channel table, then the user's own."""
        present = {channel.name: channel for channel in self.inputs + self.derived}
        return {name: present[name] for name in (*CHANNELS, *present) if name in present}

    @cached_property
    def components(self) -> dict[str, Component]:
        return {part.name: part for channel in self.channels.values() for part in components_of(channel)}

    @property
    def rain_day_phase_s(self) -> int:
        """When the rain day starts, on the clock that `step` is given."""
        return (self.rain_day_start_s - (self.utc_offset_s or 0)) % DAY_S

    @property
    def rain_per_reading(self) -> tuple[int, int]:
        """The hours in one cadence, as a 15-bit factor and a right shift."""
        hours = self.cadence_s / 3600
        shift = min(16, int(np.log2(INT16_MAX / hours)))
        return round(hours * 2**shift), shift

    def encode(self, values: dict[str, np.ndarray]) -> np.ndarray:
        """Measurements in their units as the rows of counts that the node takes."""
        return np.column_stack([channel.to_counts(values[channel.name]) for channel in self.inputs])


def spike_limit(channel: Channel) -> int:
    """The largest jump, in counts, that is believed at once; 0 where every jump is."""
    return 0 if channel.spike is None else min(round(channel.spike * channel.scale), INT16_MAX)
