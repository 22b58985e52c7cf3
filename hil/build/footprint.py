"""Flash and RAM that compiled code takes."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from fieldcast.forecaster.errors import CheckError
from fieldcast.hil.boards import BOARDS, Board
from fieldcast.hil.build.project import layout_flags
from fieldcast.hil.paths import FIRMWARE_SOURCES

# The AVR linker lays its address spaces end to end: flash, RAM, then EEPROM and fuses.
_AVR_EEPROM_START = 0x810000
# It holds ordinary constants too, which an ESP32 leaves in flash.
_ESP8266_RAM = range(0x3FFE_8000, 0x3FFF_C000)


@dataclass(frozen=True)
class Footprint:
    flash_bytes: int
    ram_bytes: int


def elf_footprint(elf: Path) -> Footprint:
    flash = ram = 0
    with elf.open("rb") as stream:
        image = ELFFile(stream)
        for section in image.iter_sections():
            if not section["sh_flags"] & SH_FLAGS.SHF_ALLOC:
                continue
            if image["e_machine"] == "EM_AVR" and section["sh_addr"] >= _AVR_EEPROM_START:
                continue
            # Initialised data counts twice: its first values are copied from flash.
            if section["sh_type"] != "SHT_NOBITS":
                flash += section["sh_size"]
            in_esp8266_ram = image["e_machine"] == "EM_XTENSA" and section["sh_addr"] in _ESP8266_RAM
            if in_esp8266_ram or section.name.endswith((".data", ".bss", ".noinit")):
                ram += section["sh_size"]
    return Footprint(flash, ram)


def linked_footprint(objects: Sequence[Path], roots: Sequence[str], board: Board, built: Path) -> Footprint:
    """What `roots` need from `objects` and the libraries of the build in `built`, even if it is too large."""
    linker = json.loads((built / "linker.json").read_text(encoding="utf-8"))
    with tempfile.TemporaryDirectory(prefix="fieldcast-") as folder:
        elf = Path(folder, "alone.elf")
        command = [*linker["command"], *layout_flags(BOARDS.get(board.twin, board), FIRMWARE_SOURCES)]
        command += ["-nostartfiles", f"-Wl,--gc-sections,--noinhibit-exec,--entry={roots[0]}"]
        command += [f"-Wl,--undefined={root}" for root in roots]
        command += [*objects, "-Wl,--start-group", *linker["libraries"], "-lm", "-Wl,--end-group", "-o", elf]
        # The Xtensa linker can crash while shortening calls if a symbol, such as one in ROM, is undefined.
        for fallback in ([], ["-Wl,--no-relax"]):
            link = subprocess.run([*command, *fallback], capture_output=True, errors="replace")
            with suppress(FileNotFoundError, ELFError):
                return elf_footprint(elf)
        raise CheckError(f"The library does not link for the {board.title}:\n{link.stderr[-1000:]}")


def largest_frame_bytes(objects: Sequence[Path]) -> int:
    """The largest stack frame that the compiler noted beside `objects`: a lower bound on their peak stack."""
    notes = (path.with_suffix(".su") for path in objects)
    lines = (line for note in notes if note.is_file() for line in note.read_bytes().splitlines())
    return max((int(line.split(b"\t")[-2]) for line in lines), default=0)
