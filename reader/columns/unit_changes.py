"""Finds where a column goes over to another unit, as when a console is switched from °C to °F."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.reader.columns.units import Unit
from fieldcast.reader.columns.vocabulary import MISSING_NUMBERS, UNITS
from fieldcast.reader.time.dates import DAY_S

# How far the weather may move across a change, in the channel's unit, and over how long a gap.
_LEEWAY = {
    "temperature": (5, 3 * DAY_S),
    "pressure": (40, np.inf),
    "dew_point": (5, 3 * DAY_S),
    "humidity": (10, DAY_S),
}
_LEAST_JUMP, _USUAL_ROWS = 15, 100_000
_SIDE = 3  # readings on each side; a shorter run is a spike
_OF_FAILED_SENSORS = (0, 85, -127, *MISSING_NUMBERS)


@dataclass(frozen=True)
class UnitChange:
    first: Unit
    second: Unit
    row: int  # the first in the second unit
    in_second: np.ndarray  # for each row, as a log may change back


def find_change(channel: str, numbers: np.ndarray, times: np.ndarray) -> UnitChange | None:
    """A jump far beyond the column's usual steps, which vanishes if its two sides are in different units."""
    if (
        channel not in _LEEWAY
        or not _jumps(numbers[~gone] if (gone := np.isnan(numbers)).any() else numbers).size
    ):
        return None
    rows = np.flatnonzero(~gone & ~np.isin(numbers, _OF_FAILED_SENSORS))
    rows = rows[np.argsort(times[rows], kind="stable")]
    values, at = numbers[rows], times[rows]
    leeway, longest_gap = _LEEWAY[channel]
    jumps = _jumps(values)
    jumps = jumps[(jumps >= _SIDE) & (jumps <= len(values) - _SIDE)]
    jumps = jumps[at[jumps] - at[jumps - 1] <= longest_gap]
    if not 0 < len(jumps) <= len(values) // _SIDE:  # with more, no unit is kept for long
        return None
    usual_step = np.percentile(np.abs(np.diff(values[:_USUAL_ROWS])), 80, method="lower")
    sides = values[jumps[:, None] + np.arange(-_SIDE, _SIDE)].reshape(-1, 2, _SIDE)
    before, after = sides[:, 0, -1], sides[:, 1, 0]
    stands_out = np.abs(after - before) > np.maximum(5 * usual_step, 2 * np.ptp(sides, axis=2).max(axis=1))

    possible = CHANNELS[channel].in_range
    pairs = list(permutations((Unit(channel, base) for base in UNITS[channel]), 2))
    misfits = np.array([np.abs(possible(a.convert(before)) - possible(b.convert(after))) for a, b in pairs])
    fits = stands_out & (misfits <= leeway)
    if not fits.any():
        return None
    earliest = fits.any(axis=0).argmax()
    first, second = pairs[np.nanargmin(misfits[:, earliest])]
    there, back = jumps[fits[pairs.index((first, second))]], jumps[fits[pairs.index((second, first))]]
    latest_there, latest_back = (
        np.append(-np.inf, at[j])[at[j].searchsorted(times, "right")] for j in (there, back)
    )
    return UnitChange(first, second, int(rows[there[0]]), latest_there > latest_back)


def _jumps(values: np.ndarray) -> np.ndarray:
    """The places of values that differ from the one before by as much as two units do."""
    steps = np.diff(values)
    large = np.flatnonzero((steps > _LEAST_JUMP) | (steps < -_LEAST_JUMP))
    return large[np.abs(steps[large]) > np.abs(values[large]) / 5] + 1


def in_one_unit(numbers: np.ndarray, first: Unit, second: Unit, in_second: np.ndarray) -> np.ndarray:
    """The numbers as if the first unit had been kept. Codes for a missing value stay as they are."""
    values = second.convert(numbers)
    is_code = np.isin(numbers, MISSING_NUMBERS) & np.isnan(CHANNELS[first.channel].in_range(values))
    return np.where(in_second & ~is_code, first.express(values), numbers)
