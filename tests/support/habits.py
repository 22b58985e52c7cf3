"""Builds and plays habits.cpp, a sketch with many ways to wait and to fail."""

import re
import subprocess
from pathlib import Path

import numpy as np

from fieldcast.hil.boards import BOARDS
from fieldcast.hil.paths import ARDUINO_CORE
from fieldcast.hil.simulate.engine import simulate
from fieldcast.hil.simulate.parts import parse_parts

SKETCH = Path(__file__).with_suffix(".cpp")
HABITS = re.findall(r"^static void (\w+)\(\)", SKETCH.read_text(), re.MULTILINE)
CORE_FILES = "wiring.c wiring_digital.c wiring_analog.c hooks.c main.cpp HardwareSerial.cpp"
CORE_FILES += " HardwareSerial0.cpp Print.cpp abi.cpp"


class Habits:
    def __init__(self, folder, board="uno", flags=()):
        self.board, self.elf = BOARDS[board], Path(folder, "habits.elf")
        core = ARDUINO_CORE / "cores" / "arduino"
        options = f"-mmcu={self.board.mcu} -DF_CPU=16000000L -DDECIMAL_DIG=9 -DHABIT_NAMES={','.join(HABITS)}"
        options += " -Os -w -std=gnu++11 -ffunction-sections -fdata-sections -Wl,--gc-sections"
        includes = [f"-I{core}", f"-I{ARDUINO_CORE / 'variants' / self.board.variant}"]
        sources = [SKETCH, *(core / name for name in CORE_FILES.split())]
        subprocess.run(["avr-gcc", *options.split(), *flags, *includes, *sources, "-o", self.elf], check=True)

    def play(self, habit, seconds, step=1.0, sensor="tmp36:A0", **options):
        times = np.arange(0, seconds, step)
        values = {
            "temperature": np.random.default_rng(0).uniform(-10, 10, len(times)),
            "habit": np.full(len(times), HABITS.index(habit)),
        }
        parts = parse_parts([sensor, f"linear:A1:channel=habit:slope={20 * 5 / 1024}"], self.board)
        return simulate(self.elf, self.board, parts, times, values, **options)


def largest_shift_s(one, other):
    """How far apart in time two runs' events are; infinite if they are not the same events."""
    first, second = (trace.pins + trace.serial + trace.incidents for trace in (one, other))
    if [event[1:] for event in first] != [event[1:] for event in second]:
        return np.inf
    return max(abs(a.time - b.time) for a, b in zip(first, second, strict=True))
