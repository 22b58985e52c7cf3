"""A whole forecaster, and the reference that its firmware must equal."""

from dataclasses import dataclass

import numpy as np

from fieldcast.forecaster import intmath
from fieldcast.forecaster.channels import MISSING, Channel
from fieldcast.forecaster.cleaning import Signals, Status, clean
from fieldcast.forecaster.features import Feature, evaluate_features
from fieldcast.forecaster.frontend import FrontEnd, components_of
from fieldcast.forecaster.graph import Graph
from fieldcast.forecaster.timeline import Event

FLOAT_TOLERANCE = 1  # counts: float32 may round a result the other way


@dataclass(frozen=True)
class Output:
    """One forecast value. The graph gives one result for each component of its channel."""

    channel: Channel
    horizon: int
    results: tuple[int, ...]  # positions among the graph's outputs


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

    @property
    def outputs(self) -> list[Output]:
        names = list(self.front_end.components)
        return [
            Output(
                channel, horizon, tuple(at * len(names) + names.index(c.name) for c in components_of(channel))
            )
            for at, horizon in enumerate(self.horizons)
            for channel in self.front_end.channels.values()
        ]

    def forecast(self, times: np.ndarray, readings: np.ndarray, *, in_float: bool = False) -> Forecasts:
        """Steps through the readings from a fresh state."""
        signals = clean(self.front_end, times, readings)
        features = evaluate_features(self.front_end, self.features, signals)
        graph = self.float_graph if in_float else self.integer_graph
        results = intmath.saturate(np.floor(graph.evaluate(features, signals.timeline.beats) + 0.5)).astype(
            np.int64
        )
        events = _events(self.front_end, signals)
        off_beat = np.where(events & (Event.BRIDGED | Event.WRONG_CADENCE), Status.DEGRADED, Status.OK)
        at_least = np.where(events & Event.IGNORED, Status.INVALID, off_beat)

        shape = (len(times), len(self.outputs))
        values, status, tolerance = (
            np.empty(shape, np.int16),
            np.empty(shape, np.uint8),
            np.zeros(shape, np.int16),
        )
        for at, output in enumerate(self.outputs):
            parts = self._decode(output, results, signals)
            track = signals.tracks[output.channel.name]
            status[:, at] = np.maximum(track.status[signals.timeline.row_tick], at_least)
            value = intmath.direction(*parts) if output.channel.circular else parts[0]
            values[:, at] = np.where(status[:, at] == Status.INVALID, MISSING, value)
            if in_float:
                tolerance[:, at] = _angle_tolerance(*parts) if output.channel.circular else FLOAT_TOLERANCE
        return Forecasts(values, status, events, tolerance)

    def mismatches(
        self, expected: Forecasts, values: np.ndarray, status: np.ndarray, events: np.ndarray
    ) -> np.ndarray:
        """Flags the steps at which any part of an answer is wrong."""
        distance = np.abs(values.astype(np.int64) - expected.values)
        turn = 4 * intmath.QUARTER_TURN
        wraps = np.array([output.channel.circular for output in self.outputs]) & (expected.tolerance > 0)
        distance = np.where(wraps, np.minimum(distance, np.abs(turn - distance)), distance)
        wrong = (distance > expected.tolerance) | (status != expected.status)
        return wrong.any(axis=1) | (events != expected.events)

    def _decode(self, output: Output, results: np.ndarray, signals: Signals) -> list[np.ndarray]:
        parts = []
        for component, at in zip(components_of(output.channel), output.results, strict=True):
            base = signals.values[component.name][signals.timeline.row_tick] if self.predicts_change else 0
            parts.append(np.clip(base + results[:, at], component.low, component.high))
        return parts


def _events(front_end: FrontEnd, signals: Signals) -> np.ndarray:
    tracks = [signals.tracks[channel.name] for channel in front_end.inputs]
    spiked = np.any([track.spike & (track.age == 0) for track in tracks], axis=0)[signals.timeline.row_tick]
    events = signals.timeline.events
    return (events | np.where(spiked & (events & Event.IGNORED == 0), Event.SPIKE, 0)).astype(np.uint8)


def _angle_tolerance(east: np.ndarray, north: np.ndarray) -> np.ndarray:
    """How far a direction turns when both its parts are off by the tolerance, plus its own rounding."""
    sway = FLOAT_TOLERANCE * np.sqrt(2) / np.maximum(np.hypot(east, north), 1e-9)
    return np.where(
        sway < 1, np.ceil(10 * np.degrees(np.arcsin(np.minimum(sway, 1)))) + 3, 2 * intmath.QUARTER_TURN
    )
