"""The steps of `agro`, each as far as the inputs allow."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from fieldcast.forecaster.errors import CheckError, InputError
from fieldcast.forecaster.files.folder import check_writable
from fieldcast.pipeline.progress import StartBar
from fieldcast.pipeline.settings.table import NO_BOARD, READING, Settings, gather
from fieldcast.pipeline.sources import Data, files_of, load_log
from fieldcast.reader.records import InspectedLog
from fieldcast.research.agro import proxy
from fieldcast.research.agro.inputs import INPUTS, observe
from fieldcast.research.agro.join import Joined, join
from fieldcast.research.agro.layers import is_raster, point_of, read_dem
from fieldcast.research.agro.report import AgroReport, Findings, write_agro_report
from fieldcast.research.agro.yields import study_yield
from fieldcast.research.study.quantities import QUANTITIES
from fieldcast.research.study.results import StudyResults, failures
from fieldcast.research.study.study import run_study

_OF_THE_PROXY: tuple[str, ...] = (
    "weight",
    "penalty",
    "penalty_below",
    "penalty_above",
    "sigma",
    "correlation_days",
)
_OF_THE_PROXY += ("members", "sweep")
_SHARED_WITH_STUDY = ("data", "log", "last", "seed", "timeout", "jobs", "scheduler")


def run_agro(data: Data, settings: Settings, out: Path, bar: StartBar) -> AgroReport:
    has_log = data is not None or bool(settings.data)
    if not has_log and not settings.layer:
        raise InputError("Give a station's log, or a raster or table as in --layer dem=FILE.")
    if settings.penalty_below > settings.penalty_above:
        raise InputError("penalty_below must not exceed penalty_above.")
    check_writable(out, "report.html", "season.csv", owner="agro")
    _protect_inputs([*files_of(data, settings), *settings.layer.values()], out)
    log, station = load_log(data, settings) if has_log else (None, "the layers")
    notes = list(log.assumptions) if log else []
    if log and settings.last:
        recent = slice(-settings.last, None)
        log = replace(log, times=log.times[recent], values={k: v[recent] for k, v in log.values.items()})
    terrain = read_dem(settings) if "dem" in settings.layer else None
    found = observe(log, settings, notes)
    _refuse_without_inputs(log, settings)
    joined = join(log, found, terrain, settings, notes)
    if log and settings.layer and settings.latitude is not None and settings.longitude is not None:
        notes.append(f"Nothing checks that the log was taken at {point_of(settings)}.")

    measured = "yield" in found
    ensemble = None if measured else _ensemble(joined, settings, notes)
    windy = _has_wind(log, settings, notes)
    if measured:
        settings.refuse(_OF_THE_PROXY, "a measured yield replaces the proxy")
    yields = None
    if measured or ensemble is not None:
        yields = study_yield(joined, station, settings, out / "yield", bar, notes)
    elif not windy:
        settings.refuse(["learner"], "there are no inputs for a model of yield or wind")
    failed, wind = list(yields.failures) if yields else [], None
    try:
        wind = _study_wind(data, settings, out / "wind", bar, notes) if windy else None
    except CheckError as error:
        failed.append(str(error))
    failed += failures(wind.cells) if wind else []
    sources = {name: each.source for name, each in found.items()}
    findings = Findings(
        station, has_log, settings, sources, terrain, joined, ensemble, yields, wind, notes, failed
    )
    bar("Report", 1)
    return write_agro_report(findings, out)


def _protect_inputs(paths: list[Path], out: Path) -> None:
    written = {(out / f"{name}.csv").resolve() for name in ("joined", "season", "ensemble", "sweep")}
    for path in paths:
        if (path.parent / path.name.partition("#")[0]).resolve() in written:
            raise InputError(f"{path} would be overwritten. Choose another --out.")


def _refuse_without_inputs(log: InspectedLog | None, settings: Settings) -> None:
    sourced = {*settings.layer, *(log.values if log else ())}
    for name in ("scale", "offset", "nodata"):
        keys = [f"{name}.{key}" for key in getattr(settings, name) if key not in sourced]
        settings.refuse(keys, "no layer or column has that name")
    observed = INPUTS.keys() & (sourced | {"ndvi"} if "nir" in sourced else sourced)
    settings.refuse([f"delay.{key}" for key in INPUTS if key not in observed], "no layer or column gives it")
    if not observed:
        settings.refuse(["hold_days"], "no layer or column gives an input")
    if not any(map(is_raster, settings.layer.values())):
        settings.refuse(["latitude", "longitude"], "no layer is a raster")
    if not log:
        of_the_log = [name for name in READING if name not in ("date_order", "missing")]
        settings.refuse([*of_the_log, "last"], "there is no station's log")


def _ensemble(joined: Joined, settings: Settings, notes: list[str]) -> pd.DataFrame | None:
    table = joined.season
    if absent := [name for name in proxy.needed_inputs(settings) if not table.filter([name]).count().any()]:
        reason = (
            f"there is no {', '.join(absent)} for these days. Give each as a --layer, a "
            f"--column of the log or a number, as in --constant {absent[0]}=NUMBER"
        )
    elif (formula := proxy.proxy_yield(table, settings)).count():
        return proxy.ensemble(formula, settings, settings.seed)
    else:
        reason = "no day has all of its inputs"
    settings.refuse((*_OF_THE_PROXY, "season_days"), f"the proxy yield cannot be worked out, as {reason}")
    notes.append(f"No proxy yield: {reason}.")
    return None


def _has_wind(log: InspectedLog | None, settings: Settings, notes: list[str]) -> bool:
    if not settings.wind or not log:
        return False
    if absent := [name for name in QUANTITIES["wind_u"].sources if name not in log.values]:
        notes.append(f"No wind study: the log has no {' or '.join(absent)}.")
    return not absent


def _study_wind(
    data: Data, settings: Settings, out: Path, bar: StartBar, notes: list[str]
) -> StudyResults | None:
    """The study's preset `wind`, on the log at its own cadence."""
    study = gather(
        "study", {"preset": "wind", "model": ("persistence", *settings.learner), "board": NO_BOARD}
    )
    shared = {name: getattr(settings, name) for name in _SHARED_WITH_STUDY}
    try:
        return run_study(data, study.model_copy(update=shared), out, bar)
    except InputError as error:
        notes.append(f"No wind study. {error}")
        return None
