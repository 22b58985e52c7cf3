"""The training log under several scenarios, end to end, so that one model meets them all."""

import math
import mmap
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from fieldcast.forecaster.frontend.cleaning import clean
from fieldcast.forecaster.frontend.features import CLOCK, Feature, evaluate_features
from fieldcast.forecaster.frontend.front_end import Component, FrontEnd
from fieldcast.forecaster.ir.graph import Layer, Linear
from fieldcast.trainer.job import Job, Progress, return_free_memory
from fieldcast.trainer.models import compact, recurrent
from fieldcast.trainer.problem import Problem, Target, pose_targets
from fieldcast.trainer.scenarios import SCENARIOS, Scenario

SHARES = {
    Scenario("outages", dead=0.25, bursts=0.05): 0.1,
    SCENARIOS["timeline"]: 0.1,
    SCENARIOS["combined"]: 0.2,
    SCENARIOS["noise"]: 0.2,
    SCENARIOS["missing"]: 0.1,
    SCENARIOS["clean"]: 0.3,
}
OWN_SHARE = 0.3  # of a scenario that the user adds
MOST_ROWS = 160_000  # of a scenario: three years of 10-minute readings
_STRETCH, _FEWEST_STRETCHES = 2048, 4  # the rows of a turn; a block with fewer turns is taken whole
_SPANS = {
    "step": (0,),
    "change": (1, 2, 3, 5),
    "deviation": (1, 2, 3, 4, 6),
    "activity": (2, 4),
    "age": (0,),
}


@dataclass(frozen=True, eq=False)
class Mixture:
    problem: Problem  # its inputs have a column for each feature, then one for each of the LSTM's results
    shares: np.ndarray  # per scenario; each has as many rows as the log
    lead: tuple[Layer, ...] = ()  # the layers that make the LSTM's results
    unwanted: frozenset[int] = frozenset()  # the columns that no value may read

    def column(self, kind: str, component: str, span: int = 0) -> int:
        return self.problem.features.index(Feature(kind, component, span))

    def weights(self, target: Target, rows: np.ndarray) -> np.ndarray:
        """Such that a sum of weighted errors is the mean, over scenarios, of the error over persistence's."""
        scenario = rows * len(self.shares) // len(target.values)
        counts = np.maximum(np.bincount(scenario, minlength=len(self.shares)), 1)
        naive = np.bincount(scenario, np.abs(target.values[rows]), len(self.shares))
        return (self.shares / np.maximum(naive, counts))[scenario]


def candidates(front_end: FrontEnd, clock: bool) -> tuple[Feature, ...]:
    """The level and the tiers are for the gates and the chance of frost alone."""
    day = [Feature(kind, CLOCK, harmonic) for harmonic in (1, 2) for kind in ("day_sin", "day_cos")]
    level = [Feature("lag", "temperature")] * ("temperature" in front_end.channels)
    return (
        *compact.features(front_end, _SPANS),
        *day * clock,
        *level,
        *(Feature("tier", name) for name in front_end.components),
    )


def mix(job: Job, front_end: FrontEnd) -> Mixture:
    shares = SHARES if job.scenario in SHARES else {job.scenario: OWN_SHARE} | SHARES
    features = candidates(front_end, job.clock and front_end.cadence_s <= 6 * 3600)
    features += compact.day_features(job)
    return Mixture(
        _end_to_end(job, front_end, features, list(shares)),
        np.array(list(shares.values())) / sum(shares.values()),
    )


def _end_to_end(
    job: Job, front_end: FrontEnd, features: tuple[Feature, ...], scenarios: list[Scenario]
) -> Problem:
    """One scenario at a time, into its place: on a long log, this is most of the memory of training."""
    length = len(job.dataset.times)
    inputs = _blank((len(scenarios) * length, len(features)), np.int16)
    values: dict[tuple[Component, int], np.ndarray] = defaultdict(lambda: _blank((len(inputs),), np.float64))
    rows: dict[tuple[object, ...], list[np.ndarray]] = defaultdict(list)

    def place(turn: int, scenario: Scenario) -> np.ndarray:
        return_free_memory()
        signals = clean(front_end, job.dataset.times, job.dataset.readings(scenario, job.seed))
        # The faults may leave a short log few examples; it is the clean log that must have enough.
        targets = pose_targets(job, front_end, signals, strict=scenario == SCENARIOS["clean"])
        taken, start = _taken(job, targets, turn), turn * length
        own = np.flatnonzero(taken)
        inputs[start + own] = evaluate_features(front_end, features, signals, own)
        for target in targets:
            key = target.component, target.horizon
            values[key][start + own] = target.values[own]
            for block in ("training", "validation", *["final"] * job.refit):
                listed = getattr(target, block)
                rows[key, block].append(listed[taken[listed]].astype(np.int32) + start)
        return signals.timeline.beats

    def joined(key: tuple[Component, int]) -> Target:
        training, validation = (np.concatenate(rows.pop((key, each))) for each in ("training", "validation"))
        final = np.concatenate(rows.pop((key, "final"))) if job.refit else training
        return Target(*key, values[key], training, validation, final)

    beats = np.concatenate([place(*each) for each in enumerate(scenarios)])
    return_free_memory()
    return Problem(features, inputs, beats, tuple(map(joined, values)), job.seed)


def _taken(job: Job, targets: tuple[Target, ...], turn: int) -> np.ndarray:
    """Which rows a scenario gives. On a long log they take turns, as a fit reads only a sample anyway."""
    rows = np.arange(len(job.dataset.times))
    if job.with_lstm:
        return rows >= 0
    turns = math.ceil(len(rows) / MOST_ROWS)
    taken = (rows // _STRETCH + turn) % turns == 0
    taken &= job.refit | (rows < job.dataset.blocks.test.start)
    for block in (each for target in targets for each in (target.training, target.validation)):
        taken[block] |= len(block) < _FEWEST_STRETCHES * _STRETCH * turns
    return taken


def _blank(shape: tuple[int, ...], kind: type) -> np.ndarray:
    """Zeros, of which only the pages that are written take memory. NumPy's own would be huge pages."""
    size = math.prod(shape) * np.dtype(kind).itemsize
    return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), kind).reshape(shape)


def with_lstm(mixture: Mixture, front_end: FrontEnd, progress: Progress) -> Mixture:
    """Offers a streaming LSTM's results to the search as further inputs."""
    problem = mixture.problem
    own = recurrent.features(front_end)
    columns = [problem.features.index(feature) for feature in own]
    held_out = tuple(replace(target, final=target.training) for target in problem.targets)
    narrow = replace(problem, features=own, inputs=problem.inputs[:, columns], targets=held_out)
    graph = recurrent.fit_lstm(narrow, progress, window=0)
    scaling, lstm = graph.layers[0], graph.lstm
    assert isinstance(scaling, Linear) and lstm is not None
    weights = np.zeros((len(own), len(problem.features)))
    weights[:, columns] = scaling.weights
    lead = (replace(scaling, weights=weights), replace(lstm, first=len(problem.features)))
    results = lstm.rounded().evaluate(
        np.hstack([narrow.inputs, np.rint(scaling.evaluate(narrow.inputs))]), problem.beats
    )
    return replace(
        mixture,
        problem=replace(problem, inputs=np.hstack([problem.inputs, results.astype(np.int16)])),
        lead=lead,
    )
