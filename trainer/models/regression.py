"""The fits behind our own models: sparse robust linear terms, and small boosted trees on what they leave."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from fieldcast.forecaster.ir.graph import LEAF
from fieldcast.trainer.formulas import Formula
from fieldcast.trainer.importers.sums import lower_trees

MAX_LEAVES = 8
_BINS, _BINNING_ROWS = 128, 8000
_RIDGE_PENALTY = 1e-4
_WIDE_TURN = 3  # times the mean turn of the wind


def forward_selection(
    inputs: np.ndarray, wanted: np.ndarray, terms: int, appeal: np.ndarray | float = 1
) -> Iterator[Formula]:
    """Adds, one at a time, the input that removes most of the reweighted error, times its `appeal`."""
    scaled = inputs.astype(np.float32)
    scaled -= scaled.mean(axis=0)
    spread = np.sqrt(np.einsum("ij,ij->j", scaled, scaled) / len(scaled))
    varies = np.ptp(inputs, axis=0) != 0
    scaled /= np.where(varies, spread, np.inf)
    squares = scaled**2
    chosen: list[int] = []
    residual = wanted
    for _ in range(min(terms, int(varies.sum()))):
        weights = huber_weights(residual, wanted).astype(np.float32)
        basis = np.vstack([np.ones(len(wanted)), scaled[:, chosen].T, residual], dtype=np.float32)
        weighted = basis * weights
        cross, gram = (weighted @ scaled).astype(float), (weighted @ basis.T).astype(float)
        explained = np.linalg.lstsq(gram[:-1, :-1], cross[:-1], rcond=1e-6)[0]
        novelty = np.maximum(weights @ squares - (cross[:-1] * explained).sum(axis=0), 0)
        gain = (
            appeal * (cross[-1] - gram[-1, :-1] @ explained) ** 2 / (novelty + _RIDGE_PENALTY * weights.sum())
        )
        gain[chosen] = gain[~varies] = -1
        chosen.append(int(np.argmax(gain)))
        formula, residual = robust_ridge(inputs[:, chosen], wanted, residual, rounds=3)
        yield formula.reading(chosen)


def robust_ridge(
    inputs: np.ndarray, wanted: np.ndarray, residual: np.ndarray, rounds: int, quantile: float = 0.5
) -> tuple[Formula, np.ndarray]:
    """Ridge under Huber's loss, by reweighting: fronts and glitches would otherwise set the weights."""
    design = np.vstack([np.ones(len(wanted)), inputs.T])
    penalty = np.diag([0, *(_RIDGE_PENALTY * design[1:].var(axis=1) + 1e-9)])
    for _ in range(rounds):
        weights = huber_weights(residual, wanted)
        if quantile != 0.5:
            weights *= np.where(residual > 0, quantile, 1 - quantile)
        weighted = design * weights
        solution = np.linalg.solve(weighted @ design.T + penalty * weights.sum(), weighted @ wanted)
        residual = wanted - solution @ design
    # Rounded, so that the last bits of one BLAS or another do not reach the bundle.
    bias, *slopes = solution.astype(np.float32).tolist()
    return Formula(bias, dict(enumerate(slopes))), residual


def huber_weights(residual: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return 1 / np.maximum(np.abs(residual), max(0.5, 0.25 * np.abs(wanted).mean()))


def turn_weights(parts: Sequence[np.ndarray]) -> np.ndarray | None:
    """For the two parts of a direction only. Their separate medians point astray, so its trees take their
    means, with wide turns held down by these weights."""
    if len(parts) == 1 or len(parts[0]) == 0:
        return None
    turn = np.hypot(*parts)
    wide = _WIDE_TURN * turn.mean() + 1
    return wide / np.maximum(turn, wide)


def booster_settings(trees: int, seed: int) -> dict[str, Any]:
    sizes = {"max_iter": trees, "max_leaf_nodes": MAX_LEAVES, "min_samples_leaf": 40}
    return sizes | {"learning_rate": 0.4, "early_stopping": False, "random_state": seed}


def boost(
    inputs: np.ndarray,
    wanted: np.ndarray,
    linear: Formula,
    columns: list[int],
    trees: int,
    turns: np.ndarray | None,
    seed: int,
) -> Formula:
    """`linear`, plus trees over `columns` on its residual."""
    model = HistGradientBoostingRegressor(loss="absolute_error", **booster_settings(trees, seed))
    if turns is not None:
        model.set_params(loss="squared_error", max_leaf_nodes=2 * MAX_LEAVES, learning_rate=0.3)
    return linear + fit_binned(model, inputs[:, columns], wanted - linear.evaluate(inputs), turns).reading(
        columns
    )


def fit_binned(
    model: Any, inputs: np.ndarray, wanted: np.ndarray, weights: np.ndarray | None = None
) -> Formula:
    """Fits a histogram booster to whole-number inputs. Its own binning would take most of the time."""
    thinned = np.sort(inputs[:: len(inputs) // _BINNING_ROWS + 1], axis=0)
    edges = [np.unique(column[np.arange(1, _BINS) * len(column) // _BINS]) for column in thinned.T]
    bins = np.array([_bins_of(column, own) for own, column in zip(edges, inputs.T, strict=True)], float).T
    formula = lower_trees(model.fit(bins, wanted, weights), bins)
    for tree in formula.trees:
        for node in np.flatnonzero(tree.slot != LEAF):
            tree.value[node] = edges[tree.slot[node]][int(tree.value[node])] + 0.5
    return formula


def _bins_of(counts: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Counts repeat, so each possible one is searched for once."""
    counts = counts.astype(np.intp)
    low = counts.min()
    return np.searchsorted(edges, np.arange(low, counts.max() + 1))[counts - low]


def refit(
    formula: Formula, inputs: np.ndarray, wanted: np.ndarray, turns: np.ndarray | None, seed: int
) -> Formula:
    """The same terms and as many trees, over the same inputs, fitted to other rows."""
    linear, columns = Formula(), list(formula.weights)
    if columns:
        linear = robust_ridge(inputs[:, columns], wanted, wanted, rounds=10)[0].reading(columns)
    split_on = replace(formula, weights={}).columns
    return boost(inputs, wanted, linear, split_on, len(formula.trees), turns, seed) if split_on else linear


def growing(formula: Formula) -> list[Formula]:
    """With its first tree, its first two, and so on."""
    return [replace(formula, trees=formula.trees[:count]) for count in range(1, len(formula.trees) + 1)]
