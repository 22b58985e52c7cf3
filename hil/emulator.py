"""Starts an emulated board behind a serial port."""

import hashlib
import platform
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from fieldcast.forecaster.errors import CheckError, MissingToolError
from fieldcast.hil.boards import Board
from fieldcast.hil.build import Firmware
from fieldcast.hil.doctor import EMULATE, require_tools
from fieldcast.hil.paths import ARDUINO_CORE, FIRMWARE_SOURCES, cache_folder

_RUNNER_SOURCE = FIRMWARE_SOURCES / "emulator" / "simavr_runner.c"
# Linked statically, simavr makes its calls for each instruction directly instead of through a table.
_RUNNER_FLAGS = ("-O2", "-l:libsimavr.a", "-lelf")


def emulate(firmware: Firmware) -> AbstractContextManager[str]:
    """Yields the port of a board that holds `firmware`."""
    return _run(firmware.board, firmware.hex)


def emulate_bootloader(board: Board) -> AbstractContextManager[str]:
    """Yields the port of a board that holds only its bootloader, ready for an upload."""
    return _run(board, ARDUINO_CORE / "bootloaders" / board.bootloader)


@contextmanager
def _run(board: Board, image: Path) -> Iterator[str]:
    # The runner exits when its input closes, which also happens if this process is killed.
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            [_runner(), board.mcu, str(board.clock_hz), image],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
        ) as process,
    ):
        try:
            assert process.stdout is not None
            # simavr may print notes of its own first.
            port = next((line for line in process.stdout if line.startswith(b"/dev/")), None)
            if port is None:
                log.seek(0)
                raise CheckError(f"The emulator did not start: {log.read().decode(errors='replace').strip()}")
            yield port.decode().strip()
        finally:
            process.kill()


def _runner() -> Path:
    recipe = _RUNNER_SOURCE.read_bytes() + repr((_RUNNER_FLAGS, platform.machine())).encode()
    runner = cache_folder("emulator") / f"simavr-runner-{hashlib.sha256(recipe).hexdigest()[:16]}"
    if runner.is_file():
        return runner
    require_tools(EMULATE)
    with tempfile.TemporaryDirectory(dir=runner.parent) as folder:
        fresh = Path(folder, runner.name)
        run = subprocess.run(
            ["gcc", _RUNNER_SOURCE, "-o", fresh, *_RUNNER_FLAGS], capture_output=True, errors="replace"
        )
        if run.returncode != 0:
            raise MissingToolError(f"The emulator does not compile against this libsimavr:\n{run.stderr}")
        fresh.replace(runner)
    return runner
