"""All that the search can choose from: for each channel and each set of tiers, a path for each result."""

from dataclasses import dataclass, replace

import numpy as np

from fieldcast.forecaster.frontend.front_end import FrontEnd, components_of
from fieldcast.forecaster.outputs import HIGH, LOW, RAIN, SPREAD, VALUE, Output, list_outputs
from fieldcast.trainer.auto import risks
from fieldcast.trainer.auto.mixture import Mixture
from fieldcast.trainer.auto.paths import Branch, Path, Tiers, refitted, value_path
from fieldcast.trainer.auto.shortlist import unwanted_columns
from fieldcast.trainer.formulas import Formula
from fieldcast.trainer.job import Job, Progress, in_parallel
from fieldcast.trainer.problem import truth_in_counts

# The ways to share the four tiers out among branches.
STRUCTURES: tuple[tuple[Tiers, ...], ...] = (
    ((0, 1, 2, 3),),
    ((0, 1), (2, 3)),
    ((0, 1), (2,), (3,)),
    ((0,), (1,), (2, 3)),
    ((0,), (1,), (2,), (3,)),
)
MIN_TRAINING_ROWS, MIN_VALIDATION_ROWS = 1000, 150  # for a branch of its own
# What each result's loss counts for. These channels can be derived, or seldom beat persistence.
MINOR_CHANNELS = ("wind_direction", "rain_rate", "rain_daily", "dew_point")
_MINOR_WEIGHT, _SPREAD_WEIGHT, _CHANCE_WEIGHT = 0.2, 0.3, 0.1


@dataclass(frozen=True, eq=False)
class Offer:
    """One channel in one branch. Its results are in the order of `Menu.results`."""

    outputs: list[Output]
    branches: dict[int, list[Branch]]  # by horizon: one for each component
    paths: list[Path]
    weights: list[float]

    @property
    def kinds(self) -> list[Output]:
        """The output that each result belongs to."""
        return [output for output in self.outputs for _ in output.results]

    def formulas(self, picks: tuple[int, ...]) -> list[Formula]:
        return [path.formulas[pick] for path, pick in zip(self.paths, picks, strict=True)]

    def finished(self, picks: tuple[int, ...], refit: bool) -> list[Formula]:
        """With the spreads calibrated around the picked values, and those values refitted if asked."""
        picked, formulas, values = iter(self.formulas(picks)), [], {}
        for output in self.outputs:
            own, branches = [next(picked) for _ in output.results], self.branches[output.horizon]
            if output.kind == VALUE:
                values[output.horizon] = own
                own = [refitted(*pair) for pair in zip(branches, own, strict=True)] if refit else own
            elif output.kind == SPREAD:
                own = [risks.calibrated(own[0], branches, values[output.horizon])]
            formulas += own
        return formulas


@dataclass(frozen=True, eq=False)
class Menu:
    mixture: Mixture
    offers: dict[str, dict[Tiers, Offer]]  # by channel
    gates: dict[str, int]

    def structures(self, channel: str) -> list[tuple[Tiers, ...]]:
        return [each for each in STRUCTURES if all(tiers in self.offers[channel] for tiers in each)]


def outputs_of(job: Job) -> tuple[Output, ...]:
    return list_outputs(job.dataset.front_end, job.targets, with_risks=True, extremes=True)


def draw_up(job: Job, front_end: FrontEnd, mixture: Mixture, progress: Progress) -> Menu:
    outputs = outputs_of(job)
    gates = {
        name: mixture.column("tier", components_of(each)[0].name)
        for name, each in front_end.channels.items()
        if any(output.channel.name == name for output in outputs)
    }

    def branches_of(channel: str, tiers: Tiers) -> dict[int, list[Branch]]:
        targets = mixture.problem.targets
        return {
            horizon: [
                Branch(mixture, each, gates[channel], tiers)
                for each in targets
                if each.output == (channel, horizon)
            ]
            for name, horizon in job.targets
            if name == channel
        }

    def has_rows(channel: str, tiers: Tiers) -> bool:
        branch = max(branches_of(channel, tiers).items())[1][0]
        training, validation = (len(branch.rows(block)[0]) for block in ("training", "validation"))
        return (tiers,) == STRUCTURES[0] or (
            training >= MIN_TRAINING_ROWS and validation >= MIN_VALIDATION_ROWS
        )

    wanted = [
        (channel, tiers)
        for channel in gates
        for tiers in dict.fromkeys(
            tiers
            for structure in STRUCTURES
            if all(has_rows(channel, each) for each in structure)
            for tiers in structure
        )
    ]

    # In each of the finest branches, the first and the last horizon stand for all.
    finest = []
    for channel, tiers in wanted:
        if not any(name == channel and set(other) < set(tiers) for name, other in wanted):
            by_horizon = branches_of(channel, tiers)
            ends = [each for end in sorted({min(by_horizon), max(by_horizon)}) for each in by_horizon[end]]
            finest += [(each, _weight_of(channel) * len(by_horizon) / len(ends)) for each in ends]
    mixture = replace(mixture, unwanted=unwanted_columns(*zip(*finest, strict=True)))

    def make(key: tuple[str, Tiers]) -> Offer:
        return _offer(job, [output for output in outputs if output.channel.name == key[0]], branches_of(*key))

    offers: dict[str, dict[Tiers, Offer]] = {channel: {} for channel in gates}
    for (channel, tiers), offer in zip(wanted, in_parallel(make, wanted, progress), strict=True):
        offers[channel][tiers] = offer
    return Menu(mixture, offers, gates)


def _weight_of(channel: str) -> float:
    return _MINOR_WEIGHT if channel in MINOR_CHANNELS else 1


def _offer(job: Job, outputs: list[Output], branches: dict[int, list[Branch]]) -> Offer:
    paths: list[Path] = []
    weights, best = [], {}
    for output in outputs:
        own = branches[output.horizon]
        weight = _weight_of(output.channel.name)
        if output.kind == VALUE:
            paths += [value_path(branch) for branch in own]
            best[output.horizon] = [path.best for path in paths[-len(own) :]]
            weights += [weight / len(own)] * len(own)
        elif output.kind == SPREAD:
            paths.append(risks.spread_path(own, best[output.horizon]))
            weights.append(weight * _SPREAD_WEIGHT)
        elif output.kind in (LOW, HIGH):
            paths.append(value_path(_towards(job, output.kind, own[0])))
            weights.append(weight)
        else:
            paths.append(_chance_path(job, output, own[0], best[output.horizon][0]))
            weights.append(_CHANCE_WEIGHT)
    return Offer(outputs, branches, paths, weights)


def _chance_path(job: Job, output: Output, branch: Branch, value: Formula) -> Path:
    if output.kind == RAIN:
        rains = job.dataset.happens(output, output.horizon, job.frost_below) > 0
        return risks.rain_path(branch, np.tile(rains, len(branch.mixture.shares)))
    falls = _towards(job, LOW, branch).target.values
    return risks.frost_path(branch, value, falls, output.channel.count(job.frost_below))


def _towards(job: Job, kind: str, branch: Branch) -> Branch:
    """The same rows, with the change to the LOW or the HIGH within the horizon as their target."""
    mixture, target, name = branch.mixture, branch.target, branch.target.component.name
    extreme = job.dataset.extreme_ahead(truth_in_counts(job.dataset)[name], kind, target.horizon)
    change = np.tile(extreme, len(mixture.shares)) - mixture.problem.inputs[:, mixture.column("lag", name)]
    return replace(branch, target=replace(target, values=np.where(np.isnan(change), target.values, change)))
