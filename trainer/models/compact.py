"""Our compact models: a few linear terms on the coming change, and small trees on what they leave."""

import numpy as np

from fieldcast.forecaster.frontend.features import Feature
from fieldcast.forecaster.frontend.front_end import FrontEnd
from fieldcast.forecaster.frontend.memory import HOUR_S, HOURS
from fieldcast.trainer.formulas import Formula, evaluate_all
from fieldcast.trainer.job import Job
from fieldcast.trainer.models.regression import boost, forward_selection, growing, refit, turn_weights
from fieldcast.trainer.problem import Problem, Target

MAX_TERMS, MAX_TREES = 6, 16
# The share of the validation error that one more term or tree must remove to earn its cycles.
TERM_PRICE, TREE_PRICE = 0.002, 0.0003
_SPANS = {"change": (1, 2, 3), "deviation": (2, 4), "activity": (2,), "age": (0,)}
# Other levels drift with the season or the site's height, and would not carry over.
_STEADY_LEVELS = ("humidity", "wind_speed", "wind_direction", "rain_rate")
_DAILY = ("temperature", "humidity", "pressure")


def features(front_end: FrontEnd, spans: dict[str, tuple[int, ...]] = _SPANS) -> tuple[Feature, ...]:
    parts = front_end.components.values()
    motion = [Feature(kind, part.name, span) for part in parts for kind in spans for span in spans[kind]]
    return (*motion, *(Feature("lag", part.name) for part in parts if part.channel in _STEADY_LEVELS))


def day_features(job: Job) -> tuple[Feature, ...]:
    """From the memory of the day, for horizons beyond an hour. It takes RAM, so only where days repeat."""
    cadence_s, features = job.dataset.front_end.cadence_s, []
    for name, horizon in job.targets:
        if name in _DAILY and cadence_s <= HOUR_S < horizon * cadence_s:
            features += [
                Feature("anomaly", name),
                Feature("above_mean", name),
                Feature("hours_change", name, HOURS),
            ]
            if hours := round(horizon * cadence_s / HOUR_S) % HOURS:
                features += [
                    Feature("usual_change", name, hours),
                    Feature("hours_change", name, HOURS - hours),
                ]
    return tuple(dict.fromkeys(features))


def fit_ridge(problem: Problem, target: Target) -> Formula:
    return _final(problem, target, _choose_terms(problem, target))


def fit_hgb(problem: Problem, target: Target) -> Formula:
    linear, rows = _choose_terms(problem, target), target.training
    columns = tree_columns(problem, target, linear)
    turns = turns_of(problem, target, rows)
    boosted = boost(
        problem.inputs[rows], target.values[rows], linear, columns, MAX_TREES, turns, problem.seed
    )
    path = [linear, *growing(boosted)]
    chosen = _cheapest_good(problem, target, path, TREE_PRICE, turns_of(problem, target, target.validation))
    return _final(problem, target, chosen)


def tree_columns(problem: Problem, target: Target, linear: Formula) -> list[int]:
    """Few, and shared between results: each feature costs the node cycles and RAM."""
    return [
        column
        for column, feature in enumerate(problem.features)
        if column in linear.weights
        or feature.component.startswith(target.component.channel)
        or (feature.kind, feature.span) in (("change", 1), ("lag", 0), ("day_sin", 1), ("day_cos", 1))
    ]


def turns_of(problem: Problem, target: Target, rows: np.ndarray) -> np.ndarray | None:
    return turn_weights([each.values[rows] for each in problem.targets if each.output == target.output])


def _choose_terms(problem: Problem, target: Target) -> Formula:
    path = forward_selection(problem.inputs[target.training], target.values[target.training], MAX_TERMS)
    return _cheapest_good(problem, target, [Formula(), *path], TERM_PRICE)


def _cheapest_good(
    problem: Problem, target: Target, path: list[Formula], price: float, weights: np.ndarray | None = None
) -> Formula:
    """From formulas of growing size, the one with the least validation error once its size is charged.

    The error is the mean absolute one or, with `weights`, the root of the weighted mean square.
    """
    if len(target.validation) == 0:
        return path[0]
    gaps = np.rint(evaluate_all(path, problem.inputs[target.validation])) - target.values[target.validation]
    errors = np.abs(gaps).mean(axis=1) if weights is None else np.sqrt(gaps**2 @ weights)
    return path[int(np.argmin(errors * (1 + price * np.arange(len(path)))))]


def _final(problem: Problem, target: Target, formula: Formula) -> Formula:
    rows = target.final
    if rows is target.training:
        return formula
    return refit(
        formula, problem.inputs[rows], target.values[rows], turns_of(problem, target, rows), problem.seed
    )
