"""Turns a study's results into its files."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from fieldcast.forecaster.files import write_text
from fieldcast.report.pages import render_page
from fieldcast.report.tables import Table
from fieldcast.studies.report import tables
from fieldcast.studies.report.exports import as_csv, as_latex
from fieldcast.studies.report.figures import write_figures
from fieldcast.studies.report.ranking import rank_models
from fieldcast.studies.report.tidy import cost_table, score_table
from fieldcast.studies.report.views import horizon_views
from fieldcast.studies.results import StudyResults


@dataclass(frozen=True, eq=False)
class StudyReport:
    table: pd.DataFrame  # a row for each cell and target
    ranking: pd.DataFrame  # a row for each condition, target and model
    summary: list[Table]  # for the terminal
    html_path: Path
    csv_path: Path


def write_study_report(results: StudyResults, out: Path) -> StudyReport:
    # In a fixed order, so that nothing depends on which cell finished first.
    results = replace(
        results,
        cells=sorted(results.cells, key=lambda result: result.cell),
        costs=sorted(results.costs, key=lambda cost: (cost.station, cost.horizon, cost.board, cost.model)),
    )
    table, costs = score_table(results.cells), cost_table(results)
    reference_mae = results.reference.removeprefix("the ").replace(" ", "_") + "_mae"
    labelled = table.rename(columns={"persistence_mae": reference_mae})
    csv_path = write_text(out / "results.csv", as_csv(labelled))
    write_text(out / "costs.csv", as_csv(costs))
    ranking = rank_models(results.cells)
    write_text(out / "ranking.csv", as_csv(ranking))
    views = horizon_views(results, table, ranking)
    write_text(out / "ranking.tex", as_latex([tables.for_paper(view) for view in views]))

    page = render_page(
        "fieldcast.studies.report",
        "study.html.j2",
        results.title,
        write_figures(views, out / "study-figures"),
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
    return StudyReport(labelled, ranking, summary, write_text(out / "report.html", page), csv_path)
