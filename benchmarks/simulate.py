"""Times `fieldcast simulate`, and compares a run that skips time with one that does not.

python -m benchmarks.simulate [--minutes N]
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

import numpy as np

import fieldcast
from benchmarks.targets import Target, clocks, show_targets
from fieldcast.hil.boards import BOARDS
from fieldcast.hil.build.sketch import build_sketch
from fieldcast.hil.simulate.engine import simulate
from fieldcast.hil.simulate.parts import parse_parts
from fieldcast.hil.simulate.trace import Trace
from tests.support.habits import Habits, largest_shift_s

EXAMPLE = Path(__file__).parents[1] / "examples" / "frost-alarm"
DAY_S, CADENCE_S = 86_400, 600
UNO = BOARDS["uno"]


def build_example(folder: Path) -> Path:
    project = shutil.copytree(
        EXAMPLE, folder / "example", ignore=shutil.ignore_patterns(".pio", "out", "lib")
    )
    with chdir(project):
        fieldcast.export(fieldcast.train(config="fieldcast.toml"), out="lib/weather", config="fieldcast.toml")
    return build_sketch(project, UNO, "uno", folder)


def play_example(elf: Path, seconds: int, step_s: int = CADENCE_S, skip: bool = True) -> Trace:
    times = np.arange(0, seconds, step_s)
    values = {"temperature": 2 + 8 * np.sin(2 * np.pi * times / DAY_S)}
    return simulate(elf, UNO, parse_parts(["tmp36:A0"], UNO), times, values, skip=skip, limit_s=DAY_S)


def timed(what: str, most_s: float, lines: int, play: Callable[[], Trace]) -> list[Target]:
    before = clocks()
    trace = play()
    return [
        Target(f"{what}, s", (clocks() - before)[0], at_most=most_s),
        Target(f"{what}, serial lines", len(trace.serial), at_least=lines),
    ]


def benchmark(folder: Path, minutes: int) -> list[Target]:
    example, habits = build_example(folder), Habits(folder)
    targets = timed("The example's month", 30, 31 * 144, lambda: play_example(example, 31 * DAY_S))
    targets += timed(
        "A sleeper's year", 60, 365 * 144, lambda: habits.play("hibernates", 365 * DAY_S, CADENCE_S)
    )
    shifts = {
        "The idle sleeper's hour": [habits.play("idles", 3600, skip=skip) for skip in (True, False)],
        f"The example's {minutes} minutes": [
            play_example(example, 60 * minutes, 30, skip) for skip in (True, False)
        ],
    }
    return targets + [
        Target(f"{what}, largest shift by skipping, ms", 1000 * largest_shift_s(*runs), at_most=1.024)
        for what, runs in shifts.items()
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.simulate")
    parser.add_argument(
        "--minutes", type=int, default=60, help="of the example without skipping, which is slow"
    )
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if show_targets(benchmark(Path(scratch), parser.parse_args().minutes)) else 1)
