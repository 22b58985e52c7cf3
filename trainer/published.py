"""The models of the robustness benchmark, with its features and settings."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fieldcast.forecaster.features import Feature
from fieldcast.forecaster.frontend import FrontEnd
from fieldcast.trainer.lowering import Formula, lower_boosting, lower_scaled_linear
from fieldcast.trainer.problem import Problem, Target

_LAGS = [("lag", lag) for lag in range(6)]
_WINDOWS = [(kind, window) for window in (3, 6, 12) for kind in ("mean", "std")]


def features(front_end: FrontEnd) -> tuple[Feature, ...]:
    return tuple(
        Feature(kind, name, span) for name in front_end.components for kind, span in _LAGS + _WINDOWS
    )


def fit_ridge(problem: Problem, target: Target) -> Formula:
    inputs = problem.inputs[target.final].astype(np.float64)
    model = make_pipeline(StandardScaler(), Ridge(alpha=1.0)).fit(inputs, target.values[target.final])
    return lower_scaled_linear(model, inputs)


def fit_hgb(problem: Problem, target: Target) -> Formula:
    inputs = problem.inputs[target.final].astype(np.float64)
    model = HistGradientBoostingRegressor(
        max_iter=100, learning_rate=0.1, max_leaf_nodes=31, l2_regularization=0.0, random_state=problem.seed
    )
    return lower_boosting(model.fit(inputs, target.values[target.final]), inputs)
