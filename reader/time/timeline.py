"""Puts rows in order of time, without duplicates and clock glitches, and finds the cadence."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fieldcast.forecaster.errors import InputError
from fieldcast.reader.time.dates import DAY_S

_ROUND_CADENCES = np.array(
    [1, 2, 5, 10, 15, 20, 30, 60, 120, 180, 300, 600, 900, 1200, 1800, 3600, 10800, DAY_S]
)
_FAR_S = 2 * 365 * DAY_S  # a few rows this far from the rest come from a clock that was reset or misread
_MOST_STRAY_ROWS = 100
_LIFETIME_S = 15 * 365 * DAY_S
_LONGEST_EXCURSION = 10  # rows


@dataclass(frozen=True)
class OrderedRows:
    times: np.ndarray  # strictly ascending
    cadence_s: int
    rows: np.ndarray | slice  # the table's rows in order of time, with duplicates but without glitches
    starts: np.ndarray | None  # where each time begins among `rows`; None without duplicates
    glitches: np.ndarray  # rows of the table
    duplicates: int

    def gather(self, values: np.ndarray) -> np.ndarray:
        """One value for each time: the first that is not missing."""
        ordered = values[self.rows]
        if self.starts is None:
            return ordered
        places = np.where(np.isnan(ordered), len(ordered), np.arange(len(ordered)))
        return np.append(ordered, np.nan)[np.minimum.reduceat(places, self.starts)]

    def conflicts(self, values: np.ndarray) -> int:
        """At how many times the rows disagree."""
        if self.starts is None:
            return 0
        ordered = values[self.rows]
        return int((np.fmax.reduceat(ordered, self.starts) > np.fmin.reduceat(ordered, self.starts)).sum())


def build_timeline(times: np.ndarray) -> OrderedRows:
    rows: np.ndarray | slice = slice(None)
    if (times[1:] < times[:-1]).any():
        rows = np.argsort(times, kind="stable")
    steps = np.diff(times[rows])
    if not steps.any():
        raise InputError(
            "The log has readings at one time only. If the time of day is in another column, add "
            "--column time=DATE+TIME."
        )
    cadence = _cadence(steps[steps > 0])
    glitches = _excursions(times, cadence)
    glitches[rows] |= _far_from_the_rest(times[rows], steps, cadence)
    if glitches.any():
        rows = np.arange(len(times))[rows][~glitches[rows]]
    ordered = times[rows]
    is_new = np.append(True, ordered[1:] != ordered[:-1])
    starts = None if is_new.all() else np.flatnonzero(is_new)
    return OrderedRows(ordered[is_new], cadence, rows, starts, np.flatnonzero(glitches), int((~is_new).sum()))


def _cadence(steps: np.ndarray) -> int:
    """The most common step; under jitter, the round figure that the steps gather around."""
    sizes, counts = np.unique(steps, return_counts=True)
    common = counts.max() >= 0.4 * len(steps)
    typical = sizes[counts.argmax()] if common else sizes[np.searchsorted(counts.cumsum(), len(steps) / 2)]
    nearest = _ROUND_CADENCES[np.abs(_ROUND_CADENCES - typical).argmin()]
    is_steady = counts.max() > 0.75 * len(steps)
    return int(nearest if not is_steady and abs(nearest - typical) <= 0.05 * nearest else typical)


def _excursions(times: np.ndarray, cadence: int) -> np.ndarray:
    """A few rows that leap away, after which the log carries on as if they had been on time."""
    far = max(DAY_S, 100 * cadence)
    leaps = np.flatnonzero(np.abs(np.diff(times)) > far)
    glitches = np.zeros(len(times), bool)
    if len(leaps) <= max(2, len(times) // 20):  # with more, the rows are simply not in order
        before, last = leaps[:-1], leaps[1:]
        length, hole = last - before, np.abs(times[last + 1] - times[before])
        returns = (length <= _LONGEST_EXCURSION) & (hole < far) & (hole > (length + 0.5) * cadence)
        for start, end in zip(before[returns], last[returns], strict=True):
            # Between two glitches, the good rows look like an excursion from them.
            glitches[start + 1 : end + 1] = not glitches[start]
    return glitches


def _far_from_the_rest(ordered: np.ndarray, steps: np.ndarray, cadence: int) -> np.ndarray:
    """For the rows in order of time: those in a small group, years away from the largest."""
    starts = np.append(0, np.flatnonzero(steps > max(_FAR_S, 100 * cadence)) + 1)
    sizes = np.diff(starts, append=len(ordered))
    # An earlier season of the same station is many rows, and within a logger's lifetime.
    stray = (sizes <= _MOST_STRAY_ROWS) | (
        np.abs(ordered[starts] - ordered[starts[sizes.argmax()]]) > _LIFETIME_S
    )
    return np.repeat(stray & (sizes <= sizes.max() / 3), sizes)


def first_clock_change(times: np.ndarray, cadence: int) -> int | None:
    """The time at which a log first steps back by an hour, as a clock does when daylight saving ends."""
    oldest_first = times if times[0] <= times[-1] else times[::-1]
    if (oldest_first[1:] > oldest_first[:-1]).all():
        return None
    steps = np.diff(oldest_first)
    back = (steps <= 0) & (np.abs(steps - (cadence - 3600)) <= cadence / 2)
    # An export that is sorted by the clock has each time of that hour twice in a row instead.
    twice = np.flatnonzero(steps == 0)
    _, hour_of, repeats = np.unique(oldest_first[twice] // 3600, return_inverse=True, return_counts=True)
    back[twice[repeats[hour_of] >= max(2, 3000 / cadence)]] = True
    at = pd.DatetimeIndex(oldest_first[:-1][back].astype("datetime64[s]"))
    # Clocks go back on a night from Saturday to Sunday, in the autumn of either hemisphere.
    changes = at[at.month.isin([3, 4, 9, 10, 11]) & ((at + pd.Timedelta(hours=1)).day_of_week == 6)]
    changes = changes[(changes.hour + 1) % 24 <= 4]
    return int(changes.asi8[0]) if 2 * len(changes) > len(at) else None
