"""The programs that building, emulating and flashing need, and whether they are installed."""

import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fieldcast.forecaster.errors import MissingToolError
from fieldcast.hil.paths import ARDUINO_CORE


@dataclass(frozen=True)
class ToolCheck:
    name: str
    purpose: str
    found: str | None  # Where it is.
    install: str  # The command that installs it.


def _find_library(compiler: str, library: str) -> str | None:
    if shutil.which(compiler) is None:
        return None
    # The compiler repeats the bare name when it has no such file.
    answer = subprocess.run([compiler, f"-print-file-name={library}"], capture_output=True, text=True)
    path = Path(answer.stdout.strip())
    return str(path.resolve()) if path.is_absolute() else None


def _find_arduino_core() -> str | None:
    return str(ARDUINO_CORE) if (ARDUINO_CORE / "cores").is_dir() else None


BUILD, EMULATE, FLASH = "build firmware", "emulate a board", "flash a board"
_APT = "sudo apt install "
_TOOLS: tuple[tuple[str, str, Callable[[], str | None], str], ...] = (
    ("avr-gcc", BUILD, partial(shutil.which, "avr-gcc"), _APT + "gcc-avr avr-libc"),
    ("avr-libc", BUILD, partial(_find_library, "avr-gcc", "libc.a"), _APT + "avr-libc"),
    ("Arduino core", BUILD, _find_arduino_core, _APT + "arduino-core-avr"),
    ("gcc", EMULATE, partial(shutil.which, "gcc"), _APT + "gcc libc6-dev"),
    ("libsimavr", EMULATE, partial(_find_library, "gcc", "libsimavr.a"), _APT + "libsimavr-dev"),
    ("libelf", EMULATE, partial(_find_library, "gcc", "libelf.so"), _APT + "libelf-dev"),
    ("avrdude", FLASH, partial(shutil.which, "avrdude"), _APT + "avrdude"),
)


def check_tools() -> list[ToolCheck]:
    return [ToolCheck(name, purpose, find(), install) for name, purpose, find, install in _TOOLS]


def require_tools(wanted: str) -> None:
    """Raises for the first missing tool whose purpose is `wanted`."""
    for name, purpose, find, install in _TOOLS:
        if purpose == wanted and find() is None:
            raise MissingToolError(f"{name} is needed to {purpose}, and is not installed. Run: {install}")
