"""The tidy tables: scores, which are the same on every run, and costs, which are not."""

from dataclasses import fields

import numpy as np
import pandas as pd

from fieldcast.forecaster.frontend.channels import Channel
from fieldcast.research.study.results import BoardCost, Cell, CellResult, StudyResults, TargetForecasts
from fieldcast.trainer.scores import MOSTLY_ZERO, Comparison, Score, signed_error

CLEAN = "clean"
CELL_COLUMNS = [field.name for field in fields(Cell)]
COUNTS = ["rows", "abstained"]
METRICS = ["mae", "rmse", "r2", "persistence_mae", "skill"]
METRIC_NAMES = {"mae": "MAE", "rmse": "RMSE", "r2": "R²"}
HOST_COSTS = ["train_s", "predict_us", "peak_memory_bytes"]
_KINDS = ("missing", "noise", "history", "combined")


def answers(target: TargetForecasts) -> np.ndarray:
    """The forecasts as they are scored: an abstention counts as persistence."""
    return np.where(np.isnan(target.forecast), target.persistence, target.forecast)


def residuals(target: TargetForecasts, forecast: np.ndarray) -> np.ndarray:
    return signed_error(np.asarray(forecast, float), target.truth, circular=target.circular)


def _score(name: str, target: TargetForecasts, horizon: int) -> Score:
    # Scoring asks a channel only whether it is rain or circular, and a study's target need not be a channel.
    channel = Channel(
        name if name in MOSTLY_ZERO else "target", target.unit, 0, 1, 1, circular=target.circular
    )
    truth, forecast, persistence = (
        np.asarray(series, float) for series in (target.truth, target.forecast, target.persistence)
    )
    unused = np.empty(0)
    return Comparison(channel, horizon, unused, truth, forecast, persistence, unused).score()


def score_table(cells: list[CellResult]) -> pd.DataFrame:
    """A row for each cell and target. A failed cell has one row, with its error and no target."""
    rows = []
    for result in cells:
        shared = {**vars(result.cell), "notes": " ".join(result.notes)}
        if error := result.failure:
            rows.append({**shared, "error": error})
            continue
        for name, target in result.targets.items():
            score = _score(name, target, result.cell.horizon)
            rows.append({**shared, "target": name, "unit": target.unit, **vars(score)})
    table = pd.DataFrame(rows, columns=[*CELL_COLUMNS, "target", "unit", *COUNTS, *METRICS, "error", "notes"])
    return table.astype(
        dict.fromkeys(COUNTS, "Int64")
        | dict.fromkeys(METRICS, "float64")
        | dict.fromkeys(["target", "unit", "error"], "str")
    )


def cost_table(results: StudyResults) -> pd.DataFrame:
    """A row for each cell on the host, then one for each build for a board."""
    rows = [
        {"measured_on": "host", **vars(result.cell), **{name: getattr(result, name) for name in HOST_COSTS}}
        for result in results.cells
    ]
    rows += [{"measured_on": "board", **vars(cost)} for cost in results.costs]
    columns = ["measured_on", *CELL_COLUMNS, *HOST_COSTS, *(field.name for field in fields(BoardCost))]
    table = pd.DataFrame(rows, columns=list(dict.fromkeys(columns)))
    whole = ["fold", "seed", "peak_memory_bytes", "flash_bytes", "ram_bytes", "mismatches"]
    whole += ["node_flash_bytes", "node_ram_bytes"]
    return table.astype(
        dict.fromkeys(whole, "Int64")
        | dict.fromkeys(["train_s", "predict_us", "step_mean", "node_step_mean"], "float64")
    )


def scenario_order(cell: Cell) -> tuple[bool, int, str, float, float, float, str]:
    """Clean first, then each kind of fault from mild to harsh."""
    kind = cell.scenario.partition(":")[0]
    place = _KINDS.index(kind) if kind in _KINDS else len(_KINDS)
    return cell.scenario != CLEAN, place, kind, cell.missing, cell.noise, -cell.history, cell.scenario


def normalised(values: pd.DataFrame) -> pd.DataFrame:
    """Each column from its least (0) to its greatest (1). A column of equal values is 0.5."""
    span = values.max() - values.min()
    scaled = (values - values.min()) / span.where(span > 0)
    return scaled.fillna(0.5).where(values.notna())
