"""For one result in one branch: formulas of growing size, and the validation loss of each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldcast.forecaster.frontend.features import CLOCK
from fieldcast.trainer.auto.mixture import Mixture
from fieldcast.trainer.formulas import Formula, evaluate_all
from fieldcast.trainer.models.compact import tree_columns, turns_of
from fieldcast.trainer.models.regression import boost, forward_selection, growing, refit
from fieldcast.trainer.problem import Target

MAX_TERMS, MAX_TREES = 12, 16
MAX_ROWS = 24_000
_TERM_PRICE = 0.0005  # of the loss: where trees take over from terms
_FOREIGN_APPEAL = 0.7  # another channel's moving average is rarely kept already

Tiers = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Path:
    formulas: Sequence[Formula]
    losses: np.ndarray

    @property
    def best(self) -> Formula:
        return self.formulas[int(np.argmin(self.losses))]


@dataclass(frozen=True, eq=False)
class Branch:
    """The rows of one target that its channel's monitor sends to some tiers."""

    mixture: Mixture
    target: Target
    gate: int
    tiers: Tiers

    def rows(self, block: str) -> tuple[np.ndarray, np.ndarray]:
        """With their weights in the loss."""
        rows = getattr(self.target, block)
        here = np.isin(self.mixture.problem.inputs[rows, self.gate], self.tiers)
        return rows[here], self.mixture.weights(self.target, rows)[here]

    def sample(self, block: str = "training") -> np.ndarray:
        """Rows drawn by their weights, so that the fits can treat them alike."""
        rows, weights = self.rows(block)
        chance = np.minimum(weights / (weights @ weights / weights.sum()), 1)
        chance *= min(MAX_ROWS / chance.sum(), 1)
        return rows[np.random.default_rng(self.mixture.problem.seed).random(len(rows)) < chance]

    def validation(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows, their inputs and their weights."""
        rows, weights = self.rows("validation")
        return rows, self.mixture.problem.inputs[rows], weights


def appeal_of(branch: Branch) -> np.ndarray:
    """How welcome each input is as a linear term."""
    problem, channel = branch.mixture.problem, branch.target.component.channel
    appeal = np.ones(problem.inputs.shape[1])
    for at, feature in enumerate(problem.features):
        if feature.kind == "tier" or (feature.kind, feature.component) == ("lag", "temperature"):
            appeal[at] = 0
        elif feature.component != CLOCK and not feature.component.startswith(channel) and feature.span > 1:
            appeal[at] = _FOREIGN_APPEAL
    appeal[list(branch.mixture.unwanted)] = 0
    return appeal


def value_path(branch: Branch) -> Path:
    problem, target, rows = branch.mixture.problem, branch.target, branch.sample()
    inputs, wanted, appeal = problem.inputs[rows], target.values[rows], appeal_of(branch)
    offered = np.flatnonzero(appeal).tolist()
    terms = [
        Formula(),
        *(
            each.reading(offered)
            for each in forward_selection(inputs[:, offered], wanted, MAX_TERMS, appeal[offered])
        ),
    ]
    losses = _losses(branch, terms)
    kept = int(np.argmin(losses * (1 + _TERM_PRICE * np.arange(len(terms)))))
    columns = [column for column in tree_columns(problem, target, terms[kept]) if appeal[column]]
    trees = growing(
        boost(inputs, wanted, terms[kept], columns, MAX_TREES, turns_of(problem, target, rows), problem.seed)
    )
    return Path([*terms[: kept + 1], *trees], np.concatenate([losses[: kept + 1], _losses(branch, trees)]))


def refitted(branch: Branch, formula: Formula) -> Formula:
    problem, rows = branch.mixture.problem, branch.sample("final")
    turns = turns_of(problem, branch.target, rows)
    return refit(formula, problem.inputs[rows], branch.target.values[rows], turns, problem.seed)


def _losses(branch: Branch, formulas: list[Formula]) -> np.ndarray:
    problem, target = branch.mixture.problem, branch.target
    rows, inputs, weights = branch.validation()
    wanted = target.values[rows]
    gaps = np.rint(evaluate_all(formulas, inputs)) - wanted
    turns = turns_of(problem, target, target.validation)
    if turns is None:
        return np.abs(gaps) @ weights
    # A direction is judged by its weighted squares, on the scale of the absolute error near persistence.
    everywhere = target.values[target.validation]
    squares = (gaps**2 - wanted**2) * turns[np.searchsorted(target.validation, rows)]
    return (np.abs(wanted) + squares * np.abs(everywhere).sum() / (2 * turns @ everywhere**2 + 1)) @ weights
