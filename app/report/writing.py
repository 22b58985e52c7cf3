"""Gathers measurements into a report, and writes its files."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fieldcast.forecaster.bundle import Bundle, Split
from fieldcast.forecaster.files import write_text
from fieldcast.report import plots, risk_tables, tables
from fieldcast.report.baseline import Baseline
from fieldcast.report.junit import junit_xml
from fieldcast.report.pages import render_page
from fieldcast.report.records import Check, Measurement, Report
from fieldcast.trainer.dataset import Dataset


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
    splits = dataset.describe_splits()
    notes = list(dict.fromkeys([*dataset.log.assumptions, *tables.notes_of(bundles), *remarks]))
    if any(each.scored_before_refit for each in measurements):
        notes.append("The errors are from before that refit; the costs are the shipped model's.")
    elif any(_was_trained_on(bundle, splits[-1]) for bundle in bundles):
        notes.append("The model was trained on the time of this test block, so its errors may flatter it.")
    if strange := max(each.unfamiliar_steps for each in measurements):
        notes.append(f"Up to {strange:,} steps of a replay flagged a reading far outside the training range.")
    report = Report(source, splits, measurements, notes, completion, out)
    report = replace(report, checks=[*completion, *_checks(report)])
    if baseline:
        checks, diff = baseline.compare(report)
        report = replace(report, checks=[*report.checks, *checks], diff=diff)
    page = _page(report)
    write_text(report.json_path, json.dumps(report.to_json(), indent=1, allow_nan=False) + "\n")
    write_text(report.html_path, page)
    write_text(out / "junit.xml", junit_xml(report.checks))
    if report.diff:
        write_text(out / "diff.md", report.diff)
    return report


def _checks(report: Report) -> Iterator[Check]:
    for name, group in report.firmwares.items():
        for each in group:
            replay, wrong = f"{name}, {each.scenario}", each.wrong_steps
            mismatch = (
                f"{replay}: {len(wrong):,} of {len(each.replay.events):,} answers "
                f"differ from the reference, first at step {wrong[0]}."
                if len(wrong)
                else ""
            )
            yield Check(replay, "answers as the reference does", mismatch)
        over = next(filter(None, (each.overruns for each in group)), None)
        yield Check(name, "keeps its budget", f"{name} takes {' and '.join(over)}." if over else "")


def _was_trained_on(bundle: Bundle, test: Split) -> bool:
    training, validation, own_test = bundle.training.splits
    return not bundle.training.pooled and (
        test.first <= (own_test if bundle.training.refit else validation).last and test.last >= training.first
    )


def _page(report: Report) -> str:
    return render_page(
        "fieldcast.report",
        "page.html.j2",
        "Fieldcast report",
        plots.draw_all(report),
        report=report,
        steps=sum(len(each.replay.events) for each in report.measurements),
        costs=tables.costs(report),
        accuracy=tables.accuracy(report, retrained=True),
        extra={
            make.__name__: make(report)
            for make in (risk_tables.budgets, risk_tables.spreads, risk_tables.chances, risk_tables.switching)
        },
        splits=tables.splits(report.splits),
    )
