"""Ranks the models under each condition by their error relative to persistence's, and finds the ties."""

from typing import Any

import numpy as np
import pandas as pd

from fieldcast.research.study.report.bootstrap import FEWEST_BLOCKS, Pooled, pool
from fieldcast.research.study.report.tidy import CLEAN, scenario_order
from fieldcast.research.study.results import CellResult

ALL_TARGETS = "all targets"
INTERVAL = (0.025, 0.975)
LOSS_WEIGHT = 0.5
_DECIMALS = 9  # beyond these, sums depend on the order in which they were added
_COLUMNS = {
    "horizon": "int64",
    "scenario": "str",
    "trained_on": "str",
    "target": "str",
    "model": "str",
    "rank": "Int64",
    **dict.fromkeys(["skill", "skill_low", "skill_high"], "float64"),
    "tied_with_best": "bool",
    **dict.fromkeys(["loss_from_clean", "weighed_error"], "float64"),
    "leading": "bool",
}

Pools = dict[tuple[str, str], Pooled]  # by station and target


def rank_models(cells: list[CellResult]) -> pd.DataFrame:
    """A row for each condition, target and model, best first. A model that lacks cells has no rank."""
    conditions: dict[tuple[int, str, str], list[CellResult]] = {}
    for result in sorted(cells, key=lambda each: (each.cell.horizon, scenario_order(each.cell))):
        cell = result.cell
        conditions.setdefault((cell.horizon, cell.scenario, cell.trained_on), []).append(result)

    rows: list[dict[str, Any]] = []
    clean: dict[int, Pools] = {}
    for (horizon, scenario, trained_on), group in conditions.items():
        pools = _pools([result for result in group if not result.failure])
        if scenario == CLEAN:
            clean[horizon] = pools
        models = sorted({result.cell.model for result in group})
        condition = {"horizon": horizon, "scenario": scenario, "trained_on": trained_on}
        for target in (ALL_TARGETS, *dict.fromkeys(name for _, name in pools)):
            chosen = {key: each for key, each in pools.items() if target in (ALL_TARGETS, key[1])}
            ranked = _rank(chosen, clean.get(horizon, {}), models)
            for model in dict.fromkeys([*ranked, *models]):
                standing = ranked.get(model, {"tied_with_best": False, "leading": False})
                rows.append({**condition, "target": target, "model": model, **standing})
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def rank_over_faults(cells: list[CellResult]) -> pd.DataFrame:
    """By model, best first, over all the scenarios of these cells. They share a horizon and a training.

    Each scenario replays the same weather, so all are resampled alike: more scenarios are not more days.
    """
    pools = {
        (station, f"{target} in {scenario}"): pooled
        for scenario in dict.fromkeys(result.cell.scenario for result in cells)
        for (station, target), pooled in _pools([c for c in cells if c.cell.scenario == scenario]).items()
    }
    return pd.DataFrame.from_dict(_rank(pools, {}, sorted({c.cell.model for c in cells})), orient="index")


def _pools(cells: list[CellResult]) -> Pools:
    stations: dict[str, list[CellResult]] = {}
    for result in cells:
        stations.setdefault(result.cell.station, []).append(result)
    return {
        (station, target): pooled
        for station, own in stations.items()
        for target in dict.fromkeys(name for result in own for name in result.targets)
        if (pooled := pool(own, target))
    }


def _rank(pools: Pools, clean: Pools, models: list[str]) -> dict[str, dict[str, Any]]:
    models = [model for model in models if all(model in each.mae for each in pools.values())]
    if not pools or not models:
        return {}
    # A geometric mean, so that no unit, and no target on which persistence is nearly perfect, rules it.
    logs = np.mean([[each.log_ratios[model] for model in models] for each in pools.values()], axis=0)
    measured, resampled = logs[:, 0].round(_DECIMALS), logs[:, 1:]
    best = measured.argmin()
    if np.median([each.blocks for each in pools.values()]) >= FEWEST_BLOCKS:
        low, high = np.quantile(resampled, INTERVAL, axis=1)
        tied = np.quantile(resampled - resampled[best], INTERVAL[0], axis=1).round(_DECIMALS) <= 0
    else:
        low = high = np.full(len(models), np.nan)
        tied = np.ones(len(models), bool)
    growth = np.array([_log_growth(model, pools, clean) for model in models])
    # Without a clean run, a model has no known loss. It must not lead for that reason.
    penalty = np.zeros(len(models)) if np.isnan(growth).all() else LOSS_WEIGHT * np.maximum(growth, 0)
    weighed = (measured + penalty).round(_DECIMALS)
    # Only a tie is settled by the loss: otherwise a model could lead by having been poor on clean data.
    leading = tied & (weighed == np.fmin.reduce(weighed[tied]))
    figures = {
        "skill": 1 - np.exp(measured),
        "skill_low": 1 - np.exp(high),
        "skill_high": 1 - np.exp(low),
        "loss_from_clean": np.expm1(growth),
        "weighed_error": np.exp(weighed),
    }
    return {
        models[at]: {
            "rank": 1 + int((measured < measured[at]).sum()),
            "tied_with_best": tied[at],
            "leading": leading[at],
            **{name: round(float(values[at]), _DECIMALS) + 0.0 for name, values in figures.items()},
        }
        for at in np.argsort(measured, kind="stable")
    }


def _log_growth(model: str, pools: Pools, clean: Pools) -> float:
    """Of the model's error, from clean data to this condition."""
    logs = [
        np.log(each.mae[model] / clean[key].mae.get(model, np.nan))
        for key, each in pools.items()
        if key in clean
    ]
    return float(np.mean(logs)) if logs else np.nan
