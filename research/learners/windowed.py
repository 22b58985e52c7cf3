"""Models of a target's own latest values: persistence, and the IoT paper's SVR and forest."""

from itertools import product
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from fieldcast.forecaster.errors import InputError
from fieldcast.research.learners.examples import Examples, Learned, Portable, target_by_target

PENALTIES = (1, 10, 100, 1000)
GAMMAS = (0.001, 0.01, 0.05, 0.1)


def persistence(examples: Examples) -> Learned:
    """It always abstains, and an abstention scores as the latest reading."""
    return Learned(lambda inputs: np.full((len(inputs.table), len(examples.targets)), np.nan))


def validation_error(examples: Examples, forecasts: np.ndarray, wanted: np.ndarray) -> float:
    """`forecasts` are for the validation rows, and `wanted` for all."""
    if not len(examples.validation):
        raise InputError("The validation block has no complete example to choose the model's settings on.")
    return float(np.abs(forecasts - wanted[examples.validation]).mean())


def tuned_svr(
    examples: Examples, windows: np.ndarray, wanted: np.ndarray, gammas: tuple[float, ...] = GAMMAS
) -> tuple[Any, str]:
    """The RBF machine that does best on validation data, fitted on both blocks; and a note of the choice."""

    def fit(choice: tuple[float, float], rows: np.ndarray) -> Any:
        machine = SVR(C=choice[0], gamma=choice[1])
        return make_pipeline(StandardScaler(), machine).fit(windows[rows], wanted[rows])

    def error(choice: tuple[float, float]) -> float:
        forecasts = fit(choice, examples.training).predict(windows[examples.validation])
        return validation_error(examples, forecasts, wanted)

    best = min(product(PENALTIES, gammas), key=error)
    return fit(best, examples.known), f"the grid chose C={best[0]:g} and gamma={best[1]:g}"


def forest_estimator(seed: int) -> RandomForestRegressor:
    return RandomForestRegressor(500, max_depth=10, random_state=seed)


@target_by_target
def svr(examples: Examples, target: int) -> Learned:
    windows = examples.inputs.window(target)
    machine, note = tuned_svr(examples, windows, examples.wanted[:, target])
    return Learned(
        lambda inputs: machine.predict(inputs.window(target)),
        lambda: Portable(machine, windows[examples.known], "m2cgen"),
        (note,),
    )


@target_by_target
def forest(examples: Examples, target: int) -> Learned:
    windows = examples.inputs.window(target)[examples.known]
    trees = forest_estimator(examples.seed).fit(windows, examples.wanted[examples.known, target])
    return Learned(lambda inputs: trees.predict(inputs.window(target)), lambda: Portable(trees, windows))
