"""The work of one cell, in a worker's process: a fit, which other cells share, and its forecasts."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib import import_module

import numpy as np

from fieldcast.forecaster.bundle import Bundle
from fieldcast.research.learners.examples import Examples, Learned, Learner
from fieldcast.research.learners.importance import importance
from fieldcast.research.learners.own import OwnModel
from fieldcast.research.learners.registry import PaperModel, get_study_model
from fieldcast.research.study import folds
from fieldcast.research.study.design import FeatureTable
from fieldcast.research.study.folds import Fold
from fieldcast.research.study.meters import latency_us, metered
from fieldcast.research.study.quantities import join, parts_of
from fieldcast.research.study.results import Cell, CellResult
from fieldcast.trainer.job import Job
from fieldcast.trainer.scenarios import SCENARIOS, Scenario
from fieldcast.trainer.training import fit_bundle

Importance = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Fit:
    """All that a fitted model depends on, besides its fold."""

    model: str
    scenario: Scenario
    history: float
    seed: int
    horizon: int
    own: OwnModel | None = None


@dataclass(frozen=True, eq=False)
class Contender:
    """A fitted model of either kind: one of our forecasters, or a learner."""

    model: Bundle | Learned
    forecast: Callable[[Scenario], dict[str, np.ndarray]]  # by target, over the replayed rows
    train_s: float
    peak_memory_bytes: int
    predict_us: float
    notes: tuple[str, ...] = ()
    importance: Callable[[], Importance] = dict


def score_cell(cell: Cell, fit: Fit, scenario: Scenario, fold: Fold) -> CellResult:
    contender, design = fitted(fold, fit), folds.prepared(fold, fit.history)[1]
    return CellResult(
        cell,
        targets=folds.beside_truth(design, scenario, fit.seed, fit.horizon, contender.forecast(scenario)),
        importance=contender.importance() if cell.scenario == "clean" else {},
        train_s=contender.train_s,
        predict_us=contender.predict_us,
        peak_memory_bytes=contender.peak_memory_bytes,
        notes=contender.notes,
    )


@lru_cache(1)
def fitted(fold: Fold, fit: Fit) -> Contender:
    fitted.cache_clear()  # the model before this one may be gigabytes
    trainer, design = folds.prepared(fold, fit.history)
    if fit.own:
        return _learn(fit.own.load_learner(), design, fit)
    model = get_study_model(fit.model)
    if model.keras:
        import_module("keras")  # before the meters start
    if isinstance(model, PaperModel):
        return _learn(model.load_learner(), design, fit)
    return _train(replace(trainer.job, scenario=fit.scenario, seed=fit.seed), design, fit)


def metered_learning(learner: Learner, examples: Examples) -> tuple[Learned, float, int, tuple[str, ...]]:
    """The model, its CPU seconds, its peak memory and its notes."""
    with warnings.catch_warnings(record=True, action="always") as raised:
        learned, train_s, memory = metered(lambda: learner(examples))
    unfinished = any(each.category.__name__ == "ConvergenceWarning" for each in raised or ())
    notes = (*learned.notes, *["It stopped at its published limit of iterations."] * unfinished)
    return learned, train_s, memory, notes


def _learn(learner: Learner, design: FeatureTable, fit: Fit) -> Contender:
    examples, groups = folds.training_examples(design, fit.scenario, fit.seed, fit.horizon)
    learned, train_s, memory, notes = metered_learning(learner, examples)
    columns = {
        name: [design.parts.index(part) for part in parts_of(name, design.front_end)]
        for name in design.targets
    }

    def forecast(scenario: Scenario) -> dict[str, np.ndarray]:
        parts = learned.predict(folds.scored_inputs(design, scenario, fit.seed))
        return {name: join(list(parts.T[own])) for name, own in columns.items()}

    def by_target() -> Importance:
        rises = importance(learned, examples, groups)
        return {
            name: {group: float(rise[own].mean()) for group, rise in rises.items()}
            for name, own in columns.items()
            if rises
        }

    one_row = examples.inputs[-1:]
    return Contender(
        learned, forecast, train_s, memory, latency_us(lambda: learned.predict(one_row)), notes, by_target
    )


def _train(job: Job, design: FeatureTable, fit: Fit) -> Contender:
    """Our forecasters predict channels, and the other targets are worked out from those."""
    needs_step_before = "turbulence" in design.targets and fit.horizon > 1
    horizons = (fit.horizon - 1, fit.horizon) if needs_step_before else (fit.horizon,)
    job = replace(job, horizons=horizons, default_horizons=False)
    folds.latest_readings(design, SCENARIOS["clean"], fit.seed)  # loads the compiled cleaning, unmetered
    bundle, train_s, memory = metered(lambda: fit_bundle(job, fit.model))
    model, notes = bundle.forecaster, bundle.training.notes
    dataset = design.dataset.read_by(model)
    rows, shared = dataset.blocks.replayed_by(model), dataset.blocks.replayed
    if lacking := [name for name in design.front_end.channels if name not in model.front_end.channels]:
        notes += (f"It does not forecast {', '.join(lacking)}; the latest reading is scored in its place.",)

    def forecast(scenario: Scenario) -> dict[str, np.ndarray]:
        inputs = [channel.name for channel in design.front_end.inputs]
        columns = [inputs.index(channel.name) for channel in model.front_end.inputs]
        readings = design.dataset.readings(scenario, fit.seed)[rows][:, columns]
        answers = model.forecast(dataset.times[rows], readings).values[shared.start - shared.stop :]
        latest = folds.latest_readings(design, scenario, fit.seed)
        ahead = {horizon: dict(latest) for horizon in (0, *horizons)}
        for output, counts in zip(model.value_outputs, answers.T, strict=False):
            ahead[output.horizon][output.channel.name] = output.to_values(counts)
        return folds.targets_from(design, ahead[fit.horizon], ahead.get(fit.horizon - 1, {}))

    predict_us = latency_us(lambda: model.integer_graph.evaluate(bundle.probe[:1]))
    return Contender(bundle, forecast, train_s, memory, predict_us, notes)
