"""A whole forecaster, and the reference that its firmware must equal."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fieldcast.forecaster.frontend import intmath
from fieldcast.forecaster.frontend.channels import MISSING
from fieldcast.forecaster.frontend.cleaning import Signals, Status, clean
from fieldcast.forecaster.frontend.features import KINDS, Feature, evaluate_features, reads_clock
from fieldcast.forecaster.frontend.front_end import FrontEnd, components_of
from fieldcast.forecaster.frontend.timeline import Event
from fieldcast.forecaster.ir.graph import Graph
from fieldcast.forecaster.outputs import SPREAD, UNTAUGHT, VALUE, Output, list_outputs

FLOAT_TOLERANCE = 1  # counts: float32 may round a result the other way


@dataclass(frozen=True)
class Forecasts:
    """What `step` answers, a row for each reading."""

    values: np.ndarray
    status: np.ndarray
    events: np.ndarray
    tolerance: np.ndarray  # how far, in counts, a right answer may lie from each value


@dataclass(frozen=True, eq=False)
class Forecaster:
    front_end: FrontEnd
    features: tuple[Feature, ...]
    horizons: tuple[int, ...]  # in readings
    predicts_change: bool  # from the latest reading, rather than the level
    float_graph: Graph
    integer_graph: Graph
    with_risks: bool = False  # also answers spreads and chances

    def __post_init__(self) -> None:
        shape = (len(self.features), self.outputs[-1].results[-1] + 1)
        known = {"monitor": self.front_end.monitors, "clock": {""}}
        if any(
            (graph.inputs, len(graph.outputs)) != shape for graph in (self.float_graph, self.integer_graph)
        ) or any(
            feature.component not in known.get(KINDS[feature.kind].source, self.front_end.components)
            for feature in self.features
        ):
            raise ValueError("the features, the graphs and the channels do not go together")

    @cached_property
    def outputs(self) -> list[Output]:
        return list_outputs(self.front_end, self.horizons, self.with_risks)

    @property
    def value_outputs(self) -> list[Output]:
        return [output for output in self.outputs if output.kind == VALUE]

    def forecast(self, times: np.ndarray, readings: np.ndarray, *, in_float: bool = False) -> Forecasts:
        """Steps through the readings from a fresh state."""
        signals = clean(self.front_end, times, readings)
        features = evaluate_features(self.front_end, self.features, signals)
        graph = self.float_graph if in_float else self.integer_graph
        sums = graph.evaluate(features, signals.timeline.beats)
        results = intmath.saturate(np.floor(sums + 0.5)).astype(np.int64)
        events = self._events(signals)
        off_beat = np.where(events & (Event.BRIDGED | Event.WRONG_CADENCE), Status.DEGRADED, Status.OK)
        at_least = np.where(events & Event.IGNORED, Status.INVALID, off_beat)

        shape = (len(times), len(self.outputs))
        answers = Forecasts(
            np.empty(shape, np.int16), np.empty(shape, np.uint8), events, np.zeros(shape, np.int16)
        )
        for at, output in enumerate(self.outputs):
            parts = self._decode(output, results, signals)
            status = np.maximum(
                signals.tracks[output.channel.name].status[signals.timeline.row_tick], at_least
            )
            if output.kind == "rain":
                status[results[:, output.results[0]] == UNTAUGHT] = Status.INVALID
            value = intmath.direction(*parts) if output.is_angle else parts[0]
            answers.values[:, at] = np.where(status == Status.INVALID, MISSING, value)
            answers.status[:, at] = status
            if in_float:
                answers.tolerance[:, at] = _angle_tolerance(*parts) if output.is_angle else FLOAT_TOLERANCE
        return answers

    def mismatches(
        self, expected: Forecasts, values: np.ndarray, status: np.ndarray, events: np.ndarray
    ) -> np.ndarray:
        """Flags the steps at which any part of an answer is wrong."""
        distance = np.abs(values.astype(np.int64) - expected.values)
        turn = 4 * intmath.QUARTER_TURN
        wraps = np.array([output.is_angle for output in self.outputs]) & (expected.tolerance > 0)
        distance = np.where(wraps, np.minimum(distance, np.abs(turn - distance)), distance)
        wrong = (distance > expected.tolerance) | (status != expected.status)
        return wrong.any(axis=1) | (events != expected.events)

    def _decode(self, output: Output, results: np.ndarray, signals: Signals) -> list[np.ndarray]:
        if output.kind != VALUE:
            result = results[:, output.results[0]]
            return [np.maximum(result, 0) if output.kind == SPREAD else intmath.percent(result)]
        parts = []
        for component, at in zip(components_of(output.channel), output.results, strict=True):
            base = signals.values[component.name][signals.timeline.row_tick] if self.predicts_change else 0
            parts.append(np.clip(base + results[:, at], component.low, component.high))
        return parts

    def _events(self, signals: Signals) -> np.ndarray:
        seen = np.where(~signals.has_clock & reads_clock(self.features), Event.NO_CLOCK, 0)
        for channel in self.front_end.inputs:
            track = signals.tracks[channel.name]
            seen |= np.where(track.spike & (track.age == 0), Event.SPIKE, 0)
            if channel.name in self.front_end.familiar:
                (low, high), values = self.front_end.familiar[channel.name], signals.values[channel.name]
                seen |= np.where((track.age == 0) & ((values < low) | (values > high)), Event.UNFAMILIAR, 0)
        events = signals.timeline.events
        return (events | np.where(events & Event.IGNORED, 0, seen[signals.timeline.row_tick])).astype(
            np.uint8
        )


def _angle_tolerance(east: np.ndarray, north: np.ndarray) -> np.ndarray:
    """How far a direction turns when both its parts are off by the tolerance, plus its own rounding."""
    sway = FLOAT_TOLERANCE * np.sqrt(2) / np.maximum(np.hypot(east, north), 1e-9)
    turned = np.ceil(10 * np.degrees(np.arcsin(np.minimum(sway, 1)))) + 3
    return np.where(sway < 1, turned, 2 * intmath.QUARTER_TURN)
