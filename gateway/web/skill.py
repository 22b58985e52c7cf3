"""Running skill: stored forecasts against the readings that followed, and against persistence."""

from dataclasses import dataclass

import numpy as np

from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.forecaster.outputs import LOW
from fieldcast.gateway.store.records import StoredForecast, StoredReading


@dataclass(frozen=True)
class Series:
    times: np.ndarray
    values: np.ndarray
    spreads: np.ndarray | None = None  # NaN where there is none
    has_gaps: bool = True  # False where the steps are uneven by design

    @property
    def step_s(self) -> float:
        return float(np.median(np.diff(self.times))) if len(self.times) > 1 else 0

    def near(self, times: np.ndarray, tolerance_s: float) -> np.ndarray:
        nearest = np.searchsorted((self.times[1:] + self.times[:-1]) / 2, times)
        return np.where(np.abs(self.times[nearest] - times) <= tolerance_s, self.values[nearest], np.nan)


@dataclass(frozen=True)
class RunningScore:
    count: int
    mae: float
    persistence_mae: float
    coverage: float | None  # the share of readings within the spread

    @property
    def skill(self) -> float | None:
        return 1 - self.mae / self.persistence_mae if self.persistence_mae else None


def is_circular(quantity: str) -> bool:
    return quantity in CHANNELS and CHANNELS[quantity].circular


def measured(readings: list[StoredReading], channel: str) -> Series:
    rows = [(reading.time, value) for reading in readings if (value := reading.possible(channel)) is not None]
    return Series(*np.array(rows, float).reshape(-1, 2).T)


def predicted(forecasts: list[StoredForecast]) -> dict[tuple[str, int], Series]:
    """By quantity and horizon, at the times that the forecasts are for."""
    groups: dict[tuple[str, int], list[tuple[int, float, float | None]]] = {}
    for forecast in forecasts:
        if (value := forecast.usable) is not None:
            row = (forecast.due, value, forecast.spread)
            groups.setdefault((forecast.quantity, forecast.horizon_s), []).append(row)
    return {key: Series(*np.array(rows, float).T) for key, rows in sorted(groups.items())}


def extremes(readings: Series, kind: str, span_s: int) -> Series:
    """The low or high of the span that ends at each reading; NaN where a tenth of it is missing."""
    if len(readings.times) < 2:
        return readings
    starts = np.searchsorted(readings.times, readings.times - span_s + readings.step_s / 2)
    ends = np.arange(1, len(starts) + 1)
    bounds = np.column_stack([starts, ends]).ravel()
    found = (np.minimum if kind == LOW else np.maximum).reduceat(np.append(readings.values, 0), bounds)[::2]
    return Series(readings.times, np.where((ends - starts) * readings.step_s >= 0.9 * span_s, found, np.nan))


def score(channel: str, horizon_s: int, readings: Series, forecasts: Series) -> RunningScore | None:
    if len(readings.times) < 2 or forecasts.spreads is None:
        return None
    tolerance = min(readings.step_s, horizon_s) / 4
    truth = readings.near(forecasts.times, tolerance)
    errors = np.abs([forecasts.values - truth, readings.near(forecasts.times - horizon_s, tolerance) - truth])
    if is_circular(channel):
        errors = np.minimum(errors, 360 - errors)
    scored = ~np.isnan(errors).any(axis=0)
    if not scored.any():
        return None
    bounded = scored & ~np.isnan(forecasts.spreads)
    within = errors[0, bounded].round(2) <= forecasts.spreads[bounded]
    mae, persistence_mae = errors[:, scored].mean(axis=1).tolist()
    return RunningScore(
        int(scored.sum()), mae, persistence_mae, float(within.mean()) if len(within) else None
    )
