"""Drives firmware/emulator/simavr_simulator.c, which describes what goes in and comes out."""

import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from fieldcast.forecaster.errors import CheckError, InputError
from fieldcast.hil.boards import Board
from fieldcast.hil.doctor import EMULATE, require_tools
from fieldcast.hil.emulate.emulator import simavr_program
from fieldcast.hil.simulate.parts import Part
from fieldcast.hil.simulate.pinout import pinout_of
from fieldcast.hil.simulate.trace import Incident, IncidentKind, PinChange, SerialLine, Trace

LIMIT_S = 900
_RAM_BASE, _EEPROM_BASE = 0x800000, 0x810000  # Where the linker puts these memories.
_ARCHITECTURES = {"atmega328p": 5, "atmega2560": 6}
_ARCHITECTURE_MASK = 0x7F
_INCIDENTS: dict[str, tuple[IncidentKind, str]] = {
    "watchdog": ("reset", "The watchdog reset the chip at address {:#x}."),
    "restart": ("reset", "The firmware started again, as after a null call or an interrupt with no handler."),
    "hang": ("hang", "The firmware hangs at address {:#x}, in a loop that no clock or sensor can end."),
    "stack": ("stack overflow", "The stack overflowed into the variables or the heap at address {:#x}."),
    "memory": ("crash", "The firmware crashed at address {:#x}: it used memory that the chip does not have."),
    "jump": ("crash", "The firmware crashed: it jumped to address {:#x}, where there is no code."),
    "asleep": ("never woke", "The firmware went to sleep at address {:#x}, and nothing ever woke it."),
}


class _Layout(NamedTuple):
    code_end: int
    variables_end: int
    heap_pointer: int  # 0 without malloc, or without symbols.


def simulate(
    elf: Path,
    board: Board,
    parts: Sequence[Part],
    times: np.ndarray,
    values: Mapping[str, np.ndarray],
    *,
    skip: bool = True,
    progress: Callable[[float], None] | None = None,
    limit_s: int = LIMIT_S,
) -> Trace:
    """Powers the board at `times[0]`, in seconds. `values` has a column for each channel of the parts.

    `progress` gets shares that add up to 1. A run that would take over `limit_s` of CPU is refused early.
    """
    if board.mcu not in _ARCHITECTURES:
        raise InputError(f"The {board.title} cannot be simulated. Choose the board uno or mega.")
    times = np.asarray(times, dtype=float)
    if len(times) < 2 or not (np.diff(times) > 0).all():
        raise InputError("A simulation needs at least two readings, in the order of time.")
    require_tools(board, EMULATE)
    layout = _read_layout(elf, board)
    start, end = float(times[0]), float(times[-1] + np.median(np.diff(times)))

    header = [skip, limit_s, *layout, round((end - start) * board.clock_hz), len(parts)]
    columns = [np.rint((times - start) * board.clock_hz).astype(np.int64)]
    for part in parts:
        columns.append(part.inputs(times, values))
        header += [part.kind, len(part.wiring), *part.wiring, columns[-1].shape[1]]
    plan = np.concatenate([header, np.column_stack(columns).ravel()], dtype=np.int64)

    pin_numbers = {place: number for number, place in enumerate(pinout_of(board).pins)}
    pins, serial, incidents, reads = [], [], [], []
    done = 0.0
    for kind, cycle, *fields in _run(elf, board, plan):
        moment = start + int(cycle) / board.clock_hz
        if kind == "pin":
            if (number := pin_numbers.get((fields[0], int(fields[1])))) is not None:
                pins.append(PinChange(moment, number, int(fields[2])))
        elif kind == "line":
            text = bytes.fromhex("".join(fields)).decode(errors="replace")
            serial.append(SerialLine(moment, text.rstrip("\r\n")))
        elif kind == "progress":
            share = (moment - start) / (end - start)
            if progress:
                progress(share - done)
            done = share
        elif kind == "slow":
            raise _too_slow(moment - start, float(fields[0]), limit_s)
        elif kind == "end":
            stack, room, awake, *reads = map(int, fields)
        else:
            incident, message = _INCIDENTS[kind]
            incidents.append(Incident(moment, incident, message.format(int(fields[0]))))
    if progress:
        progress(1 - done)
    for part, count in zip(parts, reads, strict=True):
        if count == 0:
            message = f"The firmware never read the sensor of {', '.join(part.channels)}. Check its pins."
            incidents.append(Incident(end, "never read", message))
    return Trace(start, end, pins, serial, incidents, stack, room, awake / board.clock_hz, tuple(reads))


def _too_slow(reached_s: float, estimate_s: float, limit_s: int) -> CheckError:
    reached, estimate, limit = (timedelta(seconds=round(span)) for span in (reached_s, estimate_s, limit_s))
    return CheckError(
        f"The firmware is busy too much of the time: at {reached} into the log, the simulation would take "
        f"about {estimate}, and the limit is {limit}. Time is skipped only while it sleeps, sits in delay() "
        "or waits for millis() to pass a deadline. Choose a shorter period, or let it wait longer."
    )


def _read_layout(elf: Path, board: Board) -> _Layout:
    try:
        with elf.open("rb") as stream:
            image = ELFFile(stream)
            architecture = image["e_machine"], image["e_flags"] & _ARCHITECTURE_MASK
            if architecture != ("EM_AVR", _ARCHITECTURES[board.mcu]):
                raise InputError(f"{elf} was not built for the {board.title}. Name the board that it is for.")
            ends = [part["sh_addr"] + part["sh_size"] for part in image.iter_sections()]
            if (code := image.get_section_by_name(".text")) is None:
                raise InputError(f"{elf} has no code.")
            symbols = image.get_section_by_name(".symtab")
            heap = isinstance(symbols, SymbolTableSection) and symbols.get_symbol_by_name("__brkval")
            return _Layout(
                code["sh_addr"] + code["sh_size"],
                max((end - _RAM_BASE for end in ends if _RAM_BASE <= end < _EEPROM_BASE), default=0),
                heap[0]["st_value"] - _RAM_BASE if heap else 0,
            )
    except (ELFError, OSError) as error:
        raise InputError(f"{elf} cannot be read as an ELF file: {error}") from error


def _run(elf: Path, board: Board, plan: np.ndarray) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        image, plan_file = Path(folder, "firmware.hex"), Path(folder, "plan")
        sections = ["-j", ".text", "-j", ".data"]
        if subprocess.run(["avr-objcopy", "-O", "ihex", *sections, elf.resolve(), image]).returncode:
            raise InputError(f"{elf} is damaged. Build it again.")
        plan.tofile(plan_file)
        command = [str(simavr_program("simulator")), board.mcu, str(board.clock_hz), str(image)]
        with (
            plan_file.open("rb") as given,
            subprocess.Popen(command, stdin=given, stdout=subprocess.PIPE, stderr=log, text=True) as process,
        ):
            assert process.stdout
            try:
                yield from map(str.split, process.stdout)
                process.wait()
            finally:
                process.kill()
        if process.returncode:
            log.seek(0)
            raise CheckError(f"The emulator stopped: {log.read().decode(errors='replace')[-500:]}")
