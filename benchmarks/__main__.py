"""python -m benchmarks [DATA] [--only NAME]...: exits with 1 if a target is missed."""

import argparse
import sys
from importlib import import_module

from benchmarks.targets import show_targets
from fieldcast.pipeline.progress import no_bar
from fieldcast.pipeline.settings.table import Settings
from fieldcast.pipeline.sources import load_log
from fieldcast.pipeline.trainer import Trainer

SUITES = ("steps", "trees", "lstm", "auto", "budgets", "boards", "convert")

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("data", nargs="?", help="a station's log (default: the bundled sample)")
parser.add_argument("--only", action="append", choices=SUITES)
arguments = parser.parse_args()
log, source = load_log(arguments.data, Settings())
print(f"Data: {source}")
dataset = Trainer(log, Settings(), no_bar).dataset
suites = [import_module(f"benchmarks.{name}") for name in arguments.only or SUITES]
sys.exit(0 if show_targets([target for suite in suites for target in suite.benchmark(dataset)]) else 1)
