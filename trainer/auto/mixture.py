"""The training log under several scenarios, end to end, so that one model meets them all."""

from dataclasses import dataclass, replace

import numpy as np

from fieldcast.forecaster.frontend.features import CLOCK, Feature
from fieldcast.forecaster.frontend.front_end import FrontEnd
from fieldcast.forecaster.ir.graph import Layer, Linear
from fieldcast.trainer.job import Job, Progress
from fieldcast.trainer.models import compact, recurrent
from fieldcast.trainer.problem import Problem, Target, pose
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
    # The faults may leave a short log few examples; it is the clean log that must have enough.
    parts = [pose(job, front_end, features, each, strict=each == SCENARIOS["clean"]) for each in shares]
    starts = len(job.dataset.times) * np.arange(len(parts))

    def joined(targets: tuple[Target, ...]) -> Target:
        rows = {
            block: np.concatenate(
                [getattr(each, block) + start for each, start in zip(targets, starts, strict=True)]
            )
            for block in ("training", "validation", "final")
        }
        rows["final"] = rows["final"] if job.refit else rows["training"]
        return Target(
            targets[0].component,
            targets[0].horizon,
            np.concatenate([each.values for each in targets]),
            **rows,
        )

    problem = Problem(
        features,
        np.vstack([part.inputs for part in parts]),
        np.concatenate([part.beats for part in parts]),
        tuple(joined(targets) for targets in zip(*(part.targets for part in parts), strict=True)),
        job.seed,
    )
    return Mixture(problem, np.array(list(shares.values())) / sum(shares.values()))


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
