"""python -m benchmarks.study [DATA] [--last N]: the twelve models in a study, against a plain script."""

import argparse
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import plain_study
from benchmarks.targets import Target, show_targets
from fieldcast.loading import load_log
from fieldcast.progress import no_bar
from fieldcast.settings import Settings, gather
from fieldcast.studies.presets import FAULT_LEVELS, TWELVE
from fieldcast.studies.report.tidy import score_table
from fieldcast.studies.studying import run_study
from fieldcast.trainer.scenarios import parse_scenario


def benchmark(data: str | None, last: int) -> list[Target]:
    scenarios = [parse_scenario(name) for name in ("clean", *FAULT_LEVELS)]
    faults = {scenario.name: (scenario.missing, scenario.noise) for scenario in scenarios}

    started = time.perf_counter()
    log = load_log(data, Settings())[0]
    if np.any(np.diff(log.times[-last:]) != log.cadence_s):
        sys.exit(f"The plain script needs readings without a gap, and the last {last} have one.")
    readings = pd.DataFrame({name: values[-last:] for name, values in log.values.items()})
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        plain = plain_study.run(readings, faults, [name.removeprefix("paper-") for name in TWELVE])
    plain_s = time.perf_counter() - started

    given = {
        "model": TWELVE,
        "scenario": list(faults),
        "channel": list(readings),
        "last": last,
        "board": "none",
    }
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        table = score_table(run_study(data, gather("study", given), Path(out), no_bar).cells)
        study_s = time.perf_counter() - started

    print(f"{len(plain)} cells: the script took {plain_s:.1f} s, and the study {study_s:.1f} s.")
    targets = [Target("times faster than the script", plain_s / study_s, at_least=2)]
    for model, scores in table[table.scenario == "clean"].groupby("model", sort=False):
        theirs = scores.target.map(plain[model.removeprefix("paper-"), "clean"])
        apart = (100 * (scores.mae / theirs - 1).abs()).set_axis(scores.target)
        print(model, apart.round(2).to_dict())
        targets.append(Target(f"{model}: median difference in clean MAE, %", apart.median(), at_most=2))
    return targets


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.study")
    parser.add_argument("data", nargs="?", help="a station's log (default: the bundled sample)")
    parser.add_argument("--last", type=int, default=4000, help="the readings to use (default: %(default)s)")
    arguments = parser.parse_args()
    sys.exit(0 if show_targets(benchmark(arguments.data, arguments.last)) else 1)
