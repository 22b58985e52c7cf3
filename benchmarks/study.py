"""python -m benchmarks.study [DATA] [--last N]: the twelve models in a study, against a plain script."""

import argparse
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import plain_study
from benchmarks.targets import Target, clocks, show_targets
from fieldcast.pipeline.progress import no_bar
from fieldcast.pipeline.settings.presets import FAULT_LEVELS, TWELVE
from fieldcast.pipeline.settings.table import Settings, gather
from fieldcast.pipeline.sources import load_log
from fieldcast.research.study.report.tidy import score_table
from fieldcast.research.study.study import run_study
from fieldcast.trainer.scenarios import parse_scenario

RESOLUTION = 0.01  # of the node's integer features
AGREEMENT_PERCENT = 2  # beyond what rounding to that resolution does to the script's own scores


def _run_plain(readings: pd.DataFrame, faults: dict[str, tuple[float, float]], nudge: float = 0) -> dict:
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        return plain_study.run(readings, faults, [name.removeprefix("paper-") for name in TWELVE], nudge)


def benchmark(data: str | None, last: int) -> list[Target]:
    scenarios = [parse_scenario(name) for name in ("clean", *FAULT_LEVELS)]
    faults = {scenario.name: (scenario.missing, scenario.noise) for scenario in scenarios}

    started = clocks()
    log = load_log(data, Settings())[0]
    if np.any(np.diff(log.times[-last:]) != log.cadence_s):
        sys.exit(f"The plain script needs readings without a gap, and the last {last} have one.")
    readings = pd.DataFrame({name: values[-last:] for name, values in log.values.items()})
    plain = _run_plain(readings, faults)
    plain_s, plain_cpu_s = clocks() - started

    given = {
        "model": TWELVE,
        "scenario": list(faults),
        "channel": list(readings),
        "last": last,
        "board": "none",
    }
    with tempfile.TemporaryDirectory() as out:
        started = clocks()
        table = score_table(run_study(data, gather("study", given), Path(out), no_bar).cells)
        study_s, study_cpu_s = clocks() - started

    print(f"{len(plain)} cells: the script took {plain_s:.1f} s, and the study {study_s:.1f} s.")
    print(f"CPU time: {plain_cpu_s:.1f} s and {study_cpu_s:.1f} s.")
    targets = [Target("times faster than the script", plain_s / study_s, at_least=2)]
    nudged = _run_plain(readings, {"clean": (0, 0)}, nudge=RESOLUTION)
    for model, scores in table[table.scenario == "clean"].groupby("model", sort=False):
        cell = (model.removeprefix("paper-"), "clean")
        ours, itself = (
            100 * (each / pd.Series(plain[cell]) - 1).abs()
            for each in (scores.set_index("target").mae, pd.Series(nudged[cell]))
        )
        print(
            f"{model}: {ours.max():.2f}% at most; rounding moves the script's own by {itself.median():.2f}%."
        )
        allowed = round(AGREEMENT_PERCENT + itself.median(), 2)
        targets.append(Target(f"{model}: median difference in clean MAE, %", ours.median(), at_most=allowed))
    return targets


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.study")
    parser.add_argument("data", nargs="?", help="a station's log (default: the bundled sample)")
    parser.add_argument("--last", type=int, default=4000, help="the readings to use (default: %(default)s)")
    arguments = parser.parse_args()
    sys.exit(0 if show_targets(benchmark(arguments.data, arguments.last)) else 1)
