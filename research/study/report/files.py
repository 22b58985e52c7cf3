"""Turns a study's results into its files."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from fieldcast.pages.exports import as_csv, as_latex
from fieldcast.pages.page import PAGE_FILE, Files, page_files, write_files
from fieldcast.pages.table import Table
from fieldcast.research.study.report import figures, tables
from fieldcast.research.study.report.ranking import rank_models
from fieldcast.research.study.report.tidy import cost_table, score_table
from fieldcast.research.study.report.views import horizon_views
from fieldcast.research.study.results import StudyResults, failures


@dataclass(frozen=True, eq=False)
class StudyReport:
    table: pd.DataFrame  # a row for each cell and target
    ranking: pd.DataFrame  # a row for each condition, target and model
    summary: list[Table]  # for the terminal
    html_path: Path
    csv_path: Path
    notes: tuple[str, ...]
    failures: list[str]  # of cells and boards; the command then exits with 1


def write_study_report(results: StudyResults, out: Path) -> StudyReport:
    report, files = study_report(results, out)
    write_files(out, "study", files)
    return report


def study_report(results: StudyResults, out: Path) -> tuple[StudyReport, Files]:
    """With the files that are to be written in `out`."""
    # In a fixed order, so that nothing depends on which cell finished first.
    results = replace(
        results,
        cells=sorted(results.cells, key=lambda result: result.cell),
        costs=sorted(results.costs, key=lambda cost: (cost.station, cost.horizon, cost.board, cost.model)),
    )
    table, costs = score_table(results.cells), cost_table(results)
    reference_mae = results.reference.removeprefix("the ").replace(" ", "_") + "_mae"
    labelled = table.rename(columns={"persistence_mae": reference_mae})
    ranking = rank_models(results.cells)
    views = horizon_views(results, table, ranking)
    drawings = figures.DRAWINGS.items()
    files = page_files(
        Path(__file__).with_name("study.html.j2"),
        {f"{kind}-h{view.horizon}": partial(draw, view) for view in views for kind, draw in drawings},
        "study-figures",
        title=results.title,
        results=results,
        table=table,
        costs=costs,
        views=views,
        tables=tables,
    )
    files |= {"results.csv": as_csv(labelled), "costs.csv": as_csv(costs), "ranking.csv": as_csv(ranking)}
    files["ranking.tex"] = as_latex([tables.for_paper(view) for view in views])
    summary = [
        *(each for view in views for each in (tables.standings(view, costs), *tables.leaders(view))),
        *tables.boards(results.costs),
        *tables.failures(table, brief=True),
    ]
    failed = failures(results.cells, results.costs)
    paths = out / PAGE_FILE, out / "results.csv"
    return StudyReport(labelled, ranking, summary, *paths, results.notes, failed), files
