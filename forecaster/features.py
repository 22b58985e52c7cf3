"""The features that a model can use, each a 16-bit integer. `codegen/templates/features.j2` emits them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numba
import numpy as np

from fieldcast.forecaster.channels import INT16_MAX
from fieldcast.forecaster.cleaning import MAX_HELD, Signals, Track
from fieldcast.forecaster.frontend import Component, FrontEnd
from fieldcast.forecaster.intmath import rounded_root, saturate

AVERAGE_GAIN = 8  # moving averages keep three fractional bits
MAX_STEP = 2047  # with MAX_AVERAGE, keeps the averages' arithmetic inside 16 bits
MAX_AVERAGE = 16383
MAX_SPREAD = 16383  # twelve squares of it fit 32 bits


@dataclass(frozen=True)
class Feature:
    kind: str
    component: str
    span: int = 0  # a lag, a window, or the log2 of a moving average's time constant

    def __post_init__(self) -> None:
        if self.kind not in KINDS or self.span not in KINDS[self.kind].spans:
            raise ValueError(f"there is no feature {self.kind}({self.span})")

    @property
    def name(self) -> str:
        return f"{self.component}_{self.kind}{self.span}"

    @property
    def depth(self) -> int:
        """How many readings the node must keep for it."""
        return KINDS[self.kind].depth(self.span)


@dataclass(frozen=True)
class _Series:
    values: np.ndarray
    track: Track

    def lag(self, ticks: int) -> np.ndarray:
        """Before a restart, the history repeats its first reading."""
        return self.values[np.maximum(np.arange(len(self.values)) - ticks, self.track.origin)]

    def change(self, ticks: int) -> np.ndarray:
        return saturate(self.values - self.lag(ticks))

    def mean(self, window: int) -> np.ndarray:
        drop = sum(self.change(ticks) for ticks in range(1, window))
        return self.values - ((drop * mean_factor(window) + 2**15) >> 16)

    def std(self, window: int) -> np.ndarray:
        mean = self.mean(window)
        squares = sum(np.minimum(np.abs(self.lag(ticks) - mean), MAX_SPREAD) ** 2 for ticks in range(window))
        return (rounded_root(np.asarray(squares)) * std_factor(window) + 2**15) >> 16

    def deviation(self, shift: int) -> np.ndarray:
        return _average(self._steps(), self.track.origin, shift, False)

    def activity(self, shift: int) -> np.ndarray:
        return _average(np.abs(self._steps()), self.track.origin, shift, True)

    def age(self, _: int) -> np.ndarray:
        return self.track.age

    def _steps(self) -> np.ndarray:
        return np.clip(self.change(1), -MAX_STEP, MAX_STEP) * AVERAGE_GAIN


@dataclass(frozen=True)
class Kind:
    evaluate: Callable[[_Series, int], np.ndarray]
    spans: range
    depth: Callable[[int], int]
    bounds: Callable[[Component], tuple[int, int]]
    kept: bool = False  # lives in the state, and is updated at every tick


def _level(component: Component) -> tuple[int, int]:
    return component.low, component.high


def _swing(component: Component) -> tuple[int, int]:
    swing = min(component.high - component.low, INT16_MAX)
    return -swing, swing


KINDS = {
    "lag": Kind(_Series.lag, range(24), lambda lag: lag + 1, _level),
    "change": Kind(_Series.change, range(1, 24), lambda lag: lag + 1, _swing),
    "mean": Kind(_Series.mean, range(3, 13), lambda window: window, _level),
    "std": Kind(_Series.std, range(3, 13), lambda window: window, lambda _: (0, INT16_MAX)),
    # The reading less its moving average.
    "deviation": Kind(
        _Series.deviation, range(1, 7), lambda _: 1, lambda _: (-MAX_AVERAGE, MAX_AVERAGE), True
    ),
    # The moving average of the size of the steps.
    "activity": Kind(_Series.activity, range(1, 7), lambda _: 1, lambda _: (0, MAX_AVERAGE), True),
    "age": Kind(_Series.age, range(1), lambda _: 1, lambda _: (0, MAX_HELD + 1)),
}


def mean_factor(window: int) -> int:
    return round(2**16 / window)


def std_factor(window: int) -> int:
    return round(2**16 / (window - 1) ** 0.5)


def evaluate_features(front_end: FrontEnd, features: Sequence[Feature], signals: Signals) -> np.ndarray:
    """One row of counts for each row of readings."""
    row_tick = signals.timeline.row_tick
    columns = np.empty((len(features), len(row_tick)), np.int16)
    for column, feature in zip(columns, features, strict=True):
        track = signals.tracks[front_end.components[feature.component].channel]
        series = _Series(signals.values[feature.component], track)
        column[:] = KINDS[feature.kind].evaluate(series, feature.span)[row_tick]
    return columns.T


def feature_bounds(front_end: FrontEnd, features: Sequence[Feature]) -> np.ndarray:
    """The least and greatest count that each feature can take, whatever the readings."""
    bounds = [KINDS[feature.kind].bounds(front_end.components[feature.component]) for feature in features]
    return np.array(bounds, np.int64).reshape(-1, 2)


@numba.njit(cache=True)
def _average(steps: np.ndarray, origin: np.ndarray, shift: int, follow: bool) -> np.ndarray:
    averages = np.empty(len(steps), np.int64)
    half = 1 << shift >> 1
    average = 0
    for tick in range(len(steps)):
        if origin[tick] == tick:
            average = 0
        elif follow:
            average += (steps[tick] - average + half) >> shift
        else:
            average = min(max(average - ((average + half) >> shift) + steps[tick], -MAX_AVERAGE), MAX_AVERAGE)
        averages[tick] = average
    return averages
