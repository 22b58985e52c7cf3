"""The paired block bootstrap: all models are scored on the same resampled stretches of time and seeds."""

import zlib
from dataclasses import dataclass
from functools import lru_cache
from math import isqrt

import numpy as np

from fieldcast.research.study.report.tidy import answers, residuals
from fieldcast.research.study.results import CellResult, TargetForecasts
from fieldcast.trainer.scores import MOSTLY_ZERO

RESAMPLES = 1000
FEWEST_BLOCKS = 5
HORIZONS_IN_A_BLOCK = 4  # the errors of forecasts less than a horizon apart overlap
# Of persistence's error. A resample without rain has no error at all, and a ratio needs some.
ERROR_FLOOR = 1e-3


@dataclass(frozen=True)
class Pooled:
    """One target at one station, over all folds and seeds, for the models that finished all of them."""

    mae: dict[str, float]
    log_ratios: dict[str, np.ndarray]  # of the error to the reference's: as measured, then in each resample
    blocks: int  # those with any error


def pool(cells: list[CellResult], target: str) -> Pooled | None:
    """The cells differ only in fold, seed and model. None if the reference makes no error."""
    runs: dict[str, dict[tuple[int, int], TargetForecasts]] = {}
    for result in cells:
        if forecasts := result.targets.get(target):
            runs.setdefault(result.cell.model, {})[result.cell.fold, result.cell.seed] = forecasts
    shared = {key: forecasts for own in runs.values() for key, forecasts in own.items()}
    models = [model for model, own in runs.items() if len(own) == len(shared)]
    folds, seeds = (sorted(set(part)) for part in zip(*shared, strict=True))
    station, horizon = cells[0].cell.station, cells[0].cell.horizon

    sums, rows = [], 0
    for fold in folds:
        present = [seed for seed in seeds if (fold, seed) in shared]
        starts = _block_starts(len(shared[fold, present[0]].truth), horizon)
        blocks = np.zeros((len(starts), len(seeds), len(models) + 2))
        for seed in present:
            first = shared[fold, seed]
            series = [*(answers(runs[model][fold, seed]) for model in models), first.persistence]
            series.append(np.zeros_like(first.truth) if target in MOSTLY_ZERO else first.persistence)
            errors = np.abs(residuals(first, np.array(series)))
            known = ~np.isnan(errors[-2])
            if known.any():
                blocks[:, seeds.index(seed)] = np.add.reduceat(np.where(known, errors, 0), starts, axis=1).T
                rows += int(known.sum())
        sums.append(blocks)
    by_block = np.concatenate(sums)
    # The harder of the two references stays, as the last column.
    by_block = np.delete(by_block, len(models) + by_block.sum(axis=(0, 1))[-2:].argmax(), axis=2)
    measured = by_block.sum(axis=(0, 1))
    if not measured[-1]:
        return None

    # Seeds replay the same weather, so they share their blocks: more seeds are not more days.
    by_seed = np.tensordot(_weights(len(by_block), f"blocks of {station}"), by_block, axes=1)
    totals = np.einsum("rs,rsm->mr", _weights(len(seeds), "seeds"), by_seed)
    floor = ERROR_FLOOR * measured[-1]
    logs = np.log(np.maximum(totals, floor))
    return Pooled(
        dict(zip(models, np.maximum(measured, floor) / rows, strict=False)),
        dict(zip(models, logs - logs[-1], strict=False)),
        int(by_block.any(axis=(1, 2)).sum()),
    )


def _block_starts(rows: int, horizon: int) -> np.ndarray:
    length = max(isqrt(rows), HORIZONS_IN_A_BLOCK * horizon, 1)
    return np.linspace(0, rows, max(rows // length, 1), endpoint=False).astype(int)


@lru_cache(maxsize=32)
def _weights(count: int, stream: str) -> np.ndarray:
    """How often each item is drawn: once in the first row, then at random in a row for each resample."""
    random = np.random.default_rng(zlib.crc32(stream.encode()))
    return np.vstack([np.ones(count), random.multinomial(count, np.full(count, 1 / count), RESAMPLES)])
