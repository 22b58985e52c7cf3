"""Brings a column's numbers to its channel's unit, without the codes that stand for missing values."""

from dataclasses import dataclass

import numpy as np

from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.reader.columns.cells import Numbers, codes_in_span
from fieldcast.reader.columns.inference import Evidence, infer_unit
from fieldcast.reader.columns.names import Label
from fieldcast.reader.columns.unit_changes import UnitChange
from fieldcast.reader.columns.units import Unit
from fieldcast.reader.columns.vocabulary import MISSING_NUMBERS, UNITS
from fieldcast.reader.table import Column

_EVIDENCE_VALUES = 50_000
_LEAST_CODE_OF_WIND = 99  # m/s: within the channel's range, but never measured by a station


@dataclass(frozen=True)
class ColumnMatch:
    column: Column
    label: Label
    numbers: Numbers
    valid: int


@dataclass(frozen=True)
class ChannelValues:
    """One channel as read. Rain is in mm or mm/h, as its unit says."""

    column: Column
    values: np.ndarray
    unit: Unit | None = None  # None for a user's own channel
    meanings: frozenset[str] = frozenset()
    unreadable: int = 0
    doubt: str = ""  # the question to ask, if the unit is only an example
    change: UnitChange | None = None

    @property
    def is_zero(self) -> bool:
        """A column of zeros reads the same in any unit, so it says nothing about its unit."""
        return not (self.values > 0).any() and not (self.values < 0).any()


def convert(
    channel: str, chosen: ColumnMatch, evidence: Evidence, unit_is_set: bool, notes: list[str]
) -> ChannelValues | None:
    """The reading in the channel's unit, or None for a dead sensor."""
    numbers, name = chosen.numbers.values, chosen.column.name
    codes = np.array(codes_in_span(numbers, MISSING_NUMBERS))
    valid = numbers if chosen.valid == len(numbers) else numbers[np.isfinite(numbers)]
    sample = valid[:: 1 + len(valid) // _EVIDENCE_VALUES]
    sample = sample if sample.any() else valid  # a few showers can fall between the samples
    telling = sample[~np.isin(sample, codes)]
    telling = telling if telling.size else sample
    odd_unit = chosen.label.odd_unit if channel.startswith(("wind_speed", "rain")) else ""
    unit = evidence.units.get(channel) or (None if odd_unit else infer_unit(channel, telling, evidence))
    doubt = ""
    if unit is None:
        if np.ptp(telling) == 0 and len(telling) > 10 and channel in ("pressure", "temperature", "dew_point"):
            notes.append(f"Column {name!r} is not read as {channel}: it is always {telling[0]:g}.")
            return None
        unit, doubt = _example_unit(channel, telling, evidence), _doubt(channel, name, odd_unit, telling)

    values = unit.convert(numbers)
    if channel == "rain_rate":  # a counter passes through every number on its way up
        impossible = codes >= (9999 if np.median(telling) > 0 else 999)
    else:
        impossible = np.isnan(CHANNELS[channel].in_range(unit.convert(codes)))
        impossible |= unit.convert(codes) >= (_LEAST_CODE_OF_WIND if channel == "wind_speed" else np.inf)
    if impossible.any():
        values = np.where(np.isin(numbers, codes[impossible]), np.nan, values)
        if np.isnan(values).all():
            return None
    if channel != "rain_rate" and np.isnan(CHANNELS[channel].in_range(unit.convert(telling))).mean() > 0.9:
        problem = f"Column {name!r} is around {np.median(telling):g}, impossible for {channel} in {unit}"
        if not (unit_is_set or doubt):
            notes.append(f"{problem}; it is left out. If the unit is wrong, add --unit {channel}=UNIT.")
            return None
        notes.append(f"{problem}.")
    return ChannelValues(chosen.column, values, unit, chosen.label.meanings, chosen.numbers.unreadable, doubt)


def _example_unit(channel: str, values: np.ndarray, evidence: Evidence) -> Unit:
    """A unit to go on with until the user has answered: the likeliest in which the values are possible."""
    likely = ("°F", "mph", "in") if evidence.imperial else ("°F", "km/h")
    bases = sorted(UNITS[channel], key=lambda base: base not in likely)
    units = [Unit(channel, base) for base in bases] + [Unit(channel, base, True) for base in UNITS[channel]]
    possible = (u for u in units if np.isfinite(CHANNELS[channel].in_range(u.convert(values))).mean() > 0.9)
    return next(possible, units[0])


def _doubt(channel: str, name: str, odd_unit: str, values: np.ndarray) -> str:
    span = f"{values.min():g} to {values.max():g}"
    problem = f"The unit of {name!r} is not stated, and its values ({span}) leave it open"
    if odd_unit:
        problem = f"The unit of {name!r}, {odd_unit!r}, is not known"
    return (
        f"{problem}. It may be {', '.join(UNITS[channel])}, with 0.1 before it for tenths. To do without "
        f"the column, add --column {channel}=none."
    )
