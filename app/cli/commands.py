"""What each command prints around its Python function. Each returns the exit code."""

from json import dumps
from pathlib import Path
from shlex import quote
from typing import Any

from fieldcast import api
from fieldcast.forecaster.bundle import SUFFIX, load_bundle
from fieldcast.forecaster.errors import CheckError
from fieldcast.pages.terminal import show
from fieldcast.pipeline.progress import terminal_bars
from fieldcast.pipeline.settings.table import gather
from fieldcast.pipeline.sources import Data, files_of, load_log
from fieldcast.report import risk_tables, tables
from fieldcast.report.records import Report


def run(**arguments: Any) -> int:
    with terminal_bars() as bar:
        report = api.run(bar=bar, **arguments)
    return _show_report(report)


def hil(**arguments: Any) -> int:
    with terminal_bars() as bar:
        report = api.replay(bar=bar, **arguments)
    return _show_report(report)


def simulate(out: str, **arguments: Any) -> int:
    from fieldcast.simulation.report import summary

    with terminal_bars() as bar:
        simulation = api.simulate(out=out, bar=bar, **arguments)
    show(f"Data: {simulation.source}", *summary(simulation), *simulation.notes)
    show(f"Report: {Path(out) / 'report.html'}, beside pins.csv and serial.csv")
    if not simulation.passed:
        raise CheckError("\n".join(simulation.failures))
    return 0


def inspect(data: Data, out: str, config: str | None, json: bool, plot: bool, **given: Any) -> int:
    from fieldcast.cli import inspection

    settings = gather("inspect", given, config)
    log, source = load_log(data, settings)
    plotted = inspection.write_plot(log, Path(out)) if plot else None
    if json:
        print(dumps(log.summary.to_json() | {"assumptions": log.assumptions}, indent=1))
        return 0
    show(f"Data: {source}", *inspection.describe(log))
    show(f"Ignored columns: {', '.join(log.summary.ignored_columns) or 'none'}", *log.assumptions)
    show(f"Settings: {inspection.write_settings(log, files_of(data, settings), Path(out))}")
    if plotted:
        show(f"Plot: {plotted}")
    return 0


def train(data: Data, out: str, config: str | None, **settings: Any) -> int:
    with terminal_bars() as bar:
        bundles = api.train_each(data, gather("train", settings, config), out, bar)
    if splits := tables.splits_of(bundles):
        show(tables.splits(splits))
    show(*tables.held_out(bundles), *(tables.offered(each) for each in bundles if not each.training.test_mae))
    for search in filter(None, (bundle.training.search for bundle in bundles)):
        show(risk_tables.estimate(search))
    show(*tables.notes_of(bundles))
    paths = [f"{Path(out) / bundle.training.model}{SUFFIX}" for bundle in bundles]
    show(*(f"Bundle: {path}" for path in paths))
    show(f"Next, for a library and an example sketch: fieldcast export {quote(paths[0])}")
    return 0


def export(bundle: str, out: str, config: str | None, **given: Any) -> int:
    library = api.export(load_bundle(bundle), out=out, config=config, **given)
    if gather("export", given, config).format == "esphome":
        show(f"Component: {library / 'components'}\nExample: {library / 'example.yaml'}")
    else:
        show(f"Library: {library}\nExample: {library / 'examples/Forecast/Forecast.ino'}")
    return 0


def build(bundle: str | None, out: str, config: str | None, command: str = "build", **given: Any) -> int:
    settings = gather(command, given, config)
    firmware, fallback = api.build_within_budget(bundle, settings, Path(out), flash=command == "flash")
    if fallback:
        show(f"The bundle missed its budget, so this is a smaller model. From here on, use {fallback}")
    board = firmware.board
    if settings.app == "replay":
        show(f"The forecaster takes {firmware.flash_bytes:,} bytes of flash.")
    show(
        f"The whole image takes {firmware.image_flash_bytes:,} of the {board.title}'s {board.flash_bytes:,}."
    )
    if settings.app == "node" and bundle:
        from fieldcast.pipeline.field import battery_estimate

        show(battery_estimate(load_bundle(bundle), board, settings.sensor))
    show(f"Image: {firmware.elf}")
    return 0


def flash(**arguments: Any) -> int:
    build(command="flash", **arguments)
    show("Uploaded and verified.")
    return 0


def predict(out: str, **arguments: Any) -> int:
    table = api.predict(out=out, **arguments)
    show(*table.attrs["assumptions"])
    show(f"Forecasts from {len(table):,} readings: {Path(out) / api.FORECASTS_FILE}")
    return 0


def degrade(out: str, **arguments: Any) -> int:
    table = api.degrade(out=out, **arguments)
    show(*table.attrs["assumptions"])
    show(f"{len(table):,} readings, scenario {table.attrs['scenario']}: {Path(out) / api.READINGS_FILE}")
    return 0


def study(**arguments: Any) -> int:
    with terminal_bars() as bar:
        report = api.study(bar=bar, **arguments)
    show(*report.summary, *report.notes, f"Report: {report.html_path}\nTable: {report.csv_path}")
    if report.failures:
        raise CheckError("\n".join([*report.failures, "The same command tries only what failed again."]))
    return 0


def agro(**arguments: Any) -> int:
    with terminal_bars() as bar:
        report = api.agro(bar=bar, **arguments)
    show(*report.summary, *report.notes, f"Report: {report.html_path}")
    if report.failures:
        raise CheckError("\n".join(report.failures))
    return 0


def doctor() -> int:
    checks = api.doctor()
    rows = [
        [check.name, check.purpose, ", ".join(check.boards), check.found or f"missing. Run: {check.install}"]
        for check in checks
    ]
    show(tables.Table("Tools", ["tool", "needed to", "boards", "found"], rows, labels=4))
    show("train, export and predict need none of these.")
    return 0 if all(check.found or check.optional for check in checks) else CheckError.exit_code


def _show_report(report: Report) -> int:
    show(f"Data: {report.source}")
    show(*tables.summary(report), *risk_tables.budgets(report), tables.costs(report), *report.notes)
    if report.diff:
        show(f"\n{report.diff}")
    show(f"Report: {report.html_path}")
    if not report.passed:
        raise CheckError("\n".join(report.failures))
    return 0
