"""Watches one component for noise and lost readings, and picks the tier that forecasts it."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numba
import numpy as np

MAX_STEP = 4095  # keeps the zigzag inside 16 bits
FULL = 255  # both levels run from 0 to this, and keep 8 fractional bits
NOISE_GAIN, GAP_GAIN = 4, 8  # in 256ths: time constants of 64 and 32 readings


class Tier(IntEnum):
    FAST = 0
    GAPPY = 1
    NOISY = 2
    VERY_NOISY = 3


@dataclass(frozen=True)
class Monitor:
    """The noise enters a tier an eighth above its threshold, and leaves an eighth below it."""

    shift: int  # scales the zigzag to 8 bits
    noisy: int = FULL
    very_noisy: int = FULL

    def __post_init__(self) -> None:
        if not (0 <= self.shift < 16 and 0 <= self.noisy <= self.very_noisy <= FULL):
            raise ValueError("a monitor's thresholds are out of order")

    def watch(self, steps: np.ndarray, fresh: np.ndarray, moved: np.ndarray, gappy: int) -> np.ndarray:
        """Rows of noise level, missing share and tier, per tick. `moved` marks the real `steps`."""
        return _scan(steps, fresh, moved, self.shift, self.noisy, self.very_noisy, gappy)


@numba.njit(cache=True)
def zigzag(step: Any, step_before: Any) -> Any:
    """Noise turns each step back, where weather carries on."""
    return np.maximum(np.abs(step - step_before) - (np.abs(step + step_before) >> 1), 0)


@numba.njit(cache=True)
def _above(level: int, threshold: int, margin: int, was_above: bool) -> bool:
    return level >= threshold - margin if was_above else level > threshold + margin


@numba.njit(cache=True, nogil=True)
def _scan(
    steps: np.ndarray,
    fresh: np.ndarray,
    moved: np.ndarray,
    shift: int,
    noisy: int,
    very_noisy: int,
    gappy: int,
) -> np.ndarray:
    watched = np.empty((3, len(steps)), np.int64)
    noise = gaps = tier = before = 0
    for tick in range(len(steps)):
        gaps += ((0 if fresh[tick] else FULL) - (gaps >> 8)) * GAP_GAIN
        if moved[tick]:
            step = min(max(steps[tick], -MAX_STEP), MAX_STEP)
            noise += (min(zigzag(step, before) >> shift, FULL) - (noise >> 8)) * NOISE_GAIN
            before = step
            if _above(noise >> 8, very_noisy, very_noisy >> 3, tier == 3):
                tier = 3
            elif _above(noise >> 8, noisy, noisy >> 3, tier >= 2):
                tier = 2
            else:
                tier = 1 if _above(gaps >> 8, gappy, gappy >> 1, tier >= 1) else 0
        watched[0, tick], watched[1, tick], watched[2, tick] = noise >> 8, gaps >> 8, tier
    return watched
