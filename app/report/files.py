"""Gathers measurements into a report, and writes its files."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from fieldcast.pages.page import page_files, write_files
from fieldcast.pages.table import figure, label
from fieldcast.pipeline.measurement import Measurement
from fieldcast.report import answers, plots, risk_tables, tables
from fieldcast.report.baseline import Baseline
from fieldcast.report.junit import junit_xml
from fieldcast.report.records import Check, Report, step_counts
from fieldcast.trainer.dataset import Dataset
from fieldcast.trainer.scenarios import describe_scenario
from fieldcast.trainer.scores import MOSTLY_ZERO, Comparison, Score

_CLEAR_LOSS = 0.1


def write_report(
    source: str,
    dataset: Dataset,
    measurements: list[Measurement],
    completion: list[Check],
    remarks: list[str],
    out: Path,
    baseline: Baseline | None,
) -> Report:
    bundles = list({each.model: each.bundle for each in measurements}.values())
    splits = (*tables.splits_of(bundles)[:2], dataset.describe_splits()[2])
    notes = list(dict.fromkeys([*dataset.log.assumptions, *tables.notes_of(bundles), *remarks]))
    if any(each.scored_before_refit for each in measurements):
        notes.append("The errors are from before that refit; the costs are the shipped model's.")
    if strange := max(each.unfamiliar_steps for each in measurements):
        notes.append(f"Up to {strange:,} steps of a replay flagged a reading far outside the training range.")
    report = Report(source, splits, measurements, notes, completion, out)
    losses = {each.model: _losses(each) for each in report.plainest}
    shortfalls = [text for found in losses.values() for text in found]
    verdicts = [
        Check(model, "does not clearly lose to persistence", " ".join(filter(found.__getitem__, found)))
        for model, found in losses.items()
    ]
    checks = [*completion, *_checks(report), *verdicts]
    report = replace(report, checks=checks, shortfalls=shortfalls, notes=[*notes, *shortfalls])
    if baseline:
        checks, diff = baseline.compare(report)
        report = replace(report, checks=[*report.checks, *checks], diff=diff)
    drawings = (plots.days, plots.horizons, plots.latency, plots.memory, plots.front)
    files = page_files(
        Path(__file__).with_name("page.html.j2"),
        {draw.__name__: partial(draw, report) for draw in drawings},
        title="Fieldcast report",
        report=report,
        steps=len(step_counts(measurements)),
        answers=answers,
        describe_scenario=describe_scenario,
        tables=tables,
        risks=risk_tables,
    )
    files[report.json_path.name] = json.dumps(report.to_json(), indent=1, allow_nan=False) + "\n"
    files["junit.xml"] = junit_xml(report.checks)
    write_files(out, "report", files | ({"diff.md": report.diff} if report.diff else {}))
    return report


def _checks(report: Report) -> Iterator[Check]:
    for name, group in report.firmwares.items():
        for each in group:
            replay, wrong = f"{name}, {each.scenario}", each.wrong_steps
            mismatch = f"{len(wrong):,} of {len(each.replay.events):,} answers differ from the reference"
            failure = f"{replay}: {mismatch}, first at step {wrong[0]}." if len(wrong) else ""
            yield Check(replay, "answers as the reference does", failure)
        over = next(filter(None, (each.overruns for each in group)), None)
        yield Check(name, "keeps its budget", f"{name} takes {' and '.join(over)}." if over else "")


def _is_rounding(comparison: Comparison, score: Score) -> bool:
    """Against readings in whole steps, such as whole hPa, the true value itself errs by a quarter of a step.

    Persistence does not pay that, and a network that learned on finer readings does.
    """
    steps = np.diff(np.unique(comparison.truth[~np.isnan(comparison.truth)]))
    if comparison.channel.name in MOSTLY_ZERO or not len(steps):
        return False
    return bool((score.mae or 0) - (score.persistence_mae or 0) < steps.min() / 4)


def _losses(each: Measurement) -> dict[str, bool]:
    """A sentence for each forecast that loses to persistence, and whether that fails the run.

    Under faults a model is measured, not judged; nor is a published baseline, which nobody is meant to ship.
    """
    front_end, found = each.bundle.forecaster.front_end, {}
    for comparison, score in zip(each.comparisons, each.scores, strict=True):
        if tables.loses(score.mae, score.persistence_mae):
            ahead = tables.ahead(each.bundle, comparison.horizon)
            text = (
                f"{each.model} is worse than persistence for {label(comparison.channel)} {ahead} "
                f"ahead: an MAE of {figure(score.mae)} against {figure(score.persistence_mae)} "
                f"in the scenario {each.scenario}."
            )
            found[text] = (
                each.scenario == "clean"
                and not front_end.fill_outages
                and tables.loses(score.mae, score.persistence_mae, _CLEAR_LOSS)
                and comparison.loses_beyond_chance
                and not (each.bundle.forecaster.day_ahead and _is_rounding(comparison, score))
            )
    return found
