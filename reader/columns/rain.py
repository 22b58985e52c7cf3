"""Rain comes as a rate, an amount per reading or a running total. The channel is a rate."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import median_filter

from fieldcast.reader.columns.inference import is_counter
from fieldcast.reader.columns.units import Unit
from fieldcast.reader.time.dates import DAY_S

HOUR_S = 3600


@dataclass(frozen=True)
class Rain:
    rate: np.ndarray  # mm/h
    amounts: np.ndarray | None  # mm since the reading before, unless the log gives a rate


def rain_unit(unit: Unit, meanings: frozenset[str], values: np.ndarray, cadence: int) -> Unit:
    """A bare `mm` or `in` completed with the kind that the column's name or values show."""
    if not unit.base.isalpha():
        return unit
    if meanings & {"rate", "hourly"}:
        return replace(unit, base=f"{unit.base}/h")
    named_counter = meanings & {"counter", "resetting"} or ("daily" in meanings and cadence < DAY_S)
    if named_counter or is_counter(values[np.isfinite(values)]):
        return replace(unit, base=f"{unit.base}-counter")
    return unit


def read_rain(times: np.ndarray, values: np.ndarray, unit: Unit, cadence: int) -> Rain:
    if unit.base.endswith("/h"):
        return Rain(values, None)
    if unit.base.endswith("-counter"):
        amounts, intervals = _counter_steps(times, values, cadence)
    else:
        amounts, intervals = values, _logging_intervals(times, cadence)
    return Rain(amounts * (HOUR_S / intervals), amounts)


def _logging_intervals(times: np.ndarray, cadence: int) -> np.ndarray:
    """The time that each amount covers. A gap does not lengthen it, but a change of the cadence does."""
    steps = np.diff(times, prepend=times[0] - cadence)
    steps[np.abs(steps - cadence) <= cadence / 4] = cadence
    usual = median_filter(steps, size=9, mode="mirror")
    return np.where(usual == steps, steps, cadence)


def _counter_steps(times: np.ndarray, totals: np.ndarray, cadence: int) -> tuple[np.ndarray, np.ndarray]:
    """The rain between each valid total and the one before, and the time between them."""
    valid = np.flatnonzero(np.isfinite(totals))
    total = totals[valid]
    steps, elapsed = np.diff(total).round(6), np.diff(times[valid])
    fell = steps < 0
    # After a reset the counter holds what has fallen since. A slight fall is noise.
    steps[fell] = np.where(total[1:] < total[:-1] / 2, total[1:], 0)[fell]
    steps[1:][fell[:-1] & (total[2:] == total[:-2])] = 0  # back from a dropout
    steps[elapsed > max(HOUR_S, 3 * cadence)] = np.nan  # nobody knows when in the gap it fell
    amounts, intervals = np.full(len(totals), np.nan), np.full(len(totals), cadence)
    amounts[valid[1:]], intervals[valid[1:]] = steps, elapsed
    return amounts, intervals
