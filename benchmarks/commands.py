"""python -m benchmarks.commands [DATA]: time and memory of the commands and their Python functions."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import pandas as pd

import fieldcast
from benchmarks.gateway import fill
from benchmarks.simulate import build_example
from benchmarks.targets import Target, clocks, show_targets
from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.forecaster.station_log import StationLog
from fieldcast.gateway.settings import GatewaySettings
from fieldcast.gateway.store.export import export_log
from fieldcast.gateway.store.store import Store
from fieldcast.hil.replay import replay_emulated
from fieldcast.pages.table import Table
from fieldcast.pages.terminal import show_table
from fieldcast.research.study.meters import metered
from fieldcast.trainer.dataset import Blocks, Dataset
from fieldcast.trainer.scenarios import SCENARIOS

SPAN_DAYS = {"day": 1, "week": 7, "year": 365, "decade": 3650}
MOST_GROWTH = 12  # for ten times the readings: linear, with a fifth to spare for noise
MOST_AUTO_MIB = 1536  # on ten years
_COST_UNITS = "wall s / CPU s / MiB"
_FIELDCAST = (sys.executable, "-m", "fieldcast")
_PLAIN_FIT = """
import sys, pandas
from benchmarks.plain_study import run
readings = pandas.read_csv(sys.argv[1]).rename(columns=lambda header: header.split()[0])
run(readings.drop(columns="time"), {}, ["ridge", "hgb"])
"""
# A child's peak memory starts at its parent's, so a small process has to start the command.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
try:
    code = subprocess.call(sys.argv[2:], stdout=subprocess.DEVNULL, timeout=float(sys.argv[1]) or None)
except subprocess.TimeoutExpired:
    print("[Infinity, Infinity, Infinity]")
    sys.exit()
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print([time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024])
sys.exit(code)
"""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float  # user and system, with children
    mib: float

    def __str__(self) -> str:
        if np.isinf(self.wall_s):
            return "stopped"
        return f"{self.wall_s:.2f} / {self.cpu_s:.2f} / {self.mib:,.0f}"


@dataclass(frozen=True)
class Case:
    command: str
    takes: tuple[str, ...]
    settings: dict[str, list[str]] = field(default_factory=dict)
    spans: tuple[str, ...] = ("week", "year", "decade")


CASES = {
    "inspect": Case("inspect", ("data",)),
    "train": Case("train", ("data",), {"model": ["ridge", "hgb"]}),
    "auto": Case("train", ("data",), {"model": ["auto"]}),
    "export": Case("export", ("bundle",)),
    "build": Case("build", ("bundle",)),
    "hil": Case("hil", ("bundle", "data"), {"scenario": ["clean"]}),
    "predict": Case("predict", ("bundle", "data")),
    "starter": Case("train", ("data",), {"model": ["starter"]}),
    "convert": Case("convert", ("trees", "sample")),
    "gateway": Case("gateway", ("database",)),
    "run": Case("run", ("data",), {"scenario": ["clean"]}, ("week", "year")),
    "study": Case("study", ("data",), {"scenario": ["clean"], "board": ["none"]}, ("week", "year")),
    "agro": Case("agro", ("data",), {"learner": ["agro-rf"]}, ("week", "year")),
    "simulate": Case(
        "simulate", ("elf", "data"), {"sensor": ["tmp36:A0"], "board": ["uno"]}, ("day", "week")
    ),
}


def write_span(log: StationLog, days: int, path: Path) -> int:
    """The log's first year, cut or repeated to `days`. Returns the number of readings."""
    elapsed, length_s = log.times - log.times[0], days * 86_400
    period_s = min(elapsed[-1] + log.cadence_s, SPAN_DAYS["year"] * 86_400)
    rows, starts = np.flatnonzero(elapsed < period_s), np.arange(0, length_s, period_s)
    offsets = (starts[:, None] + elapsed[rows]).ravel()
    table = pd.DataFrame(log.values).iloc[np.tile(rows, len(starts))].round(6)
    table.index = pd.to_datetime(log.times[0] + offsets, unit="s").rename("time")
    table = table[offsets < length_s]
    table.to_csv(path, header=[f"{name} ({CHANNELS[name].unit})" for name in table])
    return len(table)


def process_cost(command: Sequence[str | Path], limit_s: float = 0, **variables: str) -> Cost:
    """Its memory is the peak of its largest process. Past `limit_s` it is stopped, at an infinite cost."""
    run = subprocess.run(
        [sys.executable, "-c", _LAUNCHER, str(limit_s), *command],
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    if run.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{run.stderr}")
    return Cost(*json.loads(run.stdout))


def call_cost(work: Callable[[], object]) -> Cost:
    """Its memory is how far that of this process rose."""

    def timed() -> np.ndarray:
        started = clocks()
        work()
        return clocks() - started

    seconds, _, rise = metered(timed)
    return Cost(*seconds, rise / 2**20)


def least(costs: Sequence[Cost]) -> Cost:
    return Cost(*np.min(costs, axis=0))


def as_command(case: Case, inputs: dict[str, Path], out: Path) -> Cost:
    if case.command == "gateway":
        return process_cost(
            [*_FIELDCAST, "gateway", "--database", inputs["database"], "--export", out / "log.csv"]
        )
    flags = [f"--{name}={value}" for name, values in case.settings.items() for value in values]
    return process_cost([*_FIELDCAST, case.command, *map(inputs.get, case.takes), *flags, "--out", out])


def as_function(case: Case, inputs: dict[str, Path], out: Path) -> Cost:
    if case.command == "gateway":
        return call_cost(partial(export_log, GatewaySettings(database=inputs["database"]), out / "log.csv"))
    if case.command == "convert":
        return call_cost(lambda: fieldcast.convert(inputs["trees"], inputs["sample"]).save(out))
    name = "replay" if case.command == "hil" else case.command
    settings: dict[str, Any] = case.settings | ({} if name == "inspect" else {"out": out})
    models = [{"model": model} for model in settings.pop("model", ())]  # `train` takes one at a time
    function = partial(getattr(fieldcast, name), *map(inputs.get, case.takes), **settings)
    return call_cost(lambda: [function(**model) for model in models or [{}]])


WAYS = {"function": as_function, "command": as_command}


def inputs_in(span: Path) -> dict[str, Path]:
    files = {"data": "log.csv", "bundle": "hgb.fieldcast", "database": "node.sqlite", "elf": "../example.elf"}
    return {
        kind: span / name
        for kind, name in (files | {"trees": "../trees.txt", "sample": "sample.npy"}).items()
    }


def write_inputs(log: StationLog, span: Path, kinds: set[str]) -> None:
    """The trees and the firmware are the same for every span."""
    span.mkdir()
    inputs = inputs_in(span)
    readings = write_span(log, SPAN_DAYS[span.name], inputs["data"])
    print(f"A {span.name}: {readings:,} readings.")
    if "bundle" in kinds:
        fieldcast.train(inputs["data"], model="hgb", out=span)
    if "database" in kinds:
        with closing(Store(inputs["database"])) as store:
            fill(store, nodes=1, steps=readings)
    if "trees" in kinds:
        table = pd.read_csv(inputs["data"], index_col="time").dropna().to_numpy()
        np.save(inputs["sample"], table)
        if not inputs["trees"].exists():
            examples = lightgbm.Dataset(table[:-1], table[1:, 0])
            lightgbm.train({"verbose": -1, "num_threads": 1}, examples).save_model(inputs["trees"])
    if "elf" in kinds and not inputs["elf"].exists():
        build_example(span).rename(inputs["elf"])


def time_cases(folder: Path, names: Sequence[str], spans: Sequence[str], ways: Sequence[str]) -> list[Target]:
    def cost(name: str, way: str, span: str) -> Cost:
        return WAYS[way](CASES[name], inputs_in(folder / span), Path(tempfile.mkdtemp(dir=folder)))

    targets, rows = [], []
    for name in names:
        case, own_ways = CASES[name], [way for way in WAYS if way in ways]
        cost(name, own_ways[0], case.spans[0])  # loads the libraries and fills the caches
        for way in own_ways:
            costs = {span: cost(name, way, span) for span in spans if span in case.spans}
            rows.append([f"{name}, {way}", *(str(costs.get(span, "")) for span in spans)])
            print(*filter(None, rows[-1]), sep="; ", file=sys.stderr)
            if "data" in case.takes and {"year", "decade"} <= costs.keys():
                targets += _growth(f"{name}, {way}", costs["year"], costs["decade"])
            if (name, way) == ("auto", "command") and "decade" in costs:
                targets.append(Target("auto on ten years, MiB", costs["decade"].mib, at_most=MOST_AUTO_MIB))
    show_table(Table(_COST_UNITS, ["", *spans], rows))
    return targets


def _growth(name: str, year: Cost, decade: Cost) -> list[Target]:
    ratios = {"CPU time": decade.cpu_s / year.cpu_s, "memory": decade.mib / year.mib}
    return [Target(f"{name}: {what}, ten years over one", ratios[what], None, MOST_GROWTH) for what in ratios]


def time_help(repeats: int) -> list[Target]:
    cost = least([process_cost([*_FIELDCAST, "--help"]) for _ in range(repeats)])
    return [Target("--help (s)", cost.wall_s, at_most=0.3)]


def race_plain_fit(year: Path, repeats: int) -> list[Target]:
    plain = [sys.executable, "-c", _PLAIN_FIT, inputs_in(year)["data"]]
    turns = []
    for _ in range(repeats):
        train = as_command(CASES["train"], inputs_in(year), year / "race")
        # The script gets the better of both. On a busy machine its threads can stall for minutes.
        serial = process_cost(plain, OMP_NUM_THREADS="1")
        turns.append([train, serial, process_cost(plain, limit_s=serial.wall_s)])
    costs = [least(each) for each in zip(*turns, strict=True)]
    names = ("train", "plain script, one thread", "plain script, all threads")
    rows = [[name, str(cost)] for name, cost in zip(names, costs, strict=True)]
    show_table(Table(f"ridge and hgb: {_COST_UNITS}", ["", "year"], rows))
    ours, theirs = costs[0], least(costs[1:])
    return [
        Target("train: times faster than the plain script", theirs.wall_s / ours.wall_s, at_least=4),
        Target("train: the same in CPU time", theirs.cpu_s / ours.cpu_s, at_least=4),
    ]


def time_replay(year: Path) -> list[Target]:
    """The replay alone, without the build and the report."""
    inputs = inputs_in(year)
    log, bundle = fieldcast.inspect(inputs["data"]), fieldcast.load_bundle(inputs["bundle"])
    dataset = Dataset(log, bundle.forecaster.front_end, Blocks.of(len(log.times)))
    rows = dataset.blocks.replayed
    times, readings = dataset.times[rows], dataset.readings(SCENARIOS["clean"], 0)[rows]

    firmware = fieldcast.build(bundle, board="mega2560", out=year / "replay")
    cost = call_cost(partial(replay_emulated, firmware, times, readings))
    print(f"Replaying {len(times):,} readings took {cost.wall_s:.2f} s, and {cost.cpu_s:.2f} s of CPU time.")
    return [Target("hgb on the Mega: readings replayed a second", len(times) / cost.wall_s, at_least=1500)]


def benchmark(
    data: str | None, parts: Sequence[str], spans: Sequence[str], ways: Sequence[str], repeats: int
) -> list[Target]:
    log, names = fieldcast.inspect(data), [name for name in CASES if name in parts]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for span in SPAN_DAYS:
            cases = [
                case
                for case in map(CASES.get, names)
                if case and span in {case.spans[0], *spans} & {*case.spans}
            ]
            cases += [CASES["hil"]] * (span == "year" and "replay" in parts)
            if cases or span == "year":
                write_inputs(log, folder / span, {kind for case in cases for kind in case.takes})
        if "decade" in spans:
            print("The decade is the year, repeated.")
        return [
            *(time_help(repeats) if "help" in parts else ()),
            *(time_cases(folder, names, spans, ways) if names else ()),
            *(race_plain_fit(folder / "year", repeats) if "plain" in parts else ()),
            *(time_replay(folder / "year") if "replay" in parts else ()),
        ]


def main() -> int:
    parts = ("help", *CASES, "plain", "replay")
    parser = argparse.ArgumentParser(prog="python -m benchmarks.commands")
    parser.add_argument("data", nargs="?", help="a station's log (default: the bundled sample)")
    for flag, choices in (("--only", parts), ("--span", tuple(SPAN_DAYS)), ("--way", tuple(WAYS))):
        parser.add_argument(flag, nargs="+", choices=choices, default=choices)
    parser.add_argument("--repeats", type=int, default=3, help="of help and plain (default: %(default)s)")
    given = parser.parse_args()
    return 0 if show_targets(benchmark(given.data, given.only, given.span, given.way, given.repeats)) else 1


if __name__ == "__main__":
    sys.exit(main())
