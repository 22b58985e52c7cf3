"""The IoT paper's ARIMA, alone and with an SVR on its residuals, and its test of stationarity."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.stattools import adfuller

from fieldcast.forecaster.errors import InputError
from fieldcast.research.learners.examples import Examples, Inputs, Learned, target_by_target
from fieldcast.research.learners.windowed import GAMMAS, tuned_svr, validation_error

ORDERS = tuple(product(range(1, 6), range(3), range(1, 6)))
RESIDUAL_GAMMAS = (1e-7, *GAMMAS)  # the paper's own choice, which all but turns the SVR off, comes first


@dataclass(frozen=True, eq=False)
class _Arima:
    """Its weights stay as fitted, and its state is updated by each reading as it arrives."""

    order: tuple[int, int, int]
    weights: np.ndarray
    centre: float
    target: int

    @classmethod
    def fit(cls, order: tuple[int, int, int], inputs: Inputs, target: int) -> "_Arima":
        series = _series(inputs, target)[0]
        centre = float(np.nanmean(series))
        with warnings.catch_warnings(action="ignore"):  # an order that fits badly loses on validation data
            return cls(order, _model(series - centre, order).fit(return_params=True), centre, target)

    def follow(self, inputs: Inputs, horizon: int) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the forecast made there, and the latest one-step errors."""
        series, ticks = _series(inputs, self.target)
        run = _model(series - self.centre, self.order).filter(self.weights, return_ssm=True)
        ahead = run.design[0, :, 0] @ np.linalg.matrix_power(run.transition[:, :, 0], horizon - 1)
        width = inputs.window(self.target).shape[1]
        errors = np.nan_to_num(run.forecasts_error[0])
        errors[: self.order[1] + 1] = 0  # nothing was known yet
        latest = sliding_window_view(np.pad(errors, (width - 1, 0)), width)
        return ahead @ run.predicted_state[:, ticks + 1] + self.centre, latest[ticks]


def _model(series: np.ndarray, order: tuple[int, int, int]) -> Any:
    return ARIMA(series, order=order, trend="n", concentrate_scale=True)


def _series(inputs: Inputs, target: int) -> tuple[np.ndarray, np.ndarray]:
    """The readings on a regular clock with NaN in the gaps, and each row's place in it."""
    assert inputs.ticks is not None, "ARIMA needs a time series"
    ticks = inputs.ticks - inputs.ticks[0]
    series = np.full(ticks[-1] + 1, np.nan)
    series[ticks] = inputs.window(target)[:, -1]
    return series, ticks


def stationarity(values: np.ndarray) -> str:
    """The augmented Dickey-Fuller test of the series, its logarithm and their differences."""
    forms = {"series": values, "difference": np.diff(values)}
    if np.nanmin(values) > 0:
        forms |= {"log": np.log(values), "log difference": np.diff(np.log(values))}
    results = []
    for name, form in forms.items():
        known = form[~np.isnan(form)]
        if np.ptp(known):
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                statistic, p_value, *_ = adfuller(known)
            results.append(f"{name} {statistic:.2f} (p={p_value:.3f})")
    return f"ADF statistic of the {', '.join(results)}" if results else "no ADF test: the series is constant"


def _search(examples: Examples, target: int) -> tuple[_Arima, _Arima, tuple[str, ...]]:
    """The best order, fitted on the training block and on both blocks."""
    training, known = examples.inputs[examples.training], examples.inputs[examples.known]
    errors = {}
    for order in ORDERS:
        with suppress(np.linalg.LinAlgError):
            model = _Arima.fit(order, training, target)
            forecasts = model.follow(known, examples.horizon)[0][len(examples.training) :]
            errors[model] = validation_error(examples, forecasts, examples.wanted[:, target])
    if not (usable := [model for model, error in errors.items() if np.isfinite(error)]):
        raise InputError(f"No ARIMA order could be fitted to {examples.targets[target]}.")
    best = min(usable, key=errors.__getitem__)
    notes = (stationarity(_series(training, target)[0]), f"the grid chose (p, d, q) = {best.order}")
    return best, _Arima.fit(best.order, known, target), notes


@target_by_target
def arima(examples: Examples, target: int) -> Learned:
    _, model, notes = _search(examples, target)
    return Learned(lambda inputs: model.follow(inputs, examples.horizon)[0], notes=notes)


@target_by_target
def arima_svr(examples: Examples, target: int) -> Learned:
    before_validation, model, notes = _search(examples, target)
    linear, errors = before_validation.follow(examples.inputs, examples.horizon)
    machine, note = tuned_svr(examples, errors, examples.wanted[:, target] - linear, RESIDUAL_GAMMAS)

    def predict(inputs: Inputs) -> np.ndarray:
        linear, errors = model.follow(inputs, examples.horizon)
        return linear + machine.predict(errors)

    return Learned(predict, notes=(*notes, note))
