"""Fills a daily series: from the past alone for forecasts, or from both sides to describe a season."""

import warnings

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Kernel, Matern, WhiteKernel

LONGEST_GAP_DAYS = 180
COMPOSITE_DAYS, LONGEST_STEP_DAYS = 16, 31
# Kriging costs the cube of its observations, and distant ones add nothing.
_FITTED_ON, _NEIGHBOURS = 300, 30


def step_days(dates: pd.DatetimeIndex) -> int:
    """The usual days from one observation to the next. A lone one is taken as a 16-day composite."""
    steps = np.diff(_day_numbers(dates))
    return min(int(np.ceil(np.median(steps))), LONGEST_STEP_DAYS) if len(steps) else COMPOSITE_DAYS


def carried_forward(observed: pd.Series, days: pd.DatetimeIndex, delay: int, hold: int) -> pd.Series:
    """On each day, the last value that was known by then, for at most `hold` days."""
    known = observed.dropna().shift(delay, freq="D")
    return known.reindex(days, method="ffill", tolerance=pd.Timedelta(days=hold))


def interpolated(observed: pd.Series, days: pd.DatetimeIndex) -> pd.Series:
    """Looks ahead. A line bridges one lost observation, and kriging more; nothing is extrapolated."""
    known = observed.dropna()
    if len(known) < 2:
        return known.reindex(days)
    times, values, wanted = _day_numbers(known.index), known.to_numpy(), _day_numbers(days)
    filled = np.interp(wanted, times, values, left=np.nan, right=np.nan)
    kernel = None
    for before in np.flatnonzero(np.diff(times) > 2 * step_days(known.index)):
        gap = slice(
            np.searchsorted(wanted, times[before], "right"), np.searchsorted(wanted, times[before + 1])
        )
        if times[before + 1] - times[before] > LONGEST_GAP_DAYS:
            filled[gap] = np.nan
        elif len(wanted[gap]):
            kernel = kernel or _fitted_kernel(times[-_FITTED_ON:], values[-_FITTED_ON:])
            near = slice(max(before + 1 - _NEIGHBOURS, 0), before + 1 + _NEIGHBOURS)
            kriging = GaussianProcessRegressor(kernel, optimizer=None, normalize_y=True)
            estimates = kriging.fit(times[near, None], values[near]).predict(wanted[gap, None])
            filled[gap] = estimates.clip(values.min(), values.max())
    return pd.Series(filled, days)


def _fitted_kernel(times: np.ndarray, values: np.ndarray) -> Kernel:
    kernel = ConstantKernel() * Matern(30, (1, 1000), nu=1.5) + WhiteKernel(0.1, (1e-4, 10))
    # A smooth or a constant series ends at a bound, which does no harm.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return GaussianProcessRegressor(kernel, normalize_y=True).fit(times[:, None], values).kernel_


def _day_numbers(dates: pd.DatetimeIndex) -> np.ndarray:
    return dates.to_numpy().astype("datetime64[D]").astype(float)
