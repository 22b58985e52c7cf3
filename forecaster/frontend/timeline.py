"""The node's clock: which readings follow on, which leave a gap to bridge and which start a new block."""

from dataclasses import dataclass
from enum import IntEnum, IntFlag

import numba
import numpy as np

MAX_BRIDGED = 3
TIME_MASK = 2**32 - 1


class Event(IntFlag):
    """What `step` reports about one call."""

    RESTARTED = 1
    BRIDGED = 2
    WRONG_CADENCE = 4
    IGNORED = 8
    SPIKE = 16
    MODEL_FAILED = 32
    UNFAMILIAR = 64
    NO_CLOCK = 128


class Beat(IntEnum):
    """What a row means to a layer with memory."""

    SKIP = 0
    STEP = 1
    RESTART = 2


_RESTARTED, _BRIDGED, _WRONG_CADENCE, _IGNORED, *_ = (int(event) for event in Event)


@dataclass(frozen=True)
class Timeline:
    """Rows are the readings as given. Ticks are the rows that count, with the bridged ones put back."""

    events: np.ndarray  # per row
    row_tick: np.ndarray  # per row; an ignored row shares the tick before it
    tick_row: np.ndarray  # per tick; -1 where the reading was lost
    starts: np.ndarray  # per tick: a block starts here

    @property
    def beats(self) -> np.ndarray:
        return np.select(
            [self.events & _IGNORED > 0, self.events & _RESTARTED > 0], [Beat.SKIP, Beat.RESTART], Beat.STEP
        )

    def spread(self, per_row: np.ndarray, lost: float) -> np.ndarray:
        return np.where(self.tick_row >= 0, per_row[self.tick_row], lost)

    def row_ahead(self, horizon: int) -> np.ndarray:
        """For each row, the row `horizon` ticks later in the same block, or -1."""
        target = self.row_tick + horizon
        clipped = np.minimum(target, len(self.starts) - 1)
        block = np.cumsum(self.starts)
        usable = (target == clipped) & (block[clipped] == block[self.row_tick])
        return np.where(usable & (self.events & _IGNORED == 0), self.tick_row[clipped], -1)


def follow_clock(times: np.ndarray, cadence_s: int, max_bridged: int = MAX_BRIDGED) -> Timeline:
    events, advances = _scan(times.astype(np.int64), cadence_s, max_bridged)
    row_tick = np.cumsum(advances) - 1
    tick_row = np.full(advances.sum(), -1)
    tick_row[row_tick[advances > 0]] = np.flatnonzero(advances)
    starts = np.zeros(len(tick_row), bool)
    starts[row_tick[events & _RESTARTED > 0]] = True
    return Timeline(events, row_tick, tick_row, starts)


@numba.njit(cache=True)
def _scan(times: np.ndarray, cadence: int, max_bridged: int) -> tuple[np.ndarray, np.ndarray]:
    events = np.zeros(len(times), np.uint8)
    advances = np.ones(len(times), np.int64)
    latest = 0
    for row in range(len(times)):
        elapsed = (times[row] - latest) & TIME_MASK
        ticks = (elapsed + cadence // 2) // cadence
        if row == 0 or ticks > max_bridged + 1:
            events[row] = _RESTARTED
        elif ticks == 0:
            events[row] = _IGNORED | _WRONG_CADENCE
            advances[row] = 0
            continue
        else:
            advances[row] = ticks
            if ticks > 1:
                events[row] |= _BRIDGED
            if abs(elapsed - ticks * cadence) > cadence // 4:
                events[row] |= _WRONG_CADENCE
        latest = times[row]
    return events, advances
