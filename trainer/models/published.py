"""The models of the robustness benchmark, with its features and settings.

A study takes its features and estimators from here too, but keeps to the paper: it fits in floats, on the
rows that have every target. For a node, each result is fitted in counts on its own rows, and quantised.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fieldcast.forecaster.frontend.features import Feature
from fieldcast.forecaster.frontend.front_end import FrontEnd, components_of
from fieldcast.forecaster.ir.graph import Graph
from fieldcast.trainer.formulas import Formula, Tiered, assemble_switch
from fieldcast.trainer.importers.sums import lower_scaled_linear, lower_trees
from fieldcast.trainer.job import Progress, in_parallel
from fieldcast.trainer.problem import Problem, Target

GAPPY = 29  # of 255: the switch enters HGB above 17% missing, between the paper's 15% and 20%
_LAGS = [("lag", lag) for lag in range(6)]
_WINDOWS = [(kind, window) for window in (3, 6, 12) for kind in ("mean", "std")]


def features(front_end: FrontEnd) -> tuple[Feature, ...]:
    return tuple(
        Feature(kind, name, span) for name in front_end.components for kind, span in _LAGS + _WINDOWS
    )


def ridge_estimator() -> Any:
    return make_pipeline(StandardScaler(), Ridge(alpha=1.0))


def hgb_estimator(seed: int) -> Any:
    return HistGradientBoostingRegressor(
        max_iter=100, learning_rate=0.1, max_leaf_nodes=31, l2_regularization=0.0, random_state=seed
    )


def fit_ridge(problem: Problem, target: Target) -> Formula:
    inputs = problem.inputs[target.final].astype(np.float64)
    model = ridge_estimator().fit(inputs, target.values[target.final])
    return lower_scaled_linear(model, inputs)


def fit_hgb(problem: Problem, target: Target) -> Formula:
    inputs = problem.inputs[target.final].astype(np.float64)
    model = hgb_estimator(problem.seed)
    return lower_trees(model.fit(inputs, target.values[target.final]), inputs)


def switch_features(front_end: FrontEnd) -> tuple[Feature, ...]:
    gates = (Feature("tier", components_of(channel)[0].name) for channel in front_end.channels.values())
    return (*features(front_end), *gates)


def fit_switch(problem: Problem, progress: Progress) -> Graph:
    """What the paper proposes: Ridge while a channel's readings are good, and HGB once they are not."""
    gates = [column for column, feature in enumerate(problem.features) if feature.kind == "tier"]
    plain = replace(problem, inputs=problem.inputs[:, : gates[0]])
    pairs = in_parallel(
        lambda target: (fit_ridge(plain, target), fit_hgb(plain, target)), problem.targets, progress
    )
    parts = []
    for gate, channel in zip(
        gates, dict.fromkeys(target.component.channel for target in problem.targets), strict=True
    ):
        results = [at for at, target in enumerate(problem.targets) if target.component.channel == channel]
        fast, robust = ([pairs[at][tier] for at in results] for tier in (0, 1))
        parts.append(Tiered(gate, {(0,): fast, (1, 2, 3): robust}, results))
    return assemble_switch(parts, len(problem.features))
