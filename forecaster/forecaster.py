"""A whole forecaster, and the reference that its firmware must equal."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fieldcast.forecaster.frontend import intmath
from fieldcast.forecaster.frontend.channels import MISSING
from fieldcast.forecaster.frontend.cleaning import Signals, Status, clean
from fieldcast.forecaster.frontend.features import (
    KINDS,
    Feature,
    evaluate_features,
    reads_clock,
    remembered_in,
)
from fieldcast.forecaster.frontend.front_end import FrontEnd, components_of
from fieldcast.forecaster.frontend.memory import HOUR_S, HOURS
from fieldcast.forecaster.frontend.timeline import Event
from fieldcast.forecaster.ir.graph import Graph
from fieldcast.forecaster.outputs import (
    CHANCES,
    FROST,
    HIGH,
    HOUR,
    KNOWN,
    LEVELS,
    LOW,
    RAIN,
    SPREAD,
    UNTAUGHT,
    VALUE,
    Output,
)
from fieldcast.forecaster.promises import Watch, rescale, watches_of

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
    outputs: tuple[Output, ...]
    predicts_change: bool  # from the latest reading, rather than the level
    float_graph: Graph
    integer_graph: Graph
    day_ahead: bool = False  # it tracks its misses, and a chance never falls as the horizon grows
    frost_below: float = 0.0  # °C; frost is a temperature at or below this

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

    @property
    def horizons(self) -> tuple[int, ...]:
        """In readings. Not every channel need have them all."""
        return tuple(sorted({output.horizon for output in self.value_outputs}))

    @property
    def with_risks(self) -> bool:
        return any(output.kind == SPREAD for output in self.outputs)

    @cached_property
    def remembered(self) -> list[str]:
        return remembered_in(self.front_end, self.features)

    @cached_property
    def slow_to_warm(self) -> list[int]:
        """The outputs that are warming up until the memory holds a day."""
        cadence_s = self.front_end.cadence_s
        return [
            at
            for at, each in enumerate(self.outputs)
            if self.remembered and each.seconds(cadence_s) >= HOUR_S
        ]

    @cached_property
    def bounds(self) -> list[tuple[int, int]]:
        """Pairs of outputs, of which the first is moved so that it does not contradict the second."""
        cadence_s, pairs = self.front_end.cadence_s, []
        for at, output in enumerate(self.outputs):
            within = [
                other
                for other, each in enumerate(self.outputs)
                if other != at and each.seconds(cadence_s) <= output.seconds(cadence_s)
            ]
            if output.kind in (LOW, HIGH):
                # The horizon before has taken in all that lies within it.
                before = [other for other in within if self.outputs[other].kind == output.kind][-1:]
                covered = self.outputs[before[0]].seconds(cadence_s) if before else 0
                pairs += [
                    (at, other)
                    for other in within
                    if other in before
                    or (
                        self.outputs[other].kind in (VALUE, HOUR)
                        and self.outputs[other].channel == output.channel
                        and self.outputs[other].seconds(cadence_s) > covered
                    )
                ]
            elif output.kind in CHANCES and self.day_ahead:
                pairs += [(at, other) for other in within if self.outputs[other].kind == output.kind][-1:]
        return pairs

    def watches(self, in_float: bool) -> list[Watch]:
        """None in float, where a count of rounding could turn a hit into a miss."""
        return watches_of(self.outputs, self.front_end.cadence_s) if self.day_ahead and not in_float else []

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
            if output.kind == KNOWN:
                status = at_least
            if output.kind == RAIN:
                status[results[:, output.results[0]] == UNTAUGHT] = Status.INVALID
            value = intmath.direction(*parts) if output.is_angle else parts[0]
            answers.values[:, at] = np.where(status == Status.INVALID, MISSING, value)
            answers.status[:, at] = status
            if in_float:
                answers.tolerance[:, at] = _angle_tolerance(*parts) if output.is_angle else FLOAT_TOLERANCE
        self._reconcile(answers, signals, in_float)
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

    def _reconcile(self, answers: Forecasts, signals: Signals, in_float: bool) -> None:
        """Codegen's decode.j2 and day.j2 do the same."""
        values, counted = answers.values, signals.timeline.tick_row >= 0
        for at, other in self.bounds:
            moved = (np.minimum if self.outputs[at].kind == LOW else np.maximum)(
                values[:, at], values[:, other]
            )
            values[:, at] = np.where(values[:, at] == MISSING, MISSING, moved)
        if self.remembered:
            known = evaluate_features(self.front_end, [Feature("hours_known", self.remembered[0])], signals)
            slow = answers.status[:, self.slow_to_warm]
            answers.status[:, self.slow_to_warm] = np.maximum(
                slow, np.where(known < HOURS, Status.WARMING_UP, 0)
            )
        if watches := self.watches(in_float):
            rows = signals.timeline.tick_row[counted]
            kept = values[rows]
            for watch in watches:
                name = self.outputs[watch.value].channel.name
                readings = np.where(signals.tracks[name].age == 0, signals.values[name], MISSING)[counted]
                rescale(watch, kept, readings, signals.hours.passed, signals.timeline.starts[counted])
            values[rows] = kept

    def _decode(self, output: Output, results: np.ndarray, signals: Signals) -> list[np.ndarray]:
        if output.kind == FROST and len(output.results) == 2:
            (low,) = self._decode(replace(output, kind=LOW, results=output.results[:1]), results, signals)
            margin = intmath.saturate(output.channel.count(self.frost_below) - low)
            return [intmath.percent(intmath.log_odds(margin, results[:, output.results[1]]))]
        if output.kind not in LEVELS:
            result = results[:, output.results[0]]
            return [intmath.percent(result) if output.kind in CHANCES else np.maximum(result, 0)]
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
