"""The features worth keeping for all results together. Left alone, each would pick its own near-twins."""

from collections.abc import Sequence

import numpy as np

from fieldcast.trainer.auto.paths import Branch, appeal_of
from fieldcast.trainer.job import in_parallel
from fieldcast.trainer.models.regression import huber_weights

# The loss that a feature of each kind must remove. Other kinds are always offered: trees need them.
_PRICES = {"step": 0.0012, "change": 0.0024, "deviation": 0.0048, "activity": 0.0048}
_TERM_PRICE = 3e-4  # a smaller gain in one branch would seldom be taken up
_ROWS, _PENALTY, _ROUNDS = 6000, 1e-4, 3
_ALWAYS = (("change", 1), ("activity", 4))


def unwanted_columns(branches: Sequence[Branch], weights: Sequence[float]) -> frozenset[int]:
    """Starts from linear fits on every input, and drops the least missed while it is not worth its price."""
    features = branches[0].mixture.problem.features
    prices = {
        column: _PRICES[each.kind]
        for column, each in enumerate(features)
        if each.kind in _PRICES and (each.kind, each.span) not in _ALWAYS
    }
    inverses, slopes, shares = map(
        np.array, zip(*in_parallel(_full_fit, branches, lambda _: None), strict=True)
    )
    shares, dropped = shares * weights, set()
    while prices:
        columns = list(prices)
        harm = shares[:, None] * slopes[:, columns] ** 2 / inverses[:, columns, columns]
        worth = (harm**2 / (harm + _TERM_PRICE)).sum(axis=0) / list(prices.values())
        if worth.min() > 1:
            break
        column = columns[int(worth.argmin())]
        # The other inputs take over what they can.
        takeover = inverses[:, column] / inverses[:, column, column, None]
        slopes -= takeover * slopes[:, column, None]
        inverses -= takeover[:, :, None] * inverses[:, None, column]
        dropped.add(column)
        del prices[column]
    return frozenset(dropped)


def _full_fit(branch: Branch) -> tuple[np.ndarray, np.ndarray, float]:
    """The inverse Gram matrix, the slopes, and the loss that a unit of weighted squares stands for."""
    rows = branch.sample()
    rows = rows[:: len(rows) // _ROWS + 1]
    inputs, wanted = branch.mixture.problem.inputs[rows] * (appeal_of(branch) > 0), branch.target.values[rows]
    design = np.column_stack(
        [(inputs - inputs.mean(axis=0)) / (inputs.std(axis=0) + 1e-9), np.ones(len(rows))]
    )
    residual = wanted
    for _ in range(_ROUNDS):
        weights = huber_weights(residual, wanted)
        rooted = design * np.sqrt(weights)[:, None]
        inverse = np.linalg.inv(rooted.T @ rooted + _PENALTY * weights.sum() * np.eye(design.shape[1]))
        slopes = inverse @ (weights * wanted @ design)
        residual = wanted - design @ slopes
    return inverse, slopes, branch.rows("training")[1].sum() / len(rows)
