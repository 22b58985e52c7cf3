"""A station's log, cut for one fold: its test rows, their truth, and the tables that its models share."""

import hashlib
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend.cleaning import clean
from fieldcast.forecaster.station_log import StationLog
from fieldcast.pipeline.progress import no_bar
from fieldcast.pipeline.settings.table import Settings
from fieldcast.pipeline.trainer import Trainer
from fieldcast.research.learners.examples import Examples, Inputs
from fieldcast.research.study.cache import key_of
from fieldcast.research.study.design import FeatureTable
from fieldcast.research.study.quantities import QUANTITIES, evaluate, split
from fieldcast.research.study.results import TargetForecasts
from fieldcast.trainer.dataset import MIN_ROWS, Blocks
from fieldcast.trainer.scenarios import Scenario
from fieldcast.trainer.scores import latest_reading

_SHAPING = {"channel", "limits", "rain_day_start", "target", "feature", "split"}


@dataclass(frozen=True)
class Fold:
    """Equal to its copy in another process, where the caches below find it again."""

    key: str  # of the readings, and of the settings that shape the table
    log: StationLog = field(compare=False)
    settings: Settings = field(compare=False)
    whole_key: str = ""  # of all the settings, since a Dask worker outlives a study


def rolling_folds(log: StationLog, settings: Settings) -> list[Fold]:
    """Oldest first. A fold ends where the next one's test block starts, and is split in the same shares."""
    end = len(log.times)
    start = max(end - (settings.last or end), 0)
    folds: list[Fold] = []
    for _ in range(settings.folds):
        if folds and end - start < MIN_ROWS:
            raise InputError(
                f"The log is too short for {settings.folds} folds; it has room for {len(folds)}."
            )
        values = {name: series[start:end] for name, series in log.values.items()}
        cut = StationLog(log.times[start:end], values, log.cadence_s, log.utc_offset_s)
        readings = hashlib.sha256(b"".join(each.tobytes() for each in (cut.times, *values.values())))
        shaping = settings.model_dump(include=_SHAPING)
        key = key_of(readings.hexdigest(), list(values), log.cadence_s, log.utc_offset_s, shaping)
        folds.insert(0, Fold(key, cut, settings, key_of(settings.model_dump())))
        end = start + Blocks.of(end - start, split=settings.split_percents).test.start
    return folds


@lru_cache(8)
def prepared(fold: Fold, history: float) -> tuple[Trainer, FeatureTable]:
    settings = fold.settings
    trainer = Trainer(
        fold.log, settings, no_bar, Blocks.of(len(fold.log.times), history, settings.split_percents)
    )
    targets = settings.target or tuple(trainer.dataset.front_end.channels)
    return trainer, FeatureTable(trainer.dataset, settings.feature, targets)


@lru_cache(3)
def training_examples(
    design: FeatureTable, scenario: Scenario, seed: int, horizon: int
) -> tuple[Examples, list[str]]:
    return design.examples(scenario, seed, horizon)


@lru_cache(24)
def scored_inputs(design: FeatureTable, scenario: Scenario, seed: int) -> Inputs:
    """The test rows after a lead-in, as a replay gives them to a board."""
    return design.inputs(scenario, seed, design.dataset.blocks.replayed)[0]


def in_test_block(design: FeatureTable, replayed: np.ndarray) -> np.ndarray:
    test = design.dataset.blocks.test
    return replayed[test.start - test.stop :]


@lru_cache(24)
def latest_readings(design: FeatureTable, scenario: Scenario, seed: int) -> dict[str, np.ndarray]:
    """By channel, over the replayed rows."""
    dataset, rows = design.dataset, design.dataset.blocks.replayed
    front_end, readings = dataset.front_end, dataset.readings(scenario, seed)[rows]
    signals = clean(front_end, dataset.times[rows], readings)
    return {
        name: latest_reading(channel, signals, readings, front_end)
        for name, channel in front_end.channels.items()
    }


def targets_from(
    design: FeatureTable, now: dict[str, np.ndarray], before: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Each target, from the channels at some time and one reading before it."""
    parts = [split(channels, design.front_end) for channels in (now, before)]
    return {
        name: now[name]
        if name in now
        else evaluate(name, design.front_end, lambda part, back: parts[back][part])
        for name in design.targets
    }


def beside_truth(
    design: FeatureTable, scenario: Scenario, seed: int, horizon: int, forecasts: dict[str, np.ndarray]
) -> dict[str, TargetForecasts]:
    """`forecasts` are over the replayed rows."""
    dataset, latest = design.dataset, latest_readings(design, scenario, seed)
    truth = targets_from(
        design,
        *(
            {name: dataset.ahead(each, at) for name, each in dataset.truth.items()}
            for at in (horizon, horizon - 1)
        ),
    )
    persistence = targets_from(
        design, latest, {name: np.append(each[0], each[:-1]) for name, each in latest.items()}
    )
    results = {}
    for name in design.targets:
        channel = design.front_end.channels.get(name)
        series = (in_test_block(design, each[name]) for each in (truth, forecasts, persistence))
        results[name] = TargetForecasts(
            (channel or QUANTITIES[name]).unit, bool(channel and channel.circular), *series
        )
    return results
