"""When a frost or a rain begins, and how long a warning had stood by then. Times are in seconds."""

import numpy as np

QUIET_S = 6 * 3600  # a thaw shorter than this does not end a frost


def onset_rows(times: np.ndarray, happening: np.ndarray, cadence_s: int) -> np.ndarray:
    """`happening` is 1, 0 or NaN for each reading. What began before the log or in a gap has no onset."""
    known = np.flatnonzero(~np.isnan(happening))
    times, during = times[known], np.flatnonzero(happening[known] > 0)
    first = during[np.diff(times[during], prepend=times[:1]) > QUIET_S]
    return known[first[times[first] - times[first - 1] <= max(3600, 2 * cadence_s)]]


def spells_of(times: np.ndarray, flags: np.ndarray, end: float) -> np.ndarray:
    """The start and the end of each stretch for which the flag was set. A flag holds until the next."""
    return np.append(times, end)[np.flatnonzero(np.diff(flags, prepend=False, append=False))].reshape(-1, 2)


def leads_before(onsets: np.ndarray, warnings: np.ndarray) -> np.ndarray:
    """For each onset, how long one of the spells of warning had lasted by then; 0 without one."""
    starts, ends = np.vstack([[-np.inf, -np.inf], warnings]).T
    latest = np.searchsorted(starts, onsets) - 1
    return np.where(ends[latest] >= onsets, onsets - starts[latest], 0)
