"""Our compact models: a few linear terms on the coming change, and small trees on what they leave."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from fieldcast.forecaster.features import Feature
from fieldcast.forecaster.frontend import FrontEnd
from fieldcast.trainer.lowering import Formula, lower_boosting
from fieldcast.trainer.problem import Problem, Target

MAX_TERMS = 6
MAX_TREES, MAX_LEAVES = 16, 8
# The share of the validation error that one more term or tree must remove to earn its cycles.
TERM_PRICE, TREE_PRICE = 0.002, 0.0003
_RIDGE_PENALTY = 1e-4
_WIDE_TURN = 3  # times the mean turn of the wind
_SPANS = {"change": (1, 2, 3), "deviation": (2, 4), "activity": (2,), "age": (0,)}
# Other levels drift with the season or the site's height, and would not carry over.
_STEADY_LEVELS = ("humidity", "wind_speed", "wind_direction", "rain_rate")


def features(front_end: FrontEnd) -> tuple[Feature, ...]:
    parts = front_end.components.values()
    motion = [Feature(kind, part.name, span) for part in parts for kind in _SPANS for span in _SPANS[kind]]
    return (*motion, *(Feature("lag", part.name) for part in parts if part.channel in _STEADY_LEVELS))


def fit_ridge(problem: Problem, target: Target) -> Formula:
    return _refit(problem, target, _choose_terms(problem, target))


def fit_hgb(problem: Problem, target: Target) -> Formula:
    linear = _choose_terms(problem, target)
    columns = _tree_columns(problem, target, linear)
    trees = _boost(problem, target, linear, columns, target.training, MAX_TREES)
    path = [
        linear,
        *(linear + replace(trees, trees=trees.trees[:count]) for count in range(1, MAX_TREES + 1)),
    ]
    chosen = _cheapest_good(
        problem, target, path, TREE_PRICE, _turn_weights(problem, target, target.validation)
    )
    if target.final is target.training:
        return chosen
    linear = _refit(problem, target, linear)
    return (
        linear + _boost(problem, target, linear, columns, target.final, len(chosen.trees))
        if chosen.trees
        else linear
    )


def _choose_terms(problem: Problem, target: Target) -> Formula:
    path = _forward_selection(problem.inputs[target.training], target.values[target.training])
    return _cheapest_good(problem, target, [Formula(), *path], TERM_PRICE)


def _cheapest_good(
    problem: Problem, target: Target, path: list[Formula], price: float, weights: np.ndarray | None = None
) -> Formula:
    """From formulas of growing size, the one with the least validation error once its size is charged.

    The error is the mean absolute one or, with `weights`, the root of the weighted mean square.
    """
    if len(target.validation) == 0:
        return path[0]
    inputs, wanted = problem.inputs[target.validation], target.values[target.validation]
    gaps = np.array([np.rint(formula.evaluate(inputs)) - wanted for formula in path])
    errors = np.abs(gaps).mean(axis=1) if weights is None else np.sqrt(gaps**2 @ weights)
    return path[int(np.argmin(errors * (1 + price * np.arange(len(path)))))]


def _forward_selection(inputs: np.ndarray, wanted: np.ndarray) -> Iterator[Formula]:
    """Adds, one at a time, the input that removes most of the reweighted error."""
    spread = inputs.std(axis=0)
    scaled = np.asfortranarray((inputs - inputs.mean(axis=0)) / np.where(spread > 0, spread, 1))
    squares = scaled**2
    chosen: list[int] = []
    residual = wanted
    for _ in range(min(MAX_TERMS, int(np.count_nonzero(spread)))):
        weights = _huber_weights(residual, wanted)
        basis = np.column_stack([np.ones(len(wanted)), scaled[:, chosen], residual])
        weighted = basis * weights[:, None]
        cross, gram = weighted.T @ scaled, weighted.T @ basis
        explained = np.linalg.lstsq(gram[:-1, :-1], cross[:-1])[0]
        novelty = weights @ squares - (cross[:-1] * explained).sum(axis=0)
        gain = (cross[-1] - gram[-1, :-1] @ explained) ** 2 / (novelty + _RIDGE_PENALTY * weights.sum())
        gain[chosen] = gain[spread == 0] = -1
        chosen.append(int(np.argmax(gain)))
        formula, residual = _robust_ridge(inputs[:, chosen], wanted, residual, rounds=3)
        yield formula.reading(chosen)


def _refit(problem: Problem, target: Target, formula: Formula) -> Formula:
    if target.final is target.training or not formula.weights:
        return formula
    columns, wanted = list(formula.weights), target.values[target.final]
    return _robust_ridge(problem.inputs[target.final][:, columns], wanted, wanted, rounds=10)[0].reading(
        columns
    )


def _robust_ridge(
    inputs: np.ndarray, wanted: np.ndarray, residual: np.ndarray, rounds: int
) -> tuple[Formula, np.ndarray]:
    """Ridge under Huber's loss, by reweighting: fronts and glitches would otherwise set the weights."""
    design = np.column_stack([np.ones(len(wanted)), inputs])
    penalty = np.diag([0, *(_RIDGE_PENALTY * inputs.var(axis=0))])
    for _ in range(rounds):
        weights = _huber_weights(residual, wanted)
        weighted = design.T * weights
        solution = np.linalg.solve(weighted @ design + penalty * weights.sum(), weighted @ wanted)
        residual = wanted - design @ solution
    # Rounded, so that the last bits of one BLAS or another do not reach the bundle.
    bias, *slopes = solution.astype(np.float32).tolist()
    return Formula(bias, dict(enumerate(slopes))), residual


def _huber_weights(residual: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return 1 / np.maximum(np.abs(residual), max(0.5, 0.25 * np.abs(wanted).mean()))


def _tree_columns(problem: Problem, target: Target, linear: Formula) -> list[int]:
    """Few, and shared between results: each feature costs the node cycles and RAM."""
    return [
        column
        for column, feature in enumerate(problem.features)
        if column in linear.weights
        or feature.component.startswith(target.component.channel)
        or (feature.kind, feature.span) in (("change", 1), ("lag", 0))
    ]


def _boost(
    problem: Problem, target: Target, linear: Formula, columns: list[int], rows: np.ndarray, trees: int
) -> Formula:
    inputs = problem.inputs[rows]
    residual = target.values[rows] - linear.evaluate(inputs)
    model = HistGradientBoostingRegressor(
        loss="absolute_error",
        max_iter=trees,
        max_leaf_nodes=MAX_LEAVES,
        learning_rate=0.4,
        min_samples_leaf=40,
        early_stopping=False,
        random_state=problem.seed,
    )
    weights = _turn_weights(problem, target, rows)
    if weights is not None:
        model.set_params(loss="squared_error", max_leaf_nodes=2 * MAX_LEAVES, learning_rate=0.3)
    narrow = inputs[:, columns].astype(np.float64)
    return lower_boosting(model.fit(narrow, residual, weights), narrow).reading(columns)


def _turn_weights(problem: Problem, target: Target, rows: np.ndarray) -> np.ndarray | None:
    """For a direction only. Separate medians of its sine and cosine point astray, so its trees take their
    means, with wide turns held down by these weights."""
    parts = [each.values[rows] for each in problem.targets if each.output == target.output]
    if len(parts) == 1 or len(rows) == 0:
        return None
    turn = np.hypot(*parts)
    wide = _WIDE_TURN * turn.mean() + 1
    return wide / np.maximum(turn, wide)
