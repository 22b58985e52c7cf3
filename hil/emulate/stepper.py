"""An emulated AVR that runs only when told to, on a clock that its host keeps."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from fieldcast.forecaster.errors import CheckError
from fieldcast.hil.build.image import Firmware
from fieldcast.hil.doctor import EMULATE, require_tools
from fieldcast.hil.emulate.emulator import simavr_program


@dataclass(frozen=True)
class SliceOutput:
    port_a: int
    uarts: tuple[bytes, ...]


class SteppedChip:
    """See firmware/emulator/simavr_stepper.c for the commands."""

    def __init__(self, commands: IO[str], answers: IO[str]) -> None:
        self._commands, self._answers = commands, answers
        self.now_ms = 0

    def tell(self, command: str) -> None:
        self._commands.write(f"{command}\n")

    def send(self, uart: int, data: bytes) -> None:
        self.tell(f"send {uart} {data.hex()}")

    def run(self, until_ms: int) -> SliceOutput:
        """Stops early when the chip has sent something, or port A has changed."""
        self.tell(f"run {until_ms}")
        self._commands.flush()
        if not (answer := self._answers.readline().split()):
            raise CheckError("The emulated chip has stopped.")
        self.now_ms = int(answer[0])
        return SliceOutput(int(answer[1]), tuple(bytes.fromhex(part[1:]) for part in answer[2:]))


@contextmanager
def step_through(firmware: Firmware) -> Iterator[SteppedChip]:
    board = firmware.board
    require_tools(board, EMULATE)
    command = [str(simavr_program("stepper")), board.mcu, str(board.clock_hz), str(firmware.hex)]
    # In a session of its own, Ctrl-C does not reach it; it ends when its input closes.
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        assert process.stdin and process.stdout
        try:
            yield SteppedChip(process.stdin, process.stdout)
        finally:
            process.kill()
