"""A station's log as examples for the network: under faults, from cold starts and across outages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fieldcast.forecaster.frontend.cleaning import Status, clean
from fieldcast.forecaster.frontend.features import Feature, evaluate_features
from fieldcast.forecaster.frontend.front_end import DAY_S
from fieldcast.forecaster.frontend.memory import FORGOTTEN_S, HOUR_S
from fieldcast.forecaster.frontend.timeline import TIME_MASK
from fieldcast.forecaster.outputs import LOW, RAIN, VALUE
from fieldcast.trainer.dataset import MEASURABLE_RAIN_MM, Dataset
from fieldcast.trainer.problem import truth_in_counts
from fieldcast.trainer.scenarios import SCENARIOS, Scenario
from fieldcast.trainer.starter.heads import MAIN_HOURS, TEMPERATURE, Head

_BREAK_EVERY_S = 6.3 * DAY_S  # not whole days, so that breaks come at every time of day
_LEAST_ERROR = 10  # counts: a channel that hardly moves must not outweigh the others


@dataclass(frozen=True)
class Condition:
    scenario: Scenario
    share: float  # of the clean examples
    breaks: str = ""  # what the node meets every few days: a "start" from nothing, an "outage" or a "reset"


CONDITIONS = (
    Condition(SCENARIOS["clean"], 1),
    Condition(SCENARIOS["combined"], 0.16),
    Condition(SCENARIOS["noise"], 0.02),
    Condition(SCENARIOS["missing"], 0.02),
    Condition(Scenario("gaps", bursts=0.1, dead=0.25), 0.02),
    Condition(Scenario("stuck", stuck=0.25), 0.02),
    Condition(Scenario("glitches", spikes=0.01, wander=0.03), 0.01),
    Condition(SCENARIOS["clean"], 0.06, "start"),
    Condition(SCENARIOS["clean"], 0.01, "outage"),
    Condition(SCENARIOS["clean"], 0.01, "reset"),
)


@dataclass(frozen=True)
class Lessons:
    """A row for each example. `wanted` and `weights` have a column for each head."""

    inputs: np.ndarray
    wanted: np.ndarray  # a change in counts, or whether it rained; NaN where it is unknown
    weights: np.ndarray  # such that a weighted error is a share of persistence's at that station
    rows: np.ndarray  # of the log

    @classmethod
    def joined(cls, parts: Sequence["Lessons"]) -> "Lessons":
        return cls(
            *(np.concatenate(arrays) for arrays in zip(*(vars(part).values() for part in parts), strict=True))
        )

    def where(self, chosen: np.ndarray) -> "Lessons":
        return Lessons(*(array[chosen] for array in vars(self).values()))


def lessons_of(
    dataset: Dataset,
    features: Sequence[Feature],
    heads: Sequence[Head],
    rows: np.ndarray,
    most: int,
    seed: int,
    conditions: Sequence[Condition] = CONDITIONS,
) -> Lessons:
    """From up to `most` of the rows as they are, and from fewer under each other condition."""
    random, front_end = np.random.default_rng(seed), dataset.front_end
    truth = truth_in_counts(dataset)
    ahead = np.fromiter(_truths(dataset, truth, heads), (np.float32, len(dataset.times)), len(heads)).T
    changes = np.array([head.kind != RAIN for head in heads])
    moves = (
        np.abs(later[rows] - truth[head.channel][rows]) for head, later in zip(heads, ahead.T, strict=True)
    )
    naive = np.array([np.inf if np.isnan(each).all() else np.nanmean(each) for each in moves])
    weights = np.array([_importance(head) for head in heads]) / np.where(
        changes, np.maximum(naive, _LEAST_ERROR), 1
    )
    parts = []
    for number, condition in enumerate(conditions):
        kept, times = _with_breaks(dataset.times, condition.breaks, random)
        signals = clean(front_end, times, dataset.readings(condition.scenario, seed + number)[kept])
        ticks = signals.timeline.row_tick
        latest = {
            name: np.where(signals.tracks[name].status == Status.INVALID, np.nan, signals.values[name])[ticks]
            for name in {head.channel for head in heads}
        }
        drawn = random.random(len(kept)) < condition.share * min(most / len(rows), 1)
        chosen = np.flatnonzero(drawn & np.isin(kept, rows) & ~np.isnan(latest[TEMPERATURE]))
        base = np.column_stack([latest[head.channel][chosen] for head in heads])
        parts.append(
            Lessons(
                evaluate_features(front_end, features, signals, chosen),
                (ahead[kept[chosen]] - base * changes).astype(np.float32),
                np.tile(weights.astype(np.float32), (len(chosen), 1)),
                kept[chosen],
            )
        )
    return Lessons.joined(parts)


def _truths(dataset: Dataset, truth: dict[str, np.ndarray], heads: Sequence[Head]) -> Iterator[np.ndarray]:
    for head in (head.centre or head for head in heads):
        horizon = max(round(head.hours * HOUR_S / dataset.front_end.cadence_s), 1)
        if head.kind == VALUE:
            yield dataset.ahead(truth[head.channel], horizon)
        elif head.kind == RAIN:
            yield np.heaviside(dataset.rain_ahead(horizon) - MEASURABLE_RAIN_MM, 1)
        else:
            yield dataset.extreme_ahead(truth[head.channel], head.kind, horizon)


def _importance(head: Head) -> float:
    if head.hours not in MAIN_HOURS:
        return 0.08
    if head.kind != VALUE:
        return 2 if (head.kind, head.hours) in ((LOW, 12), (RAIN, 6)) else 0.35
    # Where a model removes most of persistence's error, each further share of it counts for more.
    return (1.5 if head.channel == TEMPERATURE else 1) * {1: 1.5, 24: 1}.get(head.hours, 1.8)


def _with_breaks(times: np.ndarray, kind: str, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows that the node sees, and the times that its clock gives them."""
    clock = times.astype(np.int64)
    stretch, since = np.divmod(clock - random.integers(DAY_S), int(_BREAK_EVERY_S))
    stretch -= stretch.min()
    if kind == "start":
        clock += (FORGOTTEN_S + DAY_S) * stretch
    elif kind == "reset":
        clock = since
    off = random.exponential(6 * HOUR_S, stretch.max() + 1)[stretch] * (kind in ("outage", "reset"))
    kept = np.flatnonzero(since >= off)
    return kept, clock[kept] & TIME_MASK
