"""From a firmware, a log and settings to a simulation."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from fieldcast.forecaster.errors import InputError
from fieldcast.hil.boards import get_board
from fieldcast.hil.build.sketch import build_sketch, find_environment
from fieldcast.hil.simulate.engine import simulate
from fieldcast.hil.simulate.parts import parse_parts
from fieldcast.pipeline.degraded import degraded_table, possible_values
from fieldcast.pipeline.period import period_rows, timestamps
from fieldcast.pipeline.progress import StartBar
from fieldcast.pipeline.settings.table import Settings
from fieldcast.pipeline.sources import Data, load_log
from fieldcast.simulation.record import Simulation

_BLOCK = re.compile(r"^ \*   (?:training|validation|test): (\S+) to (\S+), \d+ readings", re.MULTILINE)


def play(firmware: Path, data: Data, settings: Settings, bar: StartBar) -> Simulation:
    if not firmware.exists():
        raise InputError(f"There is no {firmware}. Give a PlatformIO project's folder, or an ELF.")
    board, environment = get_board(settings.one("board")), None
    if firmware.is_dir():
        named = "board" in settings.model_fields_set
        board, environment = find_environment(firmware, board if named else None)
    if not settings.sensor:
        raise InputError("Name what is wired to the board with --sensor, such as tmp36:A0 or bme280.")
    parts = parse_parts(settings.sensor, board)
    log, source = load_log(data, settings)
    wired = list(dict.fromkeys(name for part in parts for name in part.channels))
    rows = period_rows(log, settings, fewest=2)
    readings = degraded_table(log, [name for name in wired if name in log.values], settings).iloc[rows]
    weather = pd.DataFrame(
        {name: possible_values(log, name) for name in log.values}, index=timestamps(log, log.times)
    )
    values = {name: column.to_numpy() for name, column in readings.items()}
    with tempfile.TemporaryDirectory(prefix="fieldcast-") as scratch:
        elf = build_sketch(firmware, board, environment, Path(scratch)) if environment else firmware
        trace = simulate(elf, board, parts, log.times[rows], values, progress=bar("Simulate", 1))
    notes = (*log.assumptions, *training_overlaps(firmware, readings.index))
    return Simulation(
        source, settings.only_scenario, board, log.cadence_s, weather.iloc[rows], readings, trace, notes
    )


def training_overlaps(project: Path, played: pd.Index) -> Iterator[str]:
    """An exported library's header states its periods. An ELF does not."""
    first, last = (f"{moment:%Y-%m-%dT%H:%M:%S}" for moment in played[[0, -1]])
    for header in sorted(project.glob("lib/*/src/*.h")):
        text = header.read_text(encoding="utf-8", errors="replace")
        seen = _BLOCK.findall(text)[: 2 + (", refit," in text)]
        if any(first <= end and last >= start for start, end in seen):
            yield (
                f"The period overlaps the training data of the model in {header.name} "
                f"({seen[0][0][:10]} to {seen[-1][1][:10]}), so the result may flatter it."
            )
