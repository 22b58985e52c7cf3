"""Sets each component's noise thresholds, from the training readings under known faults."""

from dataclasses import replace

import numpy as np

from fieldcast.forecaster.frontend.cleaning import clean
from fieldcast.forecaster.frontend.features import Feature, evaluate_features
from fieldcast.forecaster.frontend.front_end import FrontEnd
from fieldcast.forecaster.frontend.monitor import FULL, MAX_STEP, Monitor, zigzag
from fieldcast.trainer.dataset import Dataset
from fieldcast.trainer.scenarios import SCENARIOS

_LEVELS = ("clean", "noise", "combined")
_HEADROOM = 1.5  # the 8 bits reach at least this far above the mean zigzag under the worst faults


def with_monitors(front_end: FrontEnd, dataset: Dataset, seed: int) -> FrontEnd:
    rows, names = dataset.blocks.training, list(front_end.components)
    signals = [
        clean(front_end, dataset.times[rows], dataset.readings(SCENARIOS[name], seed)[rows])
        for name in _LEVELS
    ]
    steps = evaluate_features(front_end, [Feature("change", name, 1) for name in names], signals[-1])
    shifts = [_shift(column) for column in steps.T]
    unset = replace(
        front_end, monitors={name: Monitor(shift) for name, shift in zip(names, shifts, strict=True)}
    )
    calm, noisy, worst = (
        evaluate_features(unset, [Feature("noise", name) for name in names], each).T for each in signals
    )
    monitors = {}
    for at, name in enumerate(names):
        first = _between(calm[at], noisy[at])
        monitors[name] = Monitor(shifts[at], first, max(first, _between(noisy[at], worst[at])))
    return replace(front_end, monitors=monitors)


def _shift(steps: np.ndarray) -> int:
    steps = np.clip(steps, -MAX_STEP, MAX_STEP).astype(np.int64)
    moved = steps[np.flatnonzero(np.diff(steps, prepend=0))]  # a missing reading repeats the last change
    typical = zigzag(moved[1:], moved[:-1]).mean() if len(moved) > 1 else 0
    return int(np.ceil(np.log2(max(_HEADROOM * typical / FULL, 1))))


def _between(lower: np.ndarray, higher: np.ndarray) -> int:
    """The middle of the thresholds that part the two sets of levels best."""
    below = [np.cumsum(np.bincount(levels, minlength=FULL + 1)) / len(levels) for levels in (lower, higher)]
    parted = below[0] - below[1]
    return int(np.median(np.flatnonzero(parted >= parted.max() - 0.005)))
