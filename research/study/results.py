"""What a study's grid produced: the runner writes these, and the ranking and the report read them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

_LARGEST_FORECAST = 1e30


@dataclass(frozen=True, order=True)
class Cell:
    """One model, fitted and scored under one condition."""

    station: str
    fold: int
    seed: int
    scenario: str  # as written, such as missing:0.2
    missing: float
    noise: float
    history: float  # the share of the training block used
    trained_on: str  # "clean", or the scenario itself
    horizon: int
    model: str


@dataclass(frozen=True, eq=False)
class TargetForecasts:
    """Over the test rows, in time order and in the target's unit. Cells that differ only in their model or
    training have the same rows. Truth is NaN where it is unknown; a forecast is NaN for an abstention."""

    unit: str
    circular: bool  # in degrees
    truth: np.ndarray
    forecast: np.ndarray
    persistence: np.ndarray


@dataclass(frozen=True, eq=False)
class CellResult:
    cell: Cell
    error: str | None = None  # why it failed or timed out; it then has no forecasts
    targets: dict[str, TargetForecasts] = field(default_factory=dict)
    importance: dict[str, dict[str, float]] = field(default_factory=dict)  # by target, then by feature
    train_s: float | None = None
    predict_us: float | None = None  # the host's latency for one forecast
    peak_memory_bytes: int | None = None
    notes: tuple[str, ...] = ()  # such as a grid search's choice, or a cap on the training rows

    @property
    def failure(self) -> str | None:
        if self.error is not None:
            return self.error or "It failed without a message."
        for name, target in self.targets.items():
            if (np.abs(target.forecast) > _LARGEST_FORECAST).any():
                return f"The forecasts of {name} diverged."
        return None if self.targets else "It made no forecasts."


@dataclass(frozen=True)
class BoardCost:
    """As fitted on a station's clean data. Only the `node_` figures include cleaning and features."""

    station: str
    horizon: int
    model: str
    board: str
    backend: str
    fits: bool
    flash_bytes: int | None = None  # also where it does not fit
    ram_bytes: int | None = None
    step_mean: float | None = None
    step_unit: str = ""
    mismatches: int | None = None
    note: str = ""  # why it was not measured
    node_flash_bytes: int | None = None  # also where it does not fit
    node_ram_bytes: int | None = None
    node_step_mean: float | None = None
    error: str | None = None  # why the measurement failed or timed out

    @property
    def failure(self) -> str | None:
        return f"{self.mismatches:,} answer(s) differ from the reference." if self.mismatches else self.error


@dataclass(frozen=True, eq=False)
class StudyResults:
    title: str
    cells: list[CellResult]
    costs: list[BoardCost] = field(default_factory=list)
    notes: tuple[str, ...] = ()  # for the top of the report
    reference: str = "persistence"  # what each target's `persistence` series holds


def failures(cells: Sequence[CellResult], costs: Sequence[BoardCost] = ()) -> list[str]:
    """A line for each model and reason."""
    lines = [f"{each.cell.model} on {each.cell.station}: {each.failure}" for each in cells if each.failure]
    lines += [f"{each.model} on {each.board}: {each.failure}" for each in costs if each.failure]
    return list(dict.fromkeys(lines))
