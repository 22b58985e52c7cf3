"""The replay stage: degraded readings go to a board, and its answers are checked, timed and scored."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fieldcast.codegen.backends import get_backend
from fieldcast.forecaster.bundle import Bundle
from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.hil.build.image import Firmware
from fieldcast.hil.replay import running
from fieldcast.pipeline.budget import budget_for
from fieldcast.pipeline.extremes import score_extremes
from fieldcast.pipeline.measurement import Measurement
from fieldcast.pipeline.progress import StartBar
from fieldcast.pipeline.settings.table import Settings
from fieldcast.pipeline.target import BuildTarget
from fieldcast.trainer.dataset import Dataset
from fieldcast.trainer.risk_scores import score_chances, score_switching, tiers_over
from fieldcast.trainer.rules import score_rules
from fieldcast.trainer.scenarios import parse_scenario
from fieldcast.trainer.scores import compare


def measure(
    bundle: Bundle,
    target: BuildTarget,
    firmware: Firmware,
    dataset: Dataset,
    settings: Settings,
    bar: StartBar,
) -> Iterator[Measurement]:
    """Replays the test block once for each scenario, on the emulator unless there is a port."""
    model, rows, port = bundle.forecaster, dataset.blocks.replayed_by(bundle.forecaster), settings.port
    dataset = dataset.read_by(model)
    times = dataset.times[rows]
    with running(firmware, port) as device:
        device.require_model(bundle.model_hash(target.backend, target.layout))
        for scenario in map(parse_scenario, settings.scenario):
            degraded = dataset.readings(scenario, settings.seed)
            readings = degraded[rows]
            replay = device.replay(
                times, readings, bar(f"Replay {target.name(bundle)}, {scenario.name}", len(times))
            )
            expected = model.forecast(times, readings, in_float=get_backend(target.backend).in_float)
            wrong = model.mismatches(expected, replay.values, replay.status, replay.events)
            tiers = tiers_over(model, times, readings)
            measurement = Measurement(
                bundle,
                target.backend,
                scenario.name,
                firmware,
                replay,
                emulated=not port,
                wrong_steps=np.flatnonzero(wrong),
                budget=budget_for(target, settings, bundle),
                tiers=tiers,
                switching=score_switching(dataset, tiers, scenario, settings.seed),
                rules=score_rules(dataset, model, degraded),
            )
            yield scored(measurement, dataset, model, readings, replay.values)


def scored(
    measurement: Measurement, dataset: Dataset, model: Forecaster, readings: np.ndarray, values: np.ndarray
) -> Measurement:
    comparisons = compare(dataset, model, readings, values, dataset.blocks.test)
    return replace(
        measurement,
        comparisons=comparisons,
        chances=score_chances(dataset, model, values, comparisons),
        extremes=score_extremes(dataset, model, values, comparisons),
    )


def scored_before_refit(
    measurement: Measurement, dataset: Dataset, model: Forecaster, seed: int
) -> Measurement:
    """The board's model has seen the test block, so its own answers would flatter it."""
    dataset, rows = dataset.read_by(model), dataset.blocks.replayed_by(model)
    readings = dataset.readings(parse_scenario(measurement.scenario), seed)[rows]
    values = model.forecast(dataset.times[rows], readings).values
    return scored(replace(measurement, scored_before_refit=True), dataset, model, readings, values)
