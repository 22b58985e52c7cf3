"""The whole step, raw readings to forecasts: our compact models against the published ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchmarks.bare import MEGA, measure_graph
from benchmarks.targets import Target
from fieldcast.forecaster.bundle import Bundle
from fieldcast.forecaster.frontend.cleaning import WARM_UP, clean
from fieldcast.forecaster.ir.graph import Graph
from fieldcast.hil.boards import Board, get_board
from fieldcast.pages.table import Table, figure, label
from fieldcast.pages.terminal import show_table
from fieldcast.pipeline.budget import worst_case
from fieldcast.pipeline.measurement import Measurement
from fieldcast.pipeline.progress import no_bar
from fieldcast.pipeline.replay import measure
from fieldcast.pipeline.settings.table import Settings
from fieldcast.pipeline.target import BuildTarget
from fieldcast.trainer.dataset import Dataset
from fieldcast.trainer.job import Job
from fieldcast.trainer.models import published
from fieldcast.trainer.scenarios import SCENARIOS
from fieldcast.trainer.training import fit_bundle

PUBLISHED_STEPS = 1000
_RIDGE_CHANNELS = ("temperature", "humidity", "pressure", "wind_speed", "dew_point")


def on_board(
    bundle: Bundle, backend: str, board: Board, dataset: Dataset, scenarios: Sequence[str] = ("clean",)
) -> tuple[list[Measurement], int]:
    """The replays of the test block, and the worst step of those and of the stress replay."""
    target = BuildTarget(backend, board, "auto", "fieldcast")
    with target.trial_build(bundle) as firmware:
        runs = list(measure(bundle, target, firmware, dataset, Settings(scenario=scenarios), no_bar))
        stressed = worst_case(firmware, bundle.forecaster.front_end)[-1]
    return runs, int(max(stressed, *(run.replay.step_counts.max() for run in runs)))


def published_pipeline(bundle: Bundle, dataset: Dataset) -> tuple[float, int, int]:
    """Mean cycles, flash and RAM of paper-ridge with float features, and no cleaning at all."""
    model, rows = bundle.forecaster, dataset.blocks.test
    every = published.features(model.front_end)
    (layer,) = model.float_graph.layers
    weights = np.zeros((layer.size, len(every)))
    weights[:, [every.index(feature) for feature in model.features]] = layer.weights
    graph = Graph(
        len(every), (replace(layer, weights=weights),), tuple(range(len(every), len(every) + layer.size))
    )
    signals = clean(model.front_end, dataset.times[rows], dataset.readings(SCENARIOS["clean"], 0)[rows])
    components = np.column_stack([signals.values[name] for name in model.front_end.components])[
        :PUBLISHED_STEPS
    ]
    run = measure_graph(graph, "m2cgen", "auto", components, window=WARM_UP)
    ram = run.replay.ram_bytes(run.firmware)
    return float(run.replay.step_counts[WARM_UP:].mean()), run.firmware.flash_bytes, ram


def benchmark(dataset: Dataset) -> list[Target]:
    bundles = {name: fit_bundle(Job(dataset), name) for name in ("paper-ridge", "paper-hgb", "ridge", "hgb")}
    builds = [
        ("paper-ridge", "m2cgen", MEGA),
        ("paper-ridge", "fixed", MEGA),
        ("paper-hgb", "fixed", MEGA),
        ("ridge", "fixed", MEGA),
        ("hgb", "fixed", get_board("uno")),
    ]
    measured = (on_board(bundles[model], backend, board, dataset) for model, backend, board in builds)
    runs = [(run, worst) for (run,), worst in measured]
    plain_cycles, plain_flash, plain_ram = published_pipeline(bundles["paper-ridge"], dataset)

    rows = [
        [
            "paper-ridge, float features, m2cgen",
            f"{plain_cycles:,.0f}",
            "-",
            "-",
            f"{plain_flash:,}",
            f"{plain_ram:,}",
        ]
    ]
    for run, worst in runs:
        counts = run.replay.step_counts
        figures = (counts.mean(), counts.max(), worst, run.firmware.flash_bytes, run.ram_bytes)
        rows.append([run.name, *(f"{value:,.0f}" for value in figures)])
    headers = ["", "mean cycles", "worst cycles", "worst stressed", "flash (B)", "RAM (B)"]
    show_table(Table("The whole step", headers, rows))
    (baseline, baseline_worst), _, (paper_hgb, _), (ridge, ridge_worst), (hgb, _) = runs
    rows = [["persistence", *(figure(score.persistence_mae) for score in ridge.scores)]]
    rows += [[run.name, *(figure(score.mae) for score in run.scores)] for run, _ in runs]
    show_table(
        Table("Clean MAE, from the board", ["", *(label(each.channel) for each in ridge.comparisons)], rows)
    )

    ridge_ratios = _error_ratios(ridge, baseline)
    return [
        Target("mismatches", sum(len(run.wrong_steps) for run, _ in runs), at_most=0),
        Target(
            "ridge: fewer cycles than paper-ridge by m2cgen, worst", baseline_worst / ridge_worst, at_least=25
        ),
        Target(
            "ridge: fewer cycles than the published pipeline, mean",
            plain_cycles / ridge.replay.step_counts.mean(),
            100,
        ),
        Target(
            "ridge: less flash than the smaller of those",
            min(plain_flash, baseline.firmware.flash_bytes) / ridge.firmware.flash_bytes,
            10,
        ),
        Target("ridge: RAM (B)", ridge.ram_bytes, at_most=600),
        *(
            Target(f"ridge: MAE over paper-ridge's, {name}", ratio, at_most=1.02)
            for name, ratio in ridge_ratios.items()
            if name in _RIDGE_CHANNELS
        ),
        *(
            Target(f"hgb on the Uno: MAE over paper-hgb's, {name}", ratio, at_most=1)
            for name, ratio in _error_ratios(hgb, paper_hgb).items()
        ),
    ]


def _error_ratios(ours: Measurement, theirs: Measurement) -> dict[str, float]:
    mine, other = (each.result(1)["mae"] for each in (ours, theirs))
    return {name: mine[name] / other[name] for name in mine if other[name]}
