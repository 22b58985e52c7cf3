"""Rain comes as a rate, an amount per reading or a running total. The channel is a rate."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import median_filter

from fieldcast.reader.columns.inference import is_counter
from fieldcast.reader.columns.units import Unit
from fieldcast.reader.time.dates import DAY_S

HOUR_S = 3600
_UNLIKELY_STEP_MM = 10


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


def read_rain(
    times: np.ndarray, values: np.ndarray, unit: Unit, meanings: frozenset[str], cadence: int
) -> Rain:
    if unit.base.endswith("/h"):
        return Rain(values, None)
    if unit.base.endswith("-counter"):
        amounts, intervals = _counter_steps(times, values, cadence, "daily" in meanings)
    else:
        amounts, intervals = values, _logging_intervals(times, cadence)
    return Rain(amounts * (HOUR_S / intervals), amounts)


def _logging_intervals(times: np.ndarray, cadence: int) -> np.ndarray:
    """The time that each amount covers. A gap does not lengthen it, but a change of the cadence does."""
    steps = np.diff(times, prepend=times[0] - cadence)
    steps[np.abs(steps - cadence) <= cadence / 4] = cadence
    usual = median_filter(steps, size=9, mode="mirror")
    return np.where(usual == steps, steps, cadence)


def _counter_steps(
    times: np.ndarray, totals: np.ndarray, cadence: int, named_daily: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The rain between each valid total and the one before, and the time between them."""
    valid = np.flatnonzero(np.isfinite(totals))
    total = totals[valid]
    steps, elapsed = np.diff(total).round(6), np.diff(times[valid])
    in_gap = elapsed > max(HOUR_S, 3 * cadence)
    falls = np.flatnonzero(steps < 0)
    restarts = _daily_restarts(times[valid], total, falls[~in_gap[falls]], named_daily)
    # After a reset the counter holds what has fallen since. A slight fall is noise.
    steps[falls] = np.where(total[falls + 1] < total[falls] / 2, total[falls + 1], 0)
    steps[restarts] = total[1:][restarts]
    # A counter that comes back from a dropout has gained only what is above its old total.
    falls, counting = falls[~restarts[falls]], np.flatnonzero(total > 0)
    back = np.append(counting, len(total) - 1)[counting.searchsorted(falls + 2).clip(max=len(counting))]
    gain = (total[back] - total[falls]).round(6)
    dropout = (back == falls + 2) & (gain == 0)
    dropout |= (total[falls + 1] == 0) & (gain >= 0) & (total[falls] > _UNLIKELY_STEP_MM)
    steps[back[dropout] - 1] = gain[dropout]
    steps[in_gap] = np.nan  # nobody knows when in the gap it fell
    amounts, intervals = np.full(len(totals), np.nan), np.full(len(totals), cadence)
    amounts[valid[1:]], intervals[valid[1:]] = steps, elapsed
    return amounts, intervals


def _daily_restarts(times: np.ndarray, total: np.ndarray, falls: np.ndarray, named_daily: bool) -> np.ndarray:
    """For each step of a total that starts anew every day, whether it does so there.

    On a wet night the new day's total may be above the old one. The falls on either side show the hour,
    which need not be midnight and may move with daylight saving.
    """
    starts, ends = times[:-1], times[1:]
    if len(falls) < (1 if named_daily else 2):
        return np.zeros(len(ends), bool)
    moments = np.maximum(ends[falls] // HOUR_S * HOUR_S, starts[falls] + 1)
    places = np.arange(len(ends))
    earlier, later = falls.searchsorted(places) - 1, falls.searchsorted(places, "right")
    before, after = (
        moments[np.where(earlier < 0, later, earlier).clip(max=len(falls) - 1)],
        moments[np.where(later == len(falls), earlier, later)],
    )
    as_before, as_after = (
        (ends - moment) // DAY_S > (starts - moment) // DAY_S for moment in (before, after)
    )
    restarts = as_before & as_after
    restarts[falls] = (as_before | as_after)[falls]
    # A weekly total, or one whose logger is stuck, stays as it is night after night.
    due = np.flatnonzero(restarts)
    unchanged = (total[due] == total[due + 1]) & (total[due] > 0)
    stuck = unchanged & (np.append(unchanged[1:], False) | np.append(False, unchanged[:-1]))
    restarts[due[stuck]] = False
    chances = max(len(falls), int(np.count_nonzero(total[due])))
    return restarts & (restarts[falls].sum() > chances / 3)
