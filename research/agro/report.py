"""Writes the files of `agro`."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import pandas as pd
import tomli_w
from matplotlib.figure import Figure

from fieldcast.forecaster.files.folder import write_text, writing_folder
from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.pages.page import render_page
from fieldcast.pages.table import Table
from fieldcast.pipeline.settings.agro import Layer
from fieldcast.pipeline.settings.table import Settings
from fieldcast.report.plots import STYLE
from fieldcast.research.agro import plots, proxy, tables
from fieldcast.research.agro.gaps import step_days
from fieldcast.research.agro.join import Joined
from fieldcast.research.agro.terrain import Terrain
from fieldcast.research.agro.yields import YieldStudy
from fieldcast.research.study.cache import Cache
from fieldcast.research.study.report.exports import as_csv
from fieldcast.research.study.report.figures import save_figure
from fieldcast.research.study.report.files import StudyReport, draft_study_report
from fieldcast.research.study.results import CellResult, StudyResults
from fieldcast.research.study.study import CELLS_FOLDER


@dataclass(frozen=True, eq=False)
class Findings:
    station: str
    has_log: bool
    settings: Settings
    sources: dict[Layer, str]
    terrain: Terrain | None
    joined: Joined
    ensemble: pd.DataFrame | None
    yields: YieldStudy | None
    wind: StudyResults | None
    notes: list[str]
    failures: list[str]


@dataclass(frozen=True, eq=False)
class AgroReport:
    """A part is None if its inputs are absent, and `notes` then names them."""

    terrain: Terrain | None
    joined: pd.DataFrame  # never looks ahead
    season: pd.DataFrame  # does
    ensemble: pd.DataFrame | None
    scores: pd.DataFrame | None  # of the yield, by model
    sweep: pd.DataFrame | None
    wind: StudyReport | None
    summary: list[Table]  # for the terminal
    notes: list[str]
    failures: list[str]
    html_path: Path


def _write_joined(joined: Joined, draft: Path, out: Path, notes: list[str]) -> None:
    """The log for `train`, and the settings file that declares its columns."""
    table = joined.readings.dropna(axis="columns", how="all")
    _write_days(table, draft / "joined.csv")
    left_out = {"ndvi_7d", *(f"{name}_held" for name in joined.fresh)}
    for name, values in joined.fresh.items():
        if (step := step_days(values.dropna().index)) > 1:
            left_out.add(name)
            notes.append(
                f"{name} is no channel in joined.toml: with about {step} days between observations, "
                "a daily forecast of it could not be scored."
            )
    # A column that never changes would cost a node memory, and tell it nothing.
    names = [
        name for name in table if name not in left_out and (name in CHANNELS or table[name].nunique() > 1)
    ]
    log = {
        "columns": {"time": "date"} | dict.fromkeys(CHANNELS, "none") | {name: name for name in names},
        "units": {name: CHANNELS[name].unit for name in names if name in CHANNELS},
    }
    write_text(draft / "joined.toml", tomli_w.dumps({"data": "joined.csv", "log": log}))
    notes.append(f"To train a node on the joined table: fieldcast train --config {out / 'joined.toml'}")


def write_agro_report(found: Findings, out: Path) -> AgroReport:
    """What an earlier run wrote, and this one does not, is removed."""
    with writing_folder(out, "agro") as draft:
        report = _draft_report(found, draft, out)
    for name, study in (("yield", found.yields), ("wind", found.wind)):
        if study is None:
            Cache(out / name / CELLS_FOLDER).clear()
            with suppress(OSError):
                (out / name).rmdir()
    return report


def _draft_report(found: Findings, draft: Path, out: Path) -> AgroReport:
    joined, yields = found.joined, found.yields
    site = [tables.terrain(found.terrain)] if found.terrain else []
    sections = {
        "site": [*site, tables.inputs(joined, found.sources, found.settings)],
        "yield": [],
        "wind": [],
    }
    caveats, best, wind = [], {}, None
    if found.has_log:
        _write_joined(joined, draft, out, found.notes)
    if len(joined.season):
        _write_days(joined.season, draft / "season.csv")
    if found.ensemble is not None:
        _write_days(found.ensemble, draft / "ensemble.csv")
        sections["yield"].append(tables.spread(found.ensemble, found.settings))
        caveats = [proxy.CAVEAT, proxy.formula_text(found.settings)]
    if yields and len(yields.scores):
        report = draft_study_report(yields.results, draft / "yield", out / "yield")
        best["yield"] = _best_cells(yields.results, report)
        title = f"{yields.results.title}: {yields.scores.rows.max():,} held-out rows"
        sections["yield"] += [
            tables.scores(title, yields.scores, ["model"]),
            tables.importance(yields.results.cells),
        ]
    if yields and len(yields.sweep):
        write_text(draft / "sweep.csv", as_csv(yields.sweep))
        sections["yield"].append(tables.scores("Noise sweep", yields.sweep, ["model", "sigma"]))
    if found.wind:
        wind = draft_study_report(found.wind, draft / "wind", out / "wind")
        best["wind"] = _best_cells(found.wind, wind)
        finished = wind.table.dropna(subset="target").sort_values("target", kind="stable")
        sections["wind"] = [tables.scores("Wind (m/s), one reading ahead", finished, ["target", "model"])]
    page = render_page(
        "fieldcast.research.agro",
        "agro.html.j2",
        f"Agro-meteorology from {found.station}",
        _write_figures(found, best, draft / "agro-figures"),
        found=found,
        caveats=caveats,
        sections=sections,
        best={name: cells[0].cell.model for name, cells in best.items() if cells},
    )
    write_text(draft / "report.html", page)
    return AgroReport(
        found.terrain,
        joined.readings,
        joined.season,
        found.ensemble,
        yields.scores if yields else None,
        yields.sweep if yields else None,
        wind,
        [table for section in sections.values() for table in section],
        [*found.notes, *caveats],
        found.failures,
        out / "report.html",
    )


def _write_days(table: pd.DataFrame, path: Path) -> None:
    write_text(path, as_csv(table.reset_index()))


def _best_cells(results: StudyResults, report: StudyReport) -> list[CellResult]:
    """Of the best-ranked model besides persistence."""
    ranked = report.ranking.dropna(subset="rank").model
    best = next((model for model in ranked if model != "persistence"), None)
    return [each for each in results.cells if each.cell.model == best and not each.failure]


def _write_figures(found: Findings, best: dict[str, list[CellResult]], folder: Path) -> dict[str, str]:
    with matplotlib.rc_context(STYLE):
        drawn: dict[str, Figure | None] = {"inputs": plots.inputs(found.joined)}
        drawn |= {f"{name}-residuals": plots.residual_clouds(cells) for name, cells in best.items() if cells}
        if found.ensemble is not None:
            drawn["ensemble"] = plots.ensemble(found.ensemble, found.settings.season_days)
        if found.terrain:
            drawn["terrain"] = plots.terrain_map(found.terrain, next(iter(best.get("wind", [])), None))
        folder.mkdir()
        return {name: save_figure(figure, folder / name) for name, figure in drawn.items() if figure}
