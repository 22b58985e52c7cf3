"""Paths for what a grower asks beside the value: its spread, and the chances of frost and rain."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from fieldcast.forecaster.frontend.intmath import LOGIT_ONE, UNIT_VECTOR
from fieldcast.forecaster.outputs import COVERAGE, UNTAUGHT
from fieldcast.trainer.auto.paths import Branch, Path
from fieldcast.trainer.formulas import Formula, evaluate_all
from fieldcast.trainer.models.regression import booster_settings, fit_binned, growing, robust_ridge

_SPREAD_TERMS = (("age", 0), ("activity", 4), ("activity", 2))
_RAIN_INPUTS = (
    ("lag", "rain_rate", 0),
    ("deviation", "rain_rate", 2),
    ("activity", "rain_rate", 4),
    ("lag", "humidity", 0),
    ("deviation", "pressure", 4),
    ("deviation", "temperature", 2),
)
_RAIN_TREES, _RAIN_LEAVES, _FEWEST_SHOWERS = 10, 6, 20
_FROST_TERMS, _FROST_REACH = 4, 4


def misses(branches: Sequence[Branch], formulas: Sequence[Formula], rows: np.ndarray) -> np.ndarray:
    """The size of one output's errors, in its counts. A direction has two branches and formulas."""
    inputs = branches[0].mixture.problem.inputs[rows]
    wanted = [branch.target.values[rows] for branch in branches]
    forecast = [np.rint(formula.evaluate(inputs)) for formula in formulas]
    if len(branches) == 1:
        return np.abs(forecast[0] - wanted[0])
    east, north = (inputs[:, each.mixture.column("lag", each.target.component.name)] for each in branches)
    truth, guess = (
        (north + along + 1j * (east + across)) / UNIT_VECTOR for across, along in (wanted, forecast)
    )
    return 10 * np.abs(np.angle(truth * guess.conj(), deg=True))


def spread_path(branches: Sequence[Branch], values: Sequence[Formula]) -> Path:
    branch = branches[0]
    mixture, rows = branch.mixture, branch.sample()
    wanted = misses(branches, values, rows)
    formulas = [Formula(max(float(np.quantile(wanted, COVERAGE)), 0.5))]
    residual = wanted - formulas[0].bias
    for count in range(1, len(_SPREAD_TERMS) + 1):
        columns = [
            mixture.column(kind, branch.target.component.name, span) for kind, span in _SPREAD_TERMS[:count]
        ]
        formula, residual = robust_ridge(
            mixture.problem.inputs[rows[:, None], columns], wanted, residual, 12, COVERAGE
        )
        # No sign of trouble may narrow the interval.
        rising = {slot: weight for slot, weight in formula.weights.items() if weight > 0}
        formulas.append(Formula(max(formula.bias, 0.5), rising).reading(columns))
    rows, inputs, weights = branch.validation()
    excess = misses(branches, values, rows) - evaluate_all(formulas, inputs)
    return Path(formulas, np.maximum(COVERAGE * excess, (COVERAGE - 1) * excess) @ weights)


def calibrated(spread: Formula, branches: Sequence[Branch], values: Sequence[Formula]) -> Formula:
    """Scaled to hold the promised share around the values that ship. Validation alone would be one season."""
    rows = np.concatenate([branches[0].rows("training")[0][::2], branches[0].rows("validation")[0]])
    ratios = misses(branches, values, rows) / spread.evaluate(branches[0].mixture.problem.inputs[rows])
    return spread * float(np.float32(np.quantile(ratios, COVERAGE)))


def frost_path(branch: Branch, value: Formula, lowest_change: np.ndarray, zero: int) -> Path:
    """Frost is a fall past `zero`. How far it falls does not depend on the level, so the rows are moved to
    levels around that, and even a log without frost teaches it."""
    mixture = branch.mixture
    level = mixture.column("lag", "temperature")
    rows = branch.sample()
    reach = _FROST_REACH * np.abs(lowest_change[rows]).mean() + 2
    random = np.random.default_rng(mixture.problem.seed)

    def near_zero(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inputs = mixture.problem.inputs[rows].astype(np.float64)
        inputs[:, level] = zero + np.linspace(-reach, reach, len(rows))[random.permutation(len(rows))]
        return inputs, inputs[:, level] + lowest_change[rows] <= zero

    inputs, frost = near_zero(rows)
    formulas = []
    for count in sorted({min(count, len(value.weights)) for count in (0, 2, _FROST_TERMS)}):
        columns = [level, *list(value.weights)[:count]]
        spread = inputs[:, columns].std(axis=0) + 1e-9
        model = LogisticRegression(C=0.1, solver="newton-cholesky").fit(inputs[:, columns] / spread, frost)
        weights = (model.coef_[0] / spread).astype(np.float32).tolist()
        formulas.append(
            Formula(float(np.float32(model.intercept_[0])), dict(enumerate(weights))).reading(columns)
            * LOGIT_ONE
        )
    rows, _, _ = branch.validation()
    return Path(formulas, _brier(branch, formulas, *near_zero(rows)) / 0.1)


def rain_path(branch: Branch, rains: np.ndarray) -> Path:
    mixture, rows = branch.mixture, branch.sample()
    present = {feature.component for feature in mixture.problem.features}
    columns = [mixture.column(*each) for each in _RAIN_INPUTS if each[1] in present]
    wet = rains[rows]
    formulas = [Formula(float(LOGIT_ONE * logit((wet.sum() + 0.5) / (len(wet) + 1))))]
    if _FEWEST_SHOWERS <= wet.sum() <= len(wet) - _FEWEST_SHOWERS:
        settings = booster_settings(_RAIN_TREES, mixture.problem.seed) | {"max_leaf_nodes": _RAIN_LEAVES}
        model = HistGradientBoostingClassifier(l2_regularization=50, **settings)
        formulas += growing(
            fit_binned(model, mixture.problem.inputs[rows[:, None], columns], wet).reading(columns)
            * LOGIT_ONE
        )
    rows, inputs, _ = branch.validation()
    usual = rains[branch.target.validation].mean() if len(rows) else 0
    losses = _brier(branch, formulas, inputs, rains[rows]) / max(usual * (1 - usual), 0.01)
    # A constant would say the same in a downpour, so no chance stands in its place.
    return Path([Formula(UNTAUGHT), *formulas[1:]], losses)


def _brier(branch: Branch, formulas: list[Formula], inputs: np.ndarray, happened: np.ndarray) -> np.ndarray:
    """The branch's share of the Brier score."""
    squares = (expit(evaluate_all(formulas, inputs) / LOGIT_ONE) - happened) ** 2
    return squares.sum(axis=1) / max(len(branch.target.validation), 1)
