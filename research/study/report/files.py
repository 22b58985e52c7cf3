"""Turns a study's results into its files."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from fieldcast.forecaster.files.folder import write_text, writing_folder
from fieldcast.pages.page import render_page
from fieldcast.pages.table import Table
from fieldcast.research.study.report import tables
from fieldcast.research.study.report.exports import as_csv, as_latex
from fieldcast.research.study.report.figures import write_figures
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
    with writing_folder(out, "study") as draft:
        return draft_study_report(results, draft, out)


def draft_study_report(results: StudyResults, draft: Path, out: Path) -> StudyReport:
    """Writes in `draft` the files that are to move to `out`."""
    # In a fixed order, so that nothing depends on which cell finished first.
    results = replace(
        results,
        cells=sorted(results.cells, key=lambda result: result.cell),
        costs=sorted(results.costs, key=lambda cost: (cost.station, cost.horizon, cost.board, cost.model)),
    )
    table, costs = score_table(results.cells), cost_table(results)
    reference_mae = results.reference.removeprefix("the ").replace(" ", "_") + "_mae"
    labelled = table.rename(columns={"persistence_mae": reference_mae})
    write_text(draft / "results.csv", as_csv(labelled))
    write_text(draft / "costs.csv", as_csv(costs))
    ranking = rank_models(results.cells)
    write_text(draft / "ranking.csv", as_csv(ranking))
    views = horizon_views(results, table, ranking)
    write_text(draft / "ranking.tex", as_latex([tables.for_paper(view) for view in views]))

    page = render_page(
        "fieldcast.research.study.report",
        "study.html.j2",
        results.title,
        write_figures(views, draft / "study-figures"),
        results=results,
        table=table,
        costs=costs,
        views=views,
        tables=tables,
    )
    summary = [
        *(each for view in views for each in (tables.standings(view, costs), *tables.leaders(view))),
        *tables.boards(results.costs),
        *tables.failures(table, brief=True),
    ]
    write_text(draft / "report.html", page)
    failed = failures(results.cells, results.costs)
    return StudyReport(
        labelled, ranking, summary, out / "report.html", out / "results.csv", results.notes, failed
    )
