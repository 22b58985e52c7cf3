"""Keeps intervals honest: the node checks what it said against what came, and widens or narrows its spreads.

firmware/runtime/fc-promises.h is its twin.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numba
import numpy as np

from fieldcast.forecaster.frontend.channels import INT16_MAX, MISSING
from fieldcast.forecaster.frontend.memory import HOUR_S, HOURS
from fieldcast.forecaster.outputs import SPREAD, VALUE, Output

PERIOD = 5  # hours between promises; it does not divide a day, so they fall on every hour in turn
FACTOR_BITS, LEAST_FACTOR = 12, 2**10
RISE, FALL = 3708, 400  # in 65536ths of the factor: one miss makes up for nine hits
MAX_REPEATS = 2  # a reading that is the same at three checks is stuck, and proves nothing
_UNWATCHED = ("rain_rate", "rain_daily")  # mostly zero, so most intervals hold whatever their width
_SHARED_HOURS = 6


@dataclass(frozen=True)
class Watch:
    """One forecast that is checked. Its factor serves the `spreads`, of which its own is the first."""

    value: int  # positions among the outputs
    spreads: tuple[int, ...]
    hours: int

    @property
    def depth(self) -> int:
        """How many promises are open at once."""
        return (self.hours - 1) // PERIOD + 1

    @property
    def due(self) -> int:
        """The hours from the latest promise to the check of the oldest."""
        return (self.hours - 1) % PERIOD + 1


def watches_of(outputs: Sequence[Output], cadence_s: int) -> list[Watch]:
    """Each horizon of temperature has its own. To save RAM, those of another channel share one."""
    places = {(each.kind, each.channel.name, each.horizon): at for at, each in enumerate(outputs)}
    watches = []
    for channel in dict.fromkeys(each.channel for each in outputs if each.kind == SPREAD):
        hours = {
            horizon: round(horizon * cadence_s / HOUR_S)
            for kind, name, horizon in places
            if (kind, name) == (SPREAD, channel.name)
            and HOUR_S - cadence_s < horizon * cadence_s <= HOURS * HOUR_S
        }
        whole = [each for each in hours if abs(each * cadence_s - hours[each] * HOUR_S) < cadence_s]
        if channel.circular or channel.name in _UNWATCHED or not whole:
            continue
        if channel.name != "temperature":
            whole = [min(whole, key=lambda each: abs(hours[each] - _SHARED_HOURS))]
        for own in whole:
            served = [each for each in hours if own == min(whole, key=lambda other: abs(other - each))]
            spreads = (places[SPREAD, channel.name, each] for each in dict.fromkeys([own, *served]))
            watches.append(Watch(places[VALUE, channel.name, own], tuple(spreads), hours[own]))
    return watches


def rescale(
    watch: Watch, values: np.ndarray, readings: np.ndarray, passed: np.ndarray, restarts: np.ndarray
) -> None:
    """Changes the spreads in `values`, a row for each reading that counts. A lost reading is MISSING."""
    _scan(values, readings, passed, restarts, watch.value, np.array(watch.spreads), watch.depth, watch.due)


@numba.njit(cache=True, nogil=True)
def _scan(
    values: np.ndarray,
    readings: np.ndarray,
    passed: np.ndarray,
    restarts: np.ndarray,
    value: int,
    spreads: np.ndarray,
    depth: int,
    due: int,
) -> None:
    promises = np.zeros((depth, 2), np.int64)  # a value and its spread, newest first; a spread of 0 is none
    factor, since, checked, repeats = 1 << FACTOR_BITS, 0, 0, 0
    for row, reading in enumerate(readings):
        hours = 0 if restarts[row] else passed[row]
        if restarts[row]:
            promises[:] = 0
        for left in range(hours, 0, -1):
            since += 1
            if since == due and left == 1 and reading != MISSING and promises[-1, 1] > 0:
                repeats, checked = min(repeats + 1, MAX_REPEATS) if reading == checked else 0, reading
                if repeats < MAX_REPEATS and abs(reading - promises[-1, 0]) > promises[-1, 1]:
                    factor = min(factor + ((factor * RISE + 2**15) >> 16), INT16_MAX)
                elif repeats < MAX_REPEATS:
                    factor = max(factor - ((factor * FALL + 2**15) >> 16), LEAST_FACTOR)
            if since == PERIOD:
                promises[1:] = promises[:-1].copy()
                promises[0] = since = 0
        for at in spreads:
            if values[row, at] != MISSING:
                values[row, at] = min((values[row, at] * factor) >> FACTOR_BITS, INT16_MAX)
        if hours and since == 0:
            promises[0, 0], promises[0, 1] = values[row, value], values[row, spreads[0]]
