"""Times and sizes single calls with the compiler and emulator alone: PlatformIO's start would dominate."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fieldcast.forecaster.errors import CheckError
from fieldcast.hil.boards import Board
from fieldcast.hil.build.footprint import elf_footprint, linked_footprint
from fieldcast.hil.build.image import Firmware
from fieldcast.hil.build.project import layout_flags
from fieldcast.hil.emulate.emulator import emulate
from fieldcast.hil.link import open_port
from fieldcast.hil.paths import ARDUINO_CORE, FIRMWARE_SOURCES

_ENTRIES = ("predict", "predict_int16", "classify", "classify_int16")  # as calls.c numbers them
_ANSWER = np.dtype([("count", "<u4"), ("returned", "<i4"), ("outputs", "<f4", 4)])
_FLAGS = ("-std=gnu11", "-Os", "-w", "-fno-common", "-ffunction-sections", "-fdata-sections")
_STACK_BYTES, _PATIENCE_S = 512, 20


@dataclass(frozen=True)
class Call:
    count: float  # the mean, in the board's unit
    flash_bytes: int  # with the compiler's routines that it needs
    returned: np.ndarray
    outputs: np.ndarray


class CallTimer:
    """Compiles the timing program for a board once, in the empty folder `home`."""

    def __init__(self, board: Board, home: Path) -> None:
        assert board.core
        self.board, self._home, self._core = board, home, board.core
        port = FIRMWARE_SOURCES / "ports" / board.port
        folders, flags = [port], [f"-DF_CPU={board.clock_hz}L", f"-DHIL_BAUD={board.baud}L"]
        if board.machine:
            folders += [port.parent, FIRMWARE_SOURCES / "ports/blocks"]
            flags += [f"-DHIL_ICOUNT_SHIFT={board.machine.icount_shift}"]
            flags += [f"-DHIL_TICK_NS={board.machine.tick_ns}"]
        else:
            flags += [f"-I{ARDUINO_CORE}/cores/arduino", f"-I{ARDUINO_CORE}/variants/{board.variant}"]
        sources = [path for folder in folders for path in folder.glob("*.[cS]")]
        sources.append(Path(__file__).parent / "templates/calls.c")
        self._compile(home, "-c", f"-I{FIRMWARE_SOURCES}/replay", *flags, *sources)
        linker = {"command": [self._core.compiler, *self._core.flags], "libraries": []}
        (home / "linker.json").write_text(json.dumps(linker))

    def measure(self, sources: Path, entries: Sequence[str], rows: np.ndarray, *flags: str) -> list[Call]:
        """Each of `entries` of the C files in the folder `sources`, on float32 or int16 rows."""
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            self._compile(folder, "-c", *flags, *sources.glob("*.c"))
            objects = list(folder.glob("*.o"))
            sizes = [linked_footprint(objects, [f"model_{at}"], self.board, self._home) for at in entries]
            with emulate(self._link(folder, objects)) as port, open_port(port, self.board.baud) as line:
                line.timeout = _PATIENCE_S
                if not self.board.machine:  # QEMU's greeting has been read to see it start
                    line.read(_ANSWER.itemsize)
                replies = bytearray()
                for entry in entries:
                    for row in rows:
                        line.write(bytes([_ENTRIES.index(entry), row.nbytes]) + row.tobytes())
                        if len(reply := line.read(_ANSWER.itemsize)) < _ANSWER.itemsize:
                            raise CheckError("The board stopped answering.")
                        replies += reply
        answers = np.frombuffer(replies, _ANSWER).reshape(len(entries), -1)
        return [
            Call(own["count"].mean(), size.flash_bytes, own["returned"], own["outputs"])
            for own, size in zip(answers, sizes, strict=True)
        ]

    def _link(self, folder: Path, objects: list[Path]) -> Firmware:
        elf, image = folder / "calls.elf", folder / "calls.hex"
        bare = ["-nostartfiles", *layout_flags(self.board, FIRMWARE_SOURCES)] if self.board.machine else []
        self._compile(folder, *bare, "-Wl,--gc-sections", *self._home.glob("*.o"), *objects, "-lm", "-o", elf)
        whole = elf_footprint(elf)
        if whole.ram_bytes + _STACK_BYTES > self.board.ram_bytes:
            raise CheckError(f"It needs {whole.ram_bytes:,} bytes of RAM.")
        subprocess.run([f"{self._core.triplet}-objcopy", "-O", "ihex", elf, image], check=True)
        return Firmware(self.board, elf, image, whole.flash_bytes, whole.ram_bytes)

    def _compile(self, folder: Path, *arguments: str | Path) -> None:
        command = [self._core.compiler, *self._core.flags, *_FLAGS, *arguments]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if run.returncode:
            raise CheckError(run.stderr[-1000:])
