"""The programs that building, emulating and flashing need, and whether they are installed."""

import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from fieldcast.forecaster.errors import InputError, MissingToolError
from fieldcast.hil.boards import BOARDS, Board
from fieldcast.hil.build.pio import require_downloads
from fieldcast.hil.paths import ARDUINO_CORE
from fieldcast.hil.system import require_linux

BUILD, EMULATE, FLASH = "build firmware", "emulate a board", "flash a board"


@dataclass(frozen=True)
class ToolCheck:
    name: str
    purpose: str
    found: str | None  # Where it is.
    install: str  # The command that installs it.
    boards: tuple[str, ...]  # Those that need it.
    optional: bool  # Only 32-bit boards do.


@dataclass(frozen=True)
class _Tool:
    name: str
    purpose: str
    packages: str
    find: Callable[[], str | None] = field(compare=False)

    @property
    def install(self) -> str:
        return f"sudo apt install {self.packages}"


def _program(name: str, purpose: str, packages: str) -> _Tool:
    return _Tool(name, purpose, packages, lambda: shutil.which(name))


def _find_library(compiler: str, library: str) -> str | None:
    if shutil.which(compiler) is None:
        return None
    # The compiler repeats the bare name when it has no such file.
    answer = subprocess.run([compiler, f"-print-file-name={library}"], capture_output=True, text=True)
    path = Path(answer.stdout.strip())
    return str(path.resolve()) if path.is_absolute() else None


def _find_arduino_core() -> str | None:
    return str(ARDUINO_CORE) if (ARDUINO_CORE / "cores").is_dir() else None


_AVR_TOOLS = (
    _Tool("Arduino core", BUILD, "arduino-core-avr", _find_arduino_core),
    _program("gcc", EMULATE, "gcc libc6-dev"),
    _Tool("libsimavr", EMULATE, "libsimavr-dev", partial(_find_library, "gcc", "libsimavr.a")),
    _Tool("libelf", EMULATE, "libelf-dev", partial(_find_library, "gcc", "libelf.so")),
    _program("avrdude", FLASH, "avrdude"),
)


def _tools_of(board: Board) -> list[_Tool]:
    core = board.core
    if core is None:
        return []  # PlatformIO downloads them.
    # A C library that is chosen by a specs file is outside the compiler's own search path.
    libc = next((flag.removeprefix("--specs=") for flag in core.flags if "--specs=" in flag), "libc.a")
    tools = [
        _program(core.compiler, BUILD, f"{core.compiler_package} {core.libc_package}"),
        _Tool(core.libc_package, BUILD, core.libc_package, partial(_find_library, core.compiler, libc)),
    ]
    if core.machine is None:
        return [*tools, *_AVR_TOOLS]
    qemu = _program(core.machine.program, EMULATE, core.machine.package)
    return [*tools, qemu, _program("setpriv", EMULATE, "util-linux")]


def check_tools() -> list[ToolCheck]:
    users: dict[_Tool, list[Board]] = {}
    for board in BOARDS.values():
        for tool in _tools_of(board):
            users.setdefault(tool, []).append(board)
    return [
        ToolCheck(
            tool.name,
            tool.purpose,
            tool.find(),
            tool.install,
            tuple(board.name for board in boards),
            optional=all(board.machine for board in boards),
        )
        for tool, boards in users.items()
    ]


def require_tools(board: Board, purpose: str) -> None:
    """Raises unless `board` can serve this one purpose here."""
    if purpose == EMULATE and not board.emulated:
        raise InputError(
            f"The {board.title} has no emulator. Name its serial port with --port, "
            f"or use --board {board.twin}, the nearest emulated core."
        )
    if purpose == FLASH and board.machine:
        raise InputError(f"The {board.title} exists only in the emulator, so it cannot be flashed.")
    if purpose == BUILD and not board.emulated:
        require_downloads(board)
    if purpose == EMULATE:
        require_linux(purpose)
    for tool in _tools_of(board):
        if tool.purpose == purpose and tool.find() is None:
            require_linux(f"{purpose} for the {board.title}" if purpose == BUILD else purpose)
            raise MissingToolError(
                f"{tool.name} is needed to {purpose}, and is not installed. Run: {tool.install}"
            )


def require_board(board: Board, *, emulate: bool, flash: bool) -> None:
    """Raises for the first thing that building for `board`, and emulating or flashing it, would lack."""
    for purpose, wanted in ((EMULATE, emulate), (FLASH, flash), (BUILD, True)):
        if wanted:
            require_tools(board, purpose)
