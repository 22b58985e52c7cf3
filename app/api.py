"""The public functions. `settings` are those of the command of the same name; `config` names a TOML file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from fieldcast.forecaster.bundle import SUFFIX, Bundle, load_bundle
from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.files.folder import check_writable, replacing, sole_use
from fieldcast.hil.doctor import ToolCheck, check_tools
from fieldcast.pipeline.progress import StartBar, no_bar
from fieldcast.pipeline.settings.table import Settings, gather
from fieldcast.pipeline.sources import BundleSource, Data, as_bundle, load_log
from fieldcast.report.records import Report

if TYPE_CHECKING:
    from pandas import DataFrame

    from fieldcast.hil.build.image import Firmware
    from fieldcast.pipeline.converted import Converted
    from fieldcast.pipeline.settings import keywords
    from fieldcast.reader.records import InspectedLog
    from fieldcast.research.agro.report import AgroReport
    from fieldcast.research.study.report import StudyReport
    from fieldcast.simulation.record import Simulation

__all__ = ["Bundle", "Report", "load_bundle"]

# Each function imports its own stage: scikit-learn and pandas take a second to load, and few need them.
Place = str | Path
FORECASTS_FILE = "forecasts.csv"
READINGS_FILE = "readings.csv"
_REPORT_FILES = ("report.html", "report.json", "junit.xml")


def run(
    data: Data = None,
    *,
    out: Place = "out",
    config: Place | None = None,
    bar: StartBar = no_bar,
    **settings: "Unpack[keywords.RunKeywords]",
) -> Report:
    """Trains, exports, builds, replays and writes the report. See `Report.passed` for the verdict."""
    from fieldcast.bench import run_all

    with sole_use(Path(out)):
        gathered = gather("run", settings, config)
        check_writable(Path(out), *_REPORT_FILES, *_bundle_files(gathered))
        return run_all(data, gathered, Path(out), bar)


def _bundle_files(settings: Settings) -> list[str]:
    networks = [f"{model}.tflite" for model in settings.model if "lstm" in model]
    return [*(model + SUFFIX for model in settings.model), *networks]


def inspect(
    data: Data = None, *, config: Place | None = None, **settings: "Unpack[keywords.ReadKeywords]"
) -> "InspectedLog":
    """The log as read: its `times` and `values`, its `summary`, and the `assumptions` made."""
    return load_log(data, gather("inspect", settings, config))[0]


def train(
    data: Data = None,
    *,
    out: Place | None = None,
    config: Place | None = None,
    bar: StartBar = no_bar,
    **settings: "Unpack[keywords.TrainKeywords]",
) -> Bundle:
    """Trains one model. With `out`, also saves it there as MODEL.fieldcast."""
    gathered = gather("train", settings, config)
    gathered.one("model")
    return train_each(data, gathered, out, bar)[0]


def train_each(data: Data, settings: Settings, out: Place | None, bar: StartBar) -> list[Bundle]:
    from fieldcast.pipeline.trainer import train_all
    from fieldcast.trainer.models.registry import get_model

    for model in settings.model:
        get_model(model)
    if out is not None:
        check_writable(Path(out), *_bundle_files(settings))
    bundles = train_all(data, settings, bar)
    if out is not None:
        for bundle in bundles:
            bundle.save_in(Path(out))
    return bundles


def export(
    bundle: BundleSource,
    *,
    out: Place = "out/library",
    config: Place | None = None,
    **settings: "Unpack[keywords.ExportKeywords]",
) -> Path:
    """Writes the bundle in the folder `out`, as an Arduino and PlatformIO library or for ESPHome."""
    from fieldcast.codegen.esphome.package import write_component
    from fieldcast.codegen.library import write_library

    chosen = gather("export", settings, config)
    if chosen.format == "esphome":
        return write_component(as_bundle(bundle), Path(out), chosen.layout)
    return write_library(as_bundle(bundle), Path(out), chosen.one("backend"), chosen.layout, chosen.prefix)


def build(
    bundle: BundleSource | None = None,
    *,
    out: Place = "out/build",
    config: Place | None = None,
    **settings: "Unpack[keywords.BuildKeywords]",
) -> "Firmware":
    """Builds the firmware as a PlatformIO project in the folder `out`."""
    return build_within_budget(bundle, gather("build", settings, config), Path(out))[0]


def build_within_budget(
    source: BundleSource | None, settings: Settings, out: Path, *, flash: bool = False
) -> tuple["Firmware", Path | None]:
    """If a fallback has to ship, it is saved in `out` too, and that path is returned."""
    from fieldcast.hil.build.image import check_buildable
    from fieldcast.hil.build.upload import upload
    from fieldcast.pipeline.budget import confirmed
    from fieldcast.pipeline.field import build_node, build_valve, sensors_for
    from fieldcast.pipeline.target import one_target

    if flash and not settings.port:
        raise InputError("Name the board's serial port with --port, such as /dev/ttyACM0.")
    target, fallback = one_target(settings), None
    check_buildable(out)
    if settings.app == "valve":
        if source is not None:
            raise InputError("A valve holds no forecaster. Leave the bundle out.")
        firmware = build_valve(target.board, out)
    elif source is None:
        raise InputError(f"The {settings.app} firmware needs a bundle. Make one with `fieldcast train`.")
    else:
        bundle = as_bundle(source)
        if node := settings.app == "node":
            sensors_for(bundle, settings.sensor)
        shipped = confirmed(bundle, [target], settings)
        firmware = build_node(shipped, target, settings.sensor, out) if node else target.build(shipped, out)
        fallback = None if shipped is bundle else shipped.save_in(out)
    if flash and settings.port:
        upload(firmware, settings.port)
    return firmware, fallback


def flash(
    bundle: BundleSource | None = None,
    *,
    out: Place = "out/build",
    config: Place | None = None,
    **settings: "Unpack[keywords.FlashKeywords]",
) -> "Firmware":
    """Builds the firmware and uploads it to the board on `port`."""
    return build_within_budget(bundle, gather("flash", settings, config), Path(out), flash=True)[0]


def replay(
    bundle: BundleSource,
    data: Data = None,
    *,
    out: Place = "out",
    config: Place | None = None,
    bar: StartBar = no_bar,
    **settings: "Unpack[keywords.HilKeywords]",
) -> Report:
    """The command `hil`: replays the log's last 15%, or a period, on the emulator or the board on `port`."""
    from fieldcast.bench import replay_bundle

    with sole_use(Path(out)):
        check_writable(Path(out), *_REPORT_FILES)
        return replay_bundle(as_bundle(bundle), data, gather("hil", settings, config), Path(out), bar)


def simulate(
    firmware: Place,
    data: Data = None,
    *,
    out: Place | None = None,
    config: Place | None = None,
    bar: StartBar = no_bar,
    **settings: "Unpack[keywords.SimulateKeywords]",
) -> "Simulation":
    """Plays the log through emulated sensors into an ELF or a PlatformIO project. `out` gets the files."""
    from fieldcast.simulation.play import play

    chosen = gather("simulate", settings, config)
    if out is not None:
        check_writable(Path(out), "pins.csv", "serial.csv", "report.html")
    simulation = play(Path(firmware), data, chosen, bar)
    if out is not None:
        from fieldcast.simulation.report import write_simulation

        write_simulation(simulation, Path(out))
    return simulation


def predict(
    bundle: BundleSource,
    data: Data = None,
    *,
    out: Place | None = None,
    config: Place | None = None,
    **settings: "Unpack[keywords.ReadKeywords]",
) -> "DataFrame":
    """The forecasts that the node would make over the log. With `out`, also writes forecasts.csv there."""
    from fieldcast.pipeline.forecasts import forecast_table

    model = as_bundle(bundle)
    if out is not None:
        check_writable(Path(out), FORECASTS_FILE)
    log, _ = load_log(data, gather("predict", settings, config))
    table = forecast_table(model, log)
    table.attrs["assumptions"] = log.assumptions
    if out is not None:
        _write_table(table, Path(out) / FORECASTS_FILE)
    return table


def _write_table(table: "DataFrame", path: Path) -> None:
    with replacing(path) as draft:
        table.to_csv(draft, lineterminator="\n")


def degrade(
    data: Data = None,
    *,
    out: Place | None = None,
    config: Place | None = None,
    **settings: "Unpack[keywords.DegradeKeywords]",
) -> "DataFrame":
    """The log's readings with a scenario's faults. With `out`, also writes readings.csv there."""
    from fieldcast.pipeline.degraded import degraded_table
    from fieldcast.pipeline.period import period_rows

    chosen = gather("degrade", settings, config)
    log, _ = load_log(data, chosen)
    table = degraded_table(log, log.values, chosen).iloc[period_rows(log, chosen)]
    table.attrs = {"assumptions": log.assumptions, "scenario": chosen.only_scenario}
    if out is not None:
        _write_table(table, Path(out) / READINGS_FILE)
    return table


def convert(
    estimator: Any, sample: Any, *, backend: str = "fixed", tolerance: float = 0.03, trust: Sequence[str] = ()
) -> "Converted":
    """A fitted model as C, which may differ from it by `tolerance` on `sample`. Either may be a file."""
    from fieldcast.pipeline import converted
    from fieldcast.pipeline.own_model.files import load_model, load_sample

    estimator = load_model(Path(estimator), trust) if isinstance(estimator, Place) else estimator
    sample = load_sample(Path(sample)) if isinstance(sample, Place) else sample
    return converted.convert(estimator, sample, backend=backend, tolerance=tolerance)


def study(
    data: Data = None,
    *,
    out: Place = "out/study",
    estimators: Mapping[str, Any] | None = None,
    config: Place | None = None,
    bar: StartBar = no_bar,
    **settings: "Unpack[keywords.StudyKeywords]",
) -> "StudyReport":
    """Runs a grid of models and faults, or what `out` still lacks of it, and writes the report there.

    `estimators` are your own scikit-learn regressors, by name, to rank beside the models.
    """
    from fieldcast.research.study.report import write_study_report
    from fieldcast.research.study.study import run_study

    results = run_study(data, gather("study", settings, config), Path(out), bar, estimators)
    bar("Report", 1)
    return write_study_report(results, Path(out))


def agro(
    data: Data = None,
    *,
    out: Place = "out/agro",
    config: Place | None = None,
    bar: StartBar = no_bar,
    **settings: "Unpack[keywords.AgroKeywords]",
) -> "AgroReport":
    """Joins rasters to a station's log, models yield and wind as far as the inputs allow, and reports."""
    from fieldcast.research.agro.steps import run_agro

    return run_agro(data, gather("agro", settings, config), Path(out), bar)


def doctor() -> list[ToolCheck]:
    """Each outside program: what it is for, where it was found, and how to install it."""
    return check_tools()
