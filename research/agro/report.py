"""Writes the files of `agro`."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
import tomli_w

from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.pages.exports import as_csv
from fieldcast.pages.page import PAGE_FILE, Drawings, Files, page_files, write_files
from fieldcast.pages.table import Table
from fieldcast.pipeline.settings.agro import Layer
from fieldcast.pipeline.settings.table import Settings
from fieldcast.research.agro import plots, proxy, tables
from fieldcast.research.agro.gaps import step_days
from fieldcast.research.agro.join import Joined
from fieldcast.research.agro.terrain import Terrain
from fieldcast.research.agro.yields import YieldStudy
from fieldcast.research.study.cache import CELLS_FOLDER, Cache
from fieldcast.research.study.report.files import StudyReport, study_report
from fieldcast.research.study.results import CellResult, StudyResults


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


def _joined_files(joined: Joined, out: Path, notes: list[str]) -> Files:
    """The log for `train`, and the settings file that declares its columns."""
    table = joined.readings.dropna(axis="columns", how="all")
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
    notes.append(f"To train a node on the joined table: fieldcast train --config {out / 'joined.toml'}")
    settings = tomli_w.dumps({"data": "joined.csv", "log": log})
    return {"joined.csv": as_csv(table.reset_index()), "joined.toml": settings}


def write_agro_report(found: Findings, out: Path) -> AgroReport:
    """What an earlier run wrote, and this one does not, is removed."""
    joined, yields = found.joined, found.yields
    site = [tables.terrain(found.terrain)] if found.terrain else []
    sections = {
        "site": [*site, tables.inputs(joined, found.sources, found.settings)],
        "yield": [],
        "wind": [],
    }
    caveats, wind = [], None
    best: dict[str, list[CellResult]] = {}
    files = _joined_files(joined, out, found.notes) if found.has_log else {}

    def add_study(name: str, results: StudyResults) -> StudyReport:
        report, own = study_report(results, out / name)
        files.update({f"{name}/{path}": content for path, content in own.items()})
        if cells := _best_cells(results, report):
            best[name] = cells
        return report

    if len(joined.season):
        files["season.csv"] = as_csv(joined.season.reset_index())
    if found.ensemble is not None:
        files["ensemble.csv"] = as_csv(found.ensemble.reset_index())
        sections["yield"].append(tables.spread(found.ensemble, found.settings))
        caveats = [proxy.CAVEAT, proxy.formula_text(found.settings)]
    if yields and len(yields.scores):
        add_study("yield", yields.results)
        title = f"{yields.results.title}: all {yields.scores.rows.max():,} held-out rows together"
        title += f", at sigma {found.settings.sigma:g}" * (found.ensemble is not None)
        sections["yield"] += [
            tables.scores(title, yields.scores, ["model"]),
            tables.importance(yields.results.cells),
        ]
    if yields and len(yields.sweep):
        files["sweep.csv"] = as_csv(yields.sweep)
        sections["yield"].append(
            tables.scores(
                "Noise sweep: the same model, with more or less noise in the proxy",
                yields.sweep,
                ["model", "sigma"],
            )
        )
    if found.wind:
        wind = add_study("wind", found.wind)
        finished = wind.table.dropna(subset="target").sort_values("target", kind="stable")
        sections["wind"] = [tables.scores("Wind (m/s), one reading ahead", finished, ["target", "model"])]
    files |= page_files(
        Path(__file__).with_name("agro.html.j2"),
        _drawings(found, best),
        "agro-figures",
        title=f"Agro-meteorology from {found.station}",
        found=found,
        caveats=caveats,
        sections=sections,
        best=best,
        answers=tables.answers(yields.scores if yields else None, wind.ranking if wind else None),
        tables=[name for name in files if name.endswith(".csv") and "/" not in name],
    )
    write_files(out, "agro", files)
    for name, study in (("yield", yields), ("wind", found.wind)):
        if study is None:
            Cache(out / name / CELLS_FOLDER).clear()
            with suppress(OSError):
                (out / name).rmdir()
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
        out / PAGE_FILE,
    )


def _best_cells(results: StudyResults, report: StudyReport) -> list[CellResult]:
    """Of the best-ranked model besides persistence."""
    ranked = report.ranking.dropna(subset="rank").model
    best = next((model for model in ranked if model != "persistence"), None)
    return [each for each in results.cells if each.cell.model == best and not each.failure]


def _drawings(found: Findings, best: dict[str, list[CellResult]]) -> Drawings:
    drawings: Drawings = {"inputs": partial(plots.inputs, found.joined)}
    drawings |= {f"{name}-residuals": partial(plots.residual_clouds, cells) for name, cells in best.items()}
    if found.ensemble is not None:
        drawings["ensemble"] = partial(plots.ensemble, found.ensemble, found.settings.season_days)
    if found.terrain:
        wind = best["wind"][0] if "wind" in best else None
        drawings["terrain"] = partial(plots.terrain_map, found.terrain, wind)
    return drawings
