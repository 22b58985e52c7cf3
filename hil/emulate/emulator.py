"""Starts an emulated board behind a serial port."""

import hashlib
import os
import platform
import select
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO

from fieldcast.forecaster.errors import CheckError, MissingToolError
from fieldcast.hil.boards import Board
from fieldcast.hil.build.image import Firmware
from fieldcast.hil.cores import Machine
from fieldcast.hil.doctor import EMULATE, require_tools
from fieldcast.hil.paths import FIRMWARE_SOURCES, cache_folder

_RUNNERS = FIRMWARE_SOURCES / "emulator"
# Linked statically, simavr makes its calls for each instruction directly instead of through a table.
_RUNNER_FLAGS = ("-O2", "-l:libsimavr.a", "-lelf")
_QEMU_START_S = 20.0
_QEMU_OPTIONS = "-nodefaults -display none -nic none -semihosting-config enable=on,target=native"


def emulate(firmware: Firmware) -> AbstractContextManager[str]:
    """Yields the port of a board that holds `firmware`."""
    board = firmware.board
    require_tools(board, EMULATE)
    return _run_qemu(board.machine, firmware.elf) if board.machine else run_simavr(board, firmware.hex)


def _start_failure(log: IO[bytes]) -> CheckError:
    log.seek(0)
    return CheckError(f"The emulator did not start: {log.read().decode(errors='replace').strip()}")


@contextmanager
def _run_qemu(machine: Machine, elf: Path) -> Iterator[str]:
    import tty  # Windows has none, and training imports this module.

    # The kernel ends QEMU with the thread that started it, even if this process is killed.
    command = ["setpriv", "--pdeathsig", "KILL", machine.program, *_QEMU_OPTIONS.split()]
    # The image goes by its bare name, as QEMU would split a path at its commas.
    command += [*machine.options.format(elf=elf.name).split(), "-icount", f"shift={machine.icount_shift}"]
    board_end, host_end = (os.fdopen(end, "r+b", buffering=0) for end in os.openpty())
    with board_end, host_end, tempfile.TemporaryFile() as log:
        tty.setraw(host_end.fileno())
        port = os.ttyname(host_end.fileno())
        with subprocess.Popen(
            command, cwd=elf.parent, stdin=board_end, stdout=board_end, stderr=log
        ) as process:
            try:
                board_end.close()  # So that the port is lost when QEMU ends.
                if not _announces(host_end):
                    raise _start_failure(log)
                yield port
            finally:
                process.kill()


def _announces(line: IO[bytes]) -> bool:
    try:
        return bool(select.select([line], [], [], _QEMU_START_S)[0] and line.read(1))
    except OSError:
        return False


@contextmanager
def run_simavr(board: Board, image: Path) -> Iterator[str]:
    # The runner exits when its input closes, which also happens if this process is killed.
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            [simavr_program("runner"), board.mcu, str(board.clock_hz), image],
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
                raise _start_failure(log)
            yield port.decode().strip()
        finally:
            process.kill()


def simavr_program(name: str) -> Path:
    """Compiled on first use."""
    source = _RUNNERS / f"simavr_{name}.c"
    recipe = (
        source.read_bytes()
        + b"".join(header.read_bytes() for header in sorted(_RUNNERS.rglob("*.h")))
        + repr((_RUNNER_FLAGS, platform.machine())).encode()
    )
    runner = cache_folder("emulator") / f"simavr-{name}-{hashlib.sha256(recipe).hexdigest()[:16]}"
    if runner.is_file():
        return runner
    with tempfile.TemporaryDirectory(dir=runner.parent) as folder:
        fresh = Path(folder, runner.name)
        run = subprocess.run(
            ["gcc", source, "-o", fresh, *_RUNNER_FLAGS], capture_output=True, errors="replace"
        )
        if run.returncode != 0:
            raise MissingToolError(f"The emulator does not compile against this libsimavr:\n{run.stderr}")
        fresh.replace(runner)
    return runner
