"""python -m benchmarks.day_ahead CORPUS [LOG ...]: the day ahead, on stations that the starter never saw.

CORPUS is the folder that tools/train_starter.py takes. Each LOG is a year of 10-minute readings.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import fieldcast
from benchmarks.station_year import CHANNELS, Answers, errors, geometric_mean, last_year, ratios
from benchmarks.targets import Target, show_targets
from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.frontend.front_end import DAY_S
from fieldcast.forecaster.frontend.memory import HOUR_S
from fieldcast.forecaster.station_log import StationLog
from fieldcast.hil.boards import BOARDS
from fieldcast.hil.replay import replay_emulated
from fieldcast.pages.table import Table
from fieldcast.pages.terminal import show_table
from fieldcast.pipeline.budget import stress
from fieldcast.pipeline.progress import no_bar
from fieldcast.pipeline.settings.table import Settings
from fieldcast.pipeline.target import BuildTarget
from fieldcast.pipeline.trainer import Trainer
from fieldcast.reader.log import read_log
from fieldcast.trainer.dataset import Blocks, Dataset
from fieldcast.trainer.starter.heads import MAIN_HOURS
from fieldcast.trainer.starter.weights import Weights, load_weights, shipped_weights
from fieldcast.trainer.training import fit_bundle

STATIONS = (
    *("br_brasilia", "br_uruguaiana", "ch_basel", "fi_kevo"),
    *("jp_tokyo", "us_el_paso", "us_new_york", "us_winnemucca"),
)
CHRONOS_CONTEXT, CHRONOS_EVERY = 1024, 97  # hours; 97 falls on every hour of the day in turn
COLD_STARTS, DAYS_ON = 24, (1, 3, 14)


def held_out_weights(corpus: Path, folder: Path) -> Weights:
    if not (folder / "bme280.npz").exists():
        script = Path(__file__).parents[1] / "tools" / "train_starter.py"
        options = ["--sensor", "bme280", "--out", folder, "--without", *STATIONS]
        subprocess.run([sys.executable, script, corpus, *options], check=True)
    return load_weights(folder / "bme280.npz")


def part_of(log: StationLog, rows: slice | np.ndarray, cadence_s: int = HOUR_S) -> StationLog:
    values = {name: column[rows] for name, column in log.values.items()}
    return StationLog(log.times[rows], values, cadence_s, log.utc_offset_s)


def warmest_weeks(log: StationLog, before: int) -> StationLog:
    air = pd.Series(log.values["temperature"][:before], pd.to_datetime(log.times[:before], unit="s"))
    end = int(air.rolling("21D", min_periods=20 * 24).mean().argmax())
    return part_of(log, slice(int(np.searchsorted(log.times, log.times[end] - 21 * DAY_S)), end + 1))


def fitted(model: str, log: StationLog, weights: Weights, blocks: Blocks | None = None) -> Forecaster:
    job = Trainer(log, Settings(channel=CHANNELS), no_bar, blocks).job
    return fit_bundle(replace(job, starter=lambda sensor: weights), model).forecaster


def accuracy(runs: dict[str, list[Answers]]) -> Iterator[Target]:
    scores, rows = {}, []
    for name, years in runs.items():
        tables = [year.table() for year in years]
        rain = [pairs for pairs in (year.chances("rain", 6) for year in years) if pairs.size]
        skill = np.mean([1 - ((said - fell) ** 2).mean() / fell.var() for said, fell in rain])
        scores[name] = (*ratios(tables), np.mean([year.low_error() for year in years]), skill)
        degrees = np.mean([errors(table)[1, 0, ::2] for table in tables], axis=0)
        held = np.array([year.coverage(hours) for year in years for hours in MAIN_HOURS[2:]])
        rows.append([name, *(f"{each:.3f}" for each in (*scores[name], *degrees))])
        yield Target(f"{name}: least coverage of a year", held[:, 0].min(), at_least=0.88)
        yield Target(f"{name}: most coverage of a year", held[:, 0].max(), at_most=0.92)
        yield Target(f"{name}: least coverage of a month", held[:, 1].min(), at_least=0.8)
    headers = ["", "temperature", "all", "low (°C)", "rain skill", "°C at 1 h", "6 h", "24 h"]
    show_table(Table("The last year of eight stations", headers, rows))
    starter, years, weeks = scores.values()
    yield Target("starter: ratio for temperature", starter[0], at_most=0.525)
    yield Target("starter: ratio for all", starter[1], at_most=0.585)
    yield Target("starter: the low (°C)", starter[2], at_most=1.55)
    yield Target("starter: rain skill", starter[3], at_least=0.22)
    yield Target("auto, earlier years: ratio for temperature", years[0], at_most=0.505)
    yield Target("auto, earlier years: ratio for all", years[1], at_most=0.565)
    worst = max(weeks[0] / starter[0], weeks[1] / starter[1])
    yield Target("auto, three warmest weeks: over the starter", worst, at_most=1.01)


def under_faults(name: str, years: list[Answers]) -> Target:
    both = (
        np.concatenate([year.table(), Answers.of(year.model, year.dataset, "combined").table()[2:]])
        for year in years
    )
    losses = np.array([each[2, 0, 2:] / each[1, 0, 2:] for each in map(errors, both)])
    worst = max(map(geometric_mean, losses.T))
    return Target(f"{name}: combined over clean, worst of 6, 12 and 24 h", worst, at_most=1.12)


def show_first_days(years: list[Answers]) -> None:
    tables: dict[int, list[np.ndarray]] = {day: [] for day in DAYS_ON}
    for year in years:
        test, parts = year.dataset.blocks.test, []
        for start in np.linspace(test.start, test.stop - 16 * 24, COLD_STARTS).astype(int):
            log = part_of(year.dataset.log, slice(start, start + 16 * 24))
            whole = Blocks(slice(0, 16 * 24), slice(0, 0), slice(0, 16 * 24))
            cold = Answers.of(year.model, Dataset(log, year.model.front_end, whole), cold=True)
            parts.append((cold.table(), (log.times - log.times[0]) // DAY_S + 1))
        for day, found in tables.items():
            found.append(np.concatenate([table[..., days == day] for table, days in parts], axis=-1))
    rows = [[str(day), *(f"{each:.3f}" for each in ratios(found))] for day, found in tables.items()]
    show_table(Table("The starter's ratio after power-on", ["day", "temperature", "all"], rows))


def show_reliability(runs: dict[str, list[Answers]], kind: str, hours: int) -> None:
    edges, columns = [0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95], []
    for years in runs.values():
        said, happened = np.hstack([year.chances(kind, hours) for year in years])
        bins = [np.digitize(said, edges) == at + 1 for at in range(len(edges))]
        columns.append(
            [
                f"{said[rows].mean():.0%} / {happened[rows].mean():.0%} ({rows.sum():,})"
                if rows.any()
                else ""
                for rows in bins
            ]
        )
    rows = [[f"{edge:.0%}", *cells] for edge, *cells in zip(edges, *columns, strict=True)]
    show_table(Table(f"{kind} within {hours} h: said / happened (forecasts)", ["from", *runs], rows))


def beside_chronos(years: list[Answers]) -> Iterator[Target]:
    from chronos import Chronos2Pipeline  # pip install chronos-forecasting

    pipeline, tables = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu"), []
    for year in years:
        hours = (year.dataset.log.times - year.dataset.log.times[0]) // HOUR_S
        series = np.full((len(CHANNELS), hours[-1] + 1), np.nan, np.float32)
        series[:, hours] = [year.dataset.truth[name] for name in CHANNELS]
        ends = hours[year.dataset.blocks.test][::CHRONOS_EVERY] + 1
        contexts = [series[:, end - CHRONOS_CONTEXT : end] for end in ends]
        quantiles, _ = pipeline.predict_quantiles(contexts, 24, quantile_levels=[0.5], batch_size=24)
        medians = np.stack([each.numpy()[:, np.array(MAIN_HOURS) - 1, 0] for each in quantiles], axis=-1)
        tables.append(np.concatenate([year.table()[..., ::CHRONOS_EVERY], medians[None]]))
    for what, ours, theirs in zip(("temperature", "all"), ratios(tables), ratios(tables, 2), strict=True):
        yield Target(f"starter: ratio for {what} on Chronos-2's hours", ours, at_most=round(theirs, 3))


def by_cadence(path: Path) -> Iterator[Target]:
    """Both are judged on the same hours."""
    log, found = read_log(path), []
    on_the_hour = log.times % HOUR_S == 0
    for each in (log, part_of(log, on_the_hour)):
        model, rows = fitted("starter", each, shipped_weights("bme280")), len(each.times)
        whole = Blocks(slice(0, rows), slice(0, 0), slice(0, rows))
        found.append(Answers.of(model, Dataset(each, model.front_end, whole)).table())
    table = np.concatenate([found[1], found[0][2:, ..., on_the_hour]])
    for what, often, hourly in zip(("temperature", "all"), ratios([table], 2), ratios([table]), strict=True):
        yield Target(f"{path.name}: ratio for {what}, beside its hourly readings'", often, at_most=hourly)
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as out:
        subprocess.run([sys.executable, "-m", "fieldcast", "train", path, "--out", out], check=True)
    yield Target(f"{path.name}: train with the defaults (s)", time.perf_counter() - started, at_most=60)


def on_boards() -> Iterator[Target]:
    bundle = fieldcast.train(model="starter", sensor="bme280", every="10min")
    model, rows, wrong = bundle.forecaster, [], 0
    readings = stress(model.front_end)
    for board in (board for board in BOARDS.values() if board.emulated):
        with BuildTarget("fixed", board, "auto", "fieldcast").trial_build(bundle) as firmware:
            replay = replay_emulated(firmware, *readings)
        wrong += model.mismatches(
            model.forecast(*readings), replay.values, replay.status, replay.events
        ).sum()
        used = firmware.flash_bytes, replay.ram_bytes(firmware), int(replay.step_counts.max())
        rows.append([board.name, *(f"{each:,}" for each in used)])
        if board.name == "uno":
            yield Target("starter: flash on the Uno (B)", used[0], at_most=16 * 1024)
            yield Target("starter: RAM on the Uno (B)", used[1], at_most=1024)
            yield Target("starter: worst step on the Uno (ms)", 1000 * used[2] / board.clock_hz, at_most=10)
    show_table(Table("The starter for a BME280", ["board", "flash (B)", "RAM (B)", "worst step"], rows))
    yield Target("starter: mismatches on all emulated boards", wrong, at_most=0)


def on_stations(corpus: Path, weights: Weights, with_chronos: bool) -> Iterator[Target]:
    runs: dict[str, list[Answers]] = {
        "starter": [],
        "auto, earlier years": [],
        "auto, three warmest weeks": [],
    }
    for name in STATIONS:
        log = read_log(corpus / f"{name}.csv.gz")
        blocks = last_year(log)
        models = (
            fitted("starter", log, weights, blocks),
            fitted("auto", log, weights, blocks),
            fitted("auto", warmest_weeks(log, blocks.test.start), weights),
        )
        for years, model in zip(runs.values(), models, strict=True):
            years.append(Answers.of(model, Dataset(log, model.front_end, blocks)))
    yield from accuracy(runs)
    runs.popitem()
    yield from (under_faults(*each) for each in runs.items())
    show_first_days(runs["starter"])
    show_reliability(runs, "frost", 12)
    show_reliability(runs, "rain", 6)
    if with_chronos:
        yield from beside_chronos(runs["starter"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.day_ahead", description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("logs", type=Path, nargs="*")
    parser.add_argument("--weights", type=Path, default=Path("out/held-out"), help="kept for the next run")
    parser.add_argument("--no-chronos", action="store_true")
    arguments = parser.parse_args()
    weights = held_out_weights(arguments.corpus, arguments.weights)
    targets = [*on_stations(arguments.corpus, weights, not arguments.no_chronos), *on_boards()]
    targets += [target for path in arguments.logs for target in by_cadence(path)]
    sys.exit(0 if show_targets(targets) else 1)
