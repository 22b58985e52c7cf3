"""The features that a model can use, each a 16-bit integer. `codegen/templates/features.j2` emits them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numba
import numpy as np

from fieldcast.forecaster.frontend import intmath
from fieldcast.forecaster.frontend.channels import INT16_MAX, Channel
from fieldcast.forecaster.frontend.cleaning import MAX_HELD, Signals
from fieldcast.forecaster.frontend.front_end import Component, FrontEnd
from fieldcast.forecaster.frontend.intmath import UNIT_VECTOR, rounded_root, saturate
from fieldcast.forecaster.frontend.memory import FULLY_KNOWN, HOUR_S, LOG_TWO, Recall, recall
from fieldcast.forecaster.frontend.monitor import FULL, Tier

AVERAGE_GAIN = 8  # moving averages keep three fractional bits
MAX_STEP = 2047  # with MAX_AVERAGE, keeps the averages' arithmetic inside 16 bits
MAX_AVERAGE = 16383
MAX_SPREAD = 16383  # twelve squares of it fit 32 bits
CLOCK = ""  # stands for the component of a feature that reads the time
DAY_ANGLE_FACTOR = 5461  # in 65536ths: from pairs of seconds to tenths of a degree


@dataclass(frozen=True)
class Meaning:
    """What a number that a model takes or gives stands for: `count / scale + offset`, in `unit`."""

    name: str
    unit: str = ""
    scale: float = 1
    offset: float = 0

    @classmethod
    def of(cls, name: str, channel: Channel, level: bool, gain: int = 1) -> "Meaning":
        """A level of one of the channel's components, or a difference of two."""
        if channel.circular:
            return cls(name, "", UNIT_VECTOR * gain)
        return cls(name, channel.unit, channel.scale * gain, channel.offset * level)


def duration_name(seconds: int) -> str:
    size, unit = next(each for each in ((3600, "h"), (60, "min"), (1, "s")) if seconds % each[0] == 0)
    return f"{seconds // size}{unit}"


@dataclass(frozen=True)
class Feature:
    kind: str
    component: str
    span: int = 0  # a lag, a window, a harmonic, or the log2 of a moving average's time constant

    def __post_init__(self) -> None:
        if self.kind not in KINDS or self.span not in KINDS[self.kind].spans:
            raise ValueError(f"there is no feature {self.kind}({self.span})")

    @property
    def depth(self) -> int:
        """How many readings the node must keep for it."""
        return KINDS[self.kind].depth(self.span)

    def meaning(self, front_end: FrontEnd) -> Meaning:
        row = KINDS[self.kind]
        averaged = row.source == "average"
        step_s = HOUR_S if row.source == "memory" else front_end.cadence_s
        time = duration_name(step_s * (2**self.span if averaged else self.span))
        name = (row.label or "{component}_{kind}" + "_{time}" * (len(row.spans) > 1)).format(
            time=time, **vars(self)
        )
        if row.unit:
            return Meaning(name, *row.unit)
        channel = front_end.channels[front_end.components[self.component].channel]
        return Meaning.of(name, channel, row.bounds is _level, AVERAGE_GAIN if averaged else 1)


class _Series:
    """One component's history. A missing reading does not enter it, unless outages are filled.

    Each feature is given per tick.
    """

    def __init__(self, front_end: FrontEnd, signals: Signals, component: str) -> None:
        self._monitor, self._gappy = front_end.monitors.get(component), front_end.gappy
        self._track = track = signals.tracks[front_end.components[component].channel]
        self._restarts = track.origin == np.arange(len(track.age))
        entered = (track.age == 0) | self._restarts | front_end.fill_outages
        self._entry = np.cumsum(entered) - 1  # per tick: its latest entry
        self._values = signals.values[component][entered]
        self._origin = self._entry[track.origin][entered]

    def lag(self, back: int) -> np.ndarray:
        return self._lag(back)[self._entry]

    def change(self, back: int) -> np.ndarray:
        return self._change(back)[self._entry]

    def step(self, _: int) -> np.ndarray:
        return np.where(self._track.age == 0, self.change(1), 0)

    def mean(self, window: int) -> np.ndarray:
        return self._mean(window)[self._entry]

    def std(self, window: int) -> np.ndarray:
        mean = self._mean(window)
        squares = sum(np.minimum(np.abs(self._lag(back) - mean), MAX_SPREAD) ** 2 for back in range(window))
        return intmath.scale(rounded_root(np.asarray(squares)), std_factor(window))[self._entry]

    def deviation(self, shift: int) -> np.ndarray:
        return _average(self._gained_steps, self._origin, shift, False)[self._entry]

    def activity(self, shift: int) -> np.ndarray:
        return _average(np.abs(self._gained_steps), self._origin, shift, True)[self._entry]

    def age(self, _: int) -> np.ndarray:
        return self._track.age

    def noise(self, _: int) -> np.ndarray:
        return self._watched[0]

    def gaps(self, _: int) -> np.ndarray:
        return self._watched[1]

    def tier(self, _: int) -> np.ndarray:
        return self._watched[2]

    def _lag(self, back: int) -> np.ndarray:
        """Before a restart, the history repeats its first reading."""
        return self._values[np.maximum(np.arange(len(self._values)) - back, self._origin)]

    def _change(self, back: int) -> np.ndarray:
        return saturate(self._values - self._lag(back))

    def _mean(self, window: int) -> np.ndarray:
        drop = sum(self._change(back) for back in range(1, window))
        return self._values - intmath.scale(np.asarray(drop), mean_factor(window))

    @cached_property
    def _gained_steps(self) -> np.ndarray:
        return np.clip(self._change(1), -MAX_STEP, MAX_STEP) * AVERAGE_GAIN

    @cached_property
    def _watched(self) -> np.ndarray:
        assert self._monitor is not None
        fresh = self._track.age == 0
        return self._monitor.watch(self.change(1), fresh, fresh & ~self._restarts, self._gappy)


class _Clock:
    """The time of the rain day, as the parts of a unit vector; zero for a node that counts its uptime."""

    def __init__(self, signals: Signals) -> None:
        self._angle = intmath.scale(signals.day_seconds >> 1, DAY_ANGLE_FACTOR)
        self._known = signals.has_clock

    def day_sin(self, harmonic: int) -> np.ndarray:
        return intmath.sine(harmonic * self._angle) * self._known

    def day_cos(self, harmonic: int) -> np.ndarray:
        return intmath.cosine(harmonic * self._angle) * self._known


@dataclass(frozen=True)
class Kind:
    """Its name is that of the method above that evaluates it or, for the memory, that of a `Recall`."""

    bounds: Callable[[Component], tuple[int, int]] | tuple[int, int]
    spans: range = range(1)
    depth: Callable[[int], int] = lambda span: 1
    source: str = "history"  # or an "average", the "memory" of the day, the "monitor" or the "clock"
    unit: tuple[str, float] | None = None  # with the counts in one of it, where it is not the component's
    label: str = ""  # its name in C, where that is not the component, the kind and the span as a time


def _level(component: Component) -> tuple[int, int]:
    return component.low, component.high


def _swing(component: Component) -> tuple[int, int]:
    swing = min(component.high - component.low, INT16_MAX)
    return -swing, swing


_DAY = Kind(
    (-UNIT_VECTOR, UNIT_VECTOR), range(1, 3), source="clock", unit=("", UNIT_VECTOR), label="{kind}_{span}"
)
_DISTANCE = Kind((-INT16_MAX, INT16_MAX), source="memory")
_LOGARITHM = Kind((0, 12 * LOG_TWO), source="memory", unit=("doublings", LOG_TWO))
KINDS = {
    "lag": Kind(_level, range(24), lambda back: back + 1, label="{component}_{time}_ago"),
    "change": Kind(_swing, range(1, 24), lambda back: back + 1),
    "step": Kind(_swing, depth=lambda span: 2),  # the latest change, or 0 if this reading is missing
    "mean": Kind(_level, range(3, 13), lambda window: window),
    "std": Kind((0, INT16_MAX), range(3, 13), lambda window: window),
    "age": Kind((0, MAX_HELD + 1), unit=("readings", 1)),
    "deviation": Kind((-MAX_AVERAGE, MAX_AVERAGE), range(1, 7), source="average"),  # from a moving average
    "activity": Kind((0, MAX_AVERAGE), range(1, 7), source="average"),  # the average size of the steps
    "noise": Kind((0, FULL), source="monitor", unit=("", 1)),
    "gaps": Kind((0, FULL), source="monitor", unit=("%", FULL / 100)),
    "tier": Kind((0, max(Tier)), source="monitor", unit=("", 1)),
    "day_sin": _DAY,
    "day_cos": _DAY,
    # These see the component as the memory has it now: along the usual day, while readings are lost or stuck.
    "hours_change": replace(_DISTANCE, spans=range(1, 25)),
    "usual_change": replace(_DISTANCE, spans=range(1, 24)),  # over the coming hours, on recent days
    "below_high": _DISTANCE,  # of the last day
    "above_low": _DISTANCE,
    "anomaly": _DISTANCE,  # from the usual at this hour
    "unseen": _DISTANCE,  # from the latest reading
    "above_mean": _DISTANCE,  # of about two days
    "hours_known": Kind((0, FULLY_KNOWN), source="memory", unit=("h", 1)),
    "familiarity": _LOGARITHM,  # of those hours
    "swing": _LOGARITHM,  # of the average change from day to day
    "roughness": _LOGARITHM,  # of the average zigzag from hour to hour
    "silence": _LOGARITHM,  # of the time since a reading
    "stillness": _LOGARITHM,  # of the time since a reading moved
}


def mean_factor(window: int) -> int:
    return round(2**16 / window)


def std_factor(window: int) -> int:
    return round(2**16 / (window - 1) ** 0.5)


def reads_clock(features: Sequence[Feature]) -> bool:
    return any(feature.component == CLOCK for feature in features)


def remembered_in(front_end: FrontEnd, features: Sequence[Feature]) -> list[str]:
    """The components whose day the node must remember."""
    asked = {feature.component for feature in features if KINDS[feature.kind].source == "memory"}
    return [name for name in front_end.components if name in asked]


def evaluate_features(
    front_end: FrontEnd, features: Sequence[Feature], signals: Signals, rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """One row of counts for each of these rows of readings."""
    row_tick = signals.timeline.row_tick[rows]
    columns = np.empty((len(features), len(row_tick)), np.int16)
    for component in {feature.component for feature in features}:
        source = _Clock(signals) if component == CLOCK else _Series(front_end, signals, component)
        for column, feature in zip(columns, features, strict=True):
            if feature.component == component and KINDS[feature.kind].source != "memory":
                column[:] = getattr(source, feature.kind)(feature.span)[row_tick]
    for component in remembered_in(front_end, features):
        questions = {
            at: Recall[feature.kind.upper()] + feature.span
            for at, feature in enumerate(features)
            if feature.component == component and KINDS[feature.kind].source == "memory"
        }
        counted = signals.timeline.tick_row >= 0
        good = signals.tracks[front_end.components[component].channel].age[counted] == 0
        answers = recall(signals.hours, signals.values[component][counted], good, list(questions.values()))
        columns[list(questions)] = answers[(np.cumsum(counted) - 1)[row_tick]].T
    return np.ascontiguousarray(columns.T)


def feature_bounds(front_end: FrontEnd, features: Sequence[Feature]) -> np.ndarray:
    """The least and greatest count that each feature can take, whatever the readings."""
    pairs = []
    for feature in features:
        bounds = KINDS[feature.kind].bounds
        pairs.append(bounds(front_end.components[feature.component]) if callable(bounds) else bounds)
    return np.array(pairs, np.int64).reshape(-1, 2)


@numba.njit(cache=True, nogil=True)
def _average(steps: np.ndarray, origin: np.ndarray, shift: int, follow: bool) -> np.ndarray:
    averages = np.empty(len(steps), np.int64)
    half = 1 << shift >> 1
    average = 0
    for at in range(len(steps)):
        if origin[at] == at:
            average = 0
        elif follow:
            average += (steps[at] - average + half) >> shift
        else:
            average = min(max(average - ((average + half) >> shift) + steps[at], -MAX_AVERAGE), MAX_AVERAGE)
        averages[at] = average
    return averages
