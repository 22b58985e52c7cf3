"""`auto` on the board: against the published models retrained for each scenario, and within budgets."""

import time

import numpy as np

from benchmarks.bare import MEGA
from benchmarks.steps import on_board
from benchmarks.targets import Target
from fieldcast.forecaster.bundle import Bundle
from fieldcast.pages.table import Table
from fieldcast.pages.terminal import show_table
from fieldcast.pipeline.budget import confirmed
from fieldcast.pipeline.progress import no_bar
from fieldcast.pipeline.settings.table import Settings
from fieldcast.pipeline.target import targets_of
from fieldcast.pipeline.trainer import Trainer
from fieldcast.trainer.dataset import Dataset
from fieldcast.trainer.scenarios import SCENARIOS
from fieldcast.trainer.scores import Score, score_on_host

JUDGED = ("temperature", "humidity", "pressure", "wind_speed")
HORIZONS = ("1", "6")
FAULTS = Settings().scenario


def errors(bundle: Bundle, scores: list[Score]) -> np.ndarray:
    """Horizons by judged channels."""
    pairs = zip(bundle.forecaster.value_outputs, scores, strict=True)
    maes = [score.mae for output, score in pairs if output.channel.name in JUDGED]
    return np.array(maes).reshape(len(bundle.forecaster.horizons), -1)


def error_ratio(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return np.exp(np.log(ours / theirs).mean(axis=-1))


def searched(dataset: Dataset, **given: object) -> tuple[Bundle, float]:
    settings = Settings.model_validate(given)
    started = time.perf_counter()
    bundle = Trainer(dataset.log, settings, no_bar).train("auto").shipped
    return confirmed(bundle, targets_of(settings), settings), time.perf_counter() - started


def benchmark(dataset: Dataset) -> list[Target]:
    trainer = Trainer(dataset.log, Settings(horizon=HORIZONS), no_bar)

    def published(model: str, trained_on: str, scored_on: str) -> np.ndarray:
        bundle = trainer.fit(model, SCENARIOS[trained_on])
        return errors(bundle, score_on_host(dataset, bundle.forecaster, SCENARIOS[scored_on], 0))

    bundle, seconds = searched(dataset, horizon=HORIZONS)
    runs, _ = on_board(bundle, "fixed", MEGA, dataset, FAULTS)
    targets, rows = [Target("auto: search and confirmation (s)", seconds, at_most=180)], []
    for run in runs:
        # The better of the two for each channel, which is stricter than the better overall.
        best = np.minimum(
            *(published(model, run.scenario, run.scenario) for model in ("paper-ridge", "paper-hgb"))
        )
        ours = errors(bundle, run.scores)
        for at, horizon in enumerate(HORIZONS):
            ratio = error_ratio(ours, best)[at]
            rows.append(
                [
                    run.scenario,
                    horizon,
                    *(f"{a:.3f} / {b:.3f}" for a, b in zip(ours[at], best[at], strict=True)),
                    f"{ratio:.3f}",
                ]
            )
            targets.append(
                Target(
                    f"auto: error ratio to the retrained, {run.scenario}, horizon {horizon}", ratio, at_most=1
                )
            )
        if run.scenario in ("clean", "combined"):
            for output, score in zip(bundle.forecaster.value_outputs, run.scores, strict=True):
                if output.channel.name == "temperature":
                    targets.append(
                        Target(f"auto: coverage of {output.name}, {run.scenario}", score.coverage, 0.85, 0.95)
                    )
    show_table(
        Table(
            "MAE of auto / of the better retrained published model",
            ["scenario", "horizon", *JUDGED, "ratio"],
            rows,
            2,
        )
    )

    ours, untrained = errors(bundle, runs[-1].scores)[0], published("paper-ridge", "clean", "combined")[0]
    targets += [
        Target(
            "auto: error ratio to paper-ridge trained clean, combined (0.60 for Whately)",
            error_ratio(ours, untrained),
            at_most=0.55,
        ),
        Target("auto: the same for temperature", ours[0] / untrained[0], at_most=0.55),
    ]
    return [*targets, Target("auto: mismatches", sum(len(run.wrong_steps) for run in runs), at_most=0)]
