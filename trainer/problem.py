"""The regression behind a forecaster: the features that the node would see, and a target for each result."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend.cleaning import WARM_UP, Signals, Status, clean
from fieldcast.forecaster.frontend.features import Feature, evaluate_features
from fieldcast.forecaster.frontend.front_end import Component, FrontEnd, components_of
from fieldcast.forecaster.frontend.intmath import UNIT_VECTOR
from fieldcast.forecaster.ir.graph import Graph
from fieldcast.trainer.dataset import Dataset
from fieldcast.trainer.job import Job
from fieldcast.trainer.scenarios import Scenario

MIN_EXAMPLES = 50
_FEWER_CHANNELS = "Leave the channel out with --channel, or resample with --every."


@dataclass(frozen=True)
class Target:
    """One component at one horizon, in counts. The three row lists index `values` and the features."""

    component: Component
    horizon: int
    values: np.ndarray
    training: np.ndarray
    validation: np.ndarray
    final: np.ndarray  # what the shipped weights are fitted on once every choice is made

    @property
    def output(self) -> tuple[str, int]:
        """Shared by the two components of a direction."""
        return self.component.channel, self.horizon


@dataclass(frozen=True)
class Problem:
    features: tuple[Feature, ...]
    inputs: np.ndarray
    beats: np.ndarray
    targets: tuple[Target, ...]  # in the order of the graph's outputs
    seed: int

    def errors(self, graph: Graph, rows: np.ndarray) -> np.ndarray:
        """The graph's mean error on each target, in counts."""
        wanted = np.column_stack([target.values[rows] for target in self.targets])
        results = graph.evaluate(self.inputs[rows, : graph.inputs])[:, : len(self.targets)]
        return np.ma.masked_invalid(np.abs(results - wanted)).mean(axis=0).filled(0)


def pose(job: Job, front_end: FrontEnd, features: tuple[Feature, ...], scenario: Scenario) -> Problem:
    signals = clean(front_end, job.dataset.times, job.dataset.readings(scenario, job.seed))
    targets, inputs = pose_targets(job, front_end, signals), evaluate_features(front_end, features, signals)
    return Problem(features, inputs, signals.timeline.beats, targets, job.seed)


def pose_targets(job: Job, front_end: FrontEnd, signals: Signals, strict: bool = True) -> tuple[Target, ...]:
    """Targets are levels for a front end that fills outages, as published, and otherwise changes."""
    dataset, as_change = job.dataset, not front_end.fill_outages
    row_tick, blocks = signals.timeline.row_tick, dataset.blocks
    truth = truth_in_counts(dataset)
    targets = []
    for horizon in job.horizons:
        for name, component in front_end.components.items():
            if (component.channel, horizon) not in job.targets:
                continue
            values = dataset.ahead(truth[name], horizon) - (
                signals.values[name][row_tick] if as_change else 0
            )
            rows, training, validation = example_rows(dataset, signals, [component.channel], values, horizon)
            if strict:
                found = f"{component.channel} has {len(training)} training examples at horizon {horizon}"
                require_examples(training, horizon, found, _FEWER_CHANNELS)
            final = rows[rows >= blocks.training.start] if job.refit else training
            targets.append(Target(component, horizon, values, training, validation, final))
    return tuple(targets)


def example_rows(
    dataset: Dataset, signals: Signals, channels: Iterable[str], wanted: np.ndarray, horizon: int
) -> list[np.ndarray]:
    """The rows with these channels warm and `wanted` known: all, then the training and validation blocks'."""
    blocks = dataset.blocks
    warm = np.all([signals.tracks[name].status < Status.WARMING_UP for name in channels], axis=0)
    rows = np.flatnonzero(warm[signals.timeline.row_tick] & ~np.isnan(wanted))
    ahead = dataset.timeline_for(horizon).row_ahead(horizon)[rows]  # must lie in the row's own block
    return [rows, *(rows[(rows >= b.start) & (ahead < b.stop)] for b in (blocks.training, blocks.validation))]


def require_examples(training: np.ndarray, horizon: int, found: str, advice: str) -> None:
    if len(training) < MIN_EXAMPLES:
        raise InputError(
            f"Too little data: {found}, and at least {MIN_EXAMPLES} are needed. "
            f"Each takes {WARM_UP + horizon} readings without a gap. {advice}"
        )


def truth_in_counts(dataset: Dataset) -> dict[str, np.ndarray]:
    """Per component, and without the readings that cleaning takes for spikes."""
    counts = {}
    row_tick = dataset.undegraded.timeline.row_tick
    for name, channel in dataset.front_end.channels.items():
        values = np.where(dataset.undegraded.tracks[name].spike[row_tick], np.nan, dataset.truth[name])
        if channel.circular:
            parts = [UNIT_VECTOR * part(np.radians(values)) for part in (np.sin, np.cos)]
        else:
            parts = [(values - channel.offset) * channel.scale]
        # Whole counts, so that the last digits of a converted unit cannot change the model.
        counts.update({c.name: np.rint(part) for c, part in zip(components_of(channel), parts, strict=True)})
    return counts
