"""The memory of the day: a component's last 24 hours, its usual day and its slow averages.

It counts hours from its first reading, so it needs no clock. firmware/runtime/fc-memory.h is its twin.
"""

from dataclasses import dataclass
from enum import IntEnum

import numba
import numpy as np

from fieldcast.forecaster.frontend.channels import INT16_MAX
from fieldcast.forecaster.frontend.front_end import DAY_S
from fieldcast.forecaster.frontend.timeline import TIME_MASK

HOUR_S, HOURS = 3600, 24
WHOLE = 256  # fractions, and spans of time in hours, are in 256ths
PHASE_FACTOR = 4650  # in 65536ths: from the second of an hour to its 256th, at most 255
FULLY_KNOWN = 12 * HOURS  # the usual day is a moving average over this many hours
DOUBTED_KNOWN = 3 * HOURS  # what it still counts for once the clock has jumped, so that it soon realigns
FORGOTTEN_S, JUMP_S = 30 * DAY_S, 2**26  # a gap that forgets all, and one that can only be the clock's
STUCK = 12 * WHOLE  # a reading that has not moved for so long is taken as missing
FADE, MEAN_RATE, SWING_RATE, ROUGHNESS_RATE = 8, 5, 1, 4  # each hour, in 256ths
MAX_SIZE, SIZE_GAIN = 4095, 8  # averages of sizes keep three fractional bits
LOG_TWO = 16  # the count of a doubling, in the logarithms


class Recall(IntEnum):
    """What can be asked of a memory. The first two add a number of hours."""

    HOURS_CHANGE = 0
    USUAL_CHANGE = 24
    BELOW_HIGH = 48
    ABOVE_LOW = 49
    ANOMALY = 50
    UNSEEN = 51
    ABOVE_MEAN = 52
    HOURS_KNOWN = 53
    FAMILIARITY = 54  # from here on, logarithms
    SWING = 55
    ROUGHNESS = 56
    SILENCE = 57
    STILLNESS = 58


_USUAL, _HIGH, _LOW, _KEPT, _LOGGED = (
    int(each)
    for each in (Recall.USUAL_CHANGE, Recall.BELOW_HIGH, Recall.ABOVE_LOW, Recall.ANOMALY, Recall.FAMILIARITY)
)


@dataclass(frozen=True)
class Hours:
    """How time has moved at each reading that counts."""

    passed: np.ndarray  # hours that began since the reading before, less whole days
    phase: np.ndarray  # how far into the hour
    span: np.ndarray  # since the reading before
    most_known: np.ndarray  # what a memory may count for from here


def count_hours(times: np.ndarray) -> Hours:
    seconds = times.astype(np.int64)
    elapsed = np.bitwise_and(np.diff(seconds, prepend=seconds[:1]), TIME_MASK)
    most_known = np.select([elapsed >= JUMP_S, elapsed >= FORGOTTEN_S], [DOUBTED_KNOWN, 0], FULLY_KNOWN)
    # After a jump, as when a node without a clock loses power, the likeliest gap is a short one.
    hour, second = np.divmod(np.cumsum(np.where(elapsed >= FORGOTTEN_S, 0, elapsed)), HOUR_S)
    passed, phase = np.diff(hour, prepend=0), (second * PHASE_FACTOR + 2**15) >> 16
    span = np.where(passed >= HOURS, INT16_MAX, passed * WHOLE + np.diff(phase, prepend=0))
    return Hours(passed % HOURS, phase, span, most_known)


def recall(hours: Hours, values: np.ndarray, good: np.ndarray, questions: list[int]) -> np.ndarray:
    """A row of answers for each reading."""
    return _scan(values, good, hours.passed, hours.phase, hours.span, hours.most_known, np.array(questions))


@numba.njit(cache=True)
def fraction(part: int, whole: int) -> int:
    return WHOLE if part >= whole else part * WHOLE // whole


@numba.njit(cache=True)
def _difference(a: int, b: int) -> int:
    return min(max(a - b, -INT16_MAX), INT16_MAX)


@numba.njit(cache=True)
def _between(start: int, end: int, share: int) -> int:
    return start + ((_difference(end, start) * share + WHOLE // 2) >> 8)


@numba.njit(cache=True)
def _average_size(average: int, difference: int, least_rate: int, known: int) -> int:
    return _between(average, min(abs(difference), MAX_SIZE) * SIZE_GAIN, max(least_rate, fraction(1, known)))


@numba.njit(cache=True)
def _logarithm(value: int) -> int:
    """Of 1 + value / 16, on straight lines between the doublings."""
    value, doublings = value + LOG_TWO, 0
    while value >= 2 * LOG_TWO:
        value, doublings = value >> 1, doublings + 1
    return (doublings - 1) * LOG_TWO + value


@numba.njit(cache=True)
def _hours_ago(line: np.ndarray, hours: int, phase: int) -> int:
    return _between(line[hours], line[hours - 1], phase)


@numba.njit(cache=True, nogil=True)
def _scan(
    values: np.ndarray,
    good: np.ndarray,
    passed: np.ndarray,
    phases: np.ndarray,
    spans: np.ndarray,
    most_known: np.ndarray,
    questions: np.ndarray,
) -> np.ndarray:
    answers = np.empty((len(values), len(questions)), np.int16)
    # Each holds the start of the latest 25 hours, newest first. `usual` averages the same hour of each day.
    past, usual = np.zeros(HOURS + 1, np.int64), np.zeros(HOURS + 1, np.int64)
    known = now = latest = anomaly = mean = swing = roughness = silence = stillness = 0
    for row in range(len(values)):
        value, phase, span = values[row], phases[row], spans[row]
        known = min(known, most_known[row])
        silence = 0 if good[row] else min(silence + span, INT16_MAX)
        stillness = 0 if good[row] and value != latest else min(stillness + span, INT16_MAX)
        if known == 0:
            past[:] = usual[:] = now = mean = value
            anomaly = swing = roughness = stillness = 0
            known, silence = (1, 0) if good[row] else (0, INT16_MAX)
        else:
            trusted = good[row] and stillness < STUCK
            for left in range(passed[row], 0, -1):
                for hour in range(HOURS, 0, -1):
                    past[hour], usual[hour] = past[hour - 1], usual[hour - 1]
                # An hour without a reading follows the usual day.
                anomaly = _between(anomaly, 0, FADE)
                past[0] = _difference(usual[HOURS], -anomaly)
                if left == 1 and trusted:
                    past[0] = _between(value, now, fraction(phase, span))
                    known = min(known + 1, FULLY_KNOWN)
                    turn = _difference(_difference(past[0], past[1]), _difference(past[1], past[2]))
                    swing = _average_size(swing, _difference(past[0], past[HOURS]), SWING_RATE, known)
                    roughness = _average_size(roughness, turn, ROUGHNESS_RATE, known)
                usual[0] = _between(usual[HOURS], past[0], fraction(HOURS, known))
                mean = _between(mean, past[0], MEAN_RATE)
            expected = _hours_ago(usual, HOURS, phase)
            anomaly = _difference(value, expected) if trusted else anomaly
            now = value if trusted else _difference(expected, -anomaly)
        latest = value

        kept = (anomaly, _difference(now, latest), _difference(now, mean), known)
        logged = (known * LOG_TWO, swing, roughness, silence, stillness)
        for at, question in enumerate(questions):
            if question <= _USUAL:
                answer = _difference(now, _hours_ago(past, question, phase))
            elif question < _HIGH:
                ahead = _hours_ago(usual, HOURS + _USUAL - question, phase)
                answer = _difference(ahead, _hours_ago(usual, HOURS, phase))
            elif question < _KEPT:
                answer = _difference(now, past.min()) if question == _LOW else _difference(past.max(), now)
            else:
                answer = (
                    kept[question - _KEPT] if question < _LOGGED else _logarithm(logged[question - _LOGGED])
                )
            answers[row, at] = answer
    return answers
