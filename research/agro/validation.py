"""Cross-validation of a table, blocked in time, as cells for the study's runner and report."""

import hashlib
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from fieldcast.research.learners.examples import Examples, Inputs
from fieldcast.research.learners.importance import importance
from fieldcast.research.learners.registry import PAPER_MODELS
from fieldcast.research.study.cache import key_of
from fieldcast.research.study.cells import metered_learning
from fieldcast.research.study.meters import latency_us
from fieldcast.research.study.report.tidy import score_table
from fieldcast.research.study.results import Cell, CellResult, TargetForecasts
from fieldcast.research.study.runner import Batch, Step

FOLDS = 5
REFERENCE = "the training mean"


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows in time order, without a missing value."""

    features: pd.DataFrame
    target: pd.Series


def plan_folds(sample: Sample, scenario: str, model: str, station: str, seed: int) -> list[Batch]:
    numbers = hashlib.sha256(np.column_stack([sample.features, sample.target]).tobytes()).hexdigest()
    key = partial(key_of, numbers, list(sample.features), sample.target.name)
    cells = [Cell(station, fold, seed, scenario, 0, 0, 1, "clean", 0, model) for fold in range(FOLDS)]
    return [
        Batch(sample, (Step(key(asdict(cell)), partial(score_fold, cell), CellResult(cell)),))
        for cell in cells
    ]


def score_fold(cell: Cell, sample: Sample) -> CellResult:
    name, wanted = str(sample.target.name), sample.target.to_numpy()
    inputs, rows = Inputs(sample.features.to_numpy()), np.arange(len(wanted))
    held_out = np.array_split(rows, FOLDS)[cell.fold]
    training = np.setdiff1d(rows, held_out)
    examples = Examples(inputs, wanted[:, None], (name,), training, rows[:0], cell.seed, cell.horizon)
    learner = PAPER_MODELS[cell.model].load_learner()
    learned, train_s, memory, notes = metered_learning(learner, examples)
    rises = importance(learned, replace(examples, validation=held_out), list(sample.features))
    estimates, mean = learned.predict(inputs[held_out])[:, 0], np.full(len(held_out), wanted[training].mean())
    return CellResult(
        cell,
        targets={name: TargetForecasts("", False, wanted[held_out], estimates, mean)},
        importance={name: {feature: float(rise[0]) for feature, rise in rises.items()}},
        train_s=train_s,
        predict_us=latency_us(lambda: learned.predict(inputs[:1])),
        peak_memory_bytes=memory,
        notes=notes,
    )


def pooled_scores(cells: list[CellResult]) -> pd.DataFrame:
    """A row for each scenario and model that finished every fold, over all its held-out estimates."""
    groups: dict[Cell, list[CellResult]] = {}
    for result in cells:
        groups.setdefault(replace(result.cell, fold=0), []).append(result)
    pooled = []
    for cell, folds in groups.items():
        if not any(fold.failure for fold in folds):
            (name,) = folds[0].targets
            runs = [fold.targets[name] for fold in folds]
            series = np.hstack([(run.truth, run.forecast, run.persistence) for run in runs])
            pooled.append(CellResult(cell, targets={name: TargetForecasts("", False, *series)}))
    scores = score_table(pooled).rename(columns={"persistence_mae": "training_mean_mae"})
    return scores[["scenario", "model", "target", "rows", "mae", "rmse", "r2", "training_mean_mae", "skill"]]
