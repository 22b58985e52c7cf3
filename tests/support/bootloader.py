"""An emulated AVR board that holds only its bootloader, ready for an upload."""

from fieldcast.hil.doctor import EMULATE, require_tools
from fieldcast.hil.emulate.emulator import run_simavr
from fieldcast.hil.paths import ARDUINO_CORE

IMAGES = {
    "wiring": "stk500v2/stk500boot_v2_mega2560.hex",
    # Debian's Optiboot image overruns the flash. This one speaks the same protocol.
    "arduino": "atmega/ATmegaBOOT_168_atmega328.hex",
}


def emulate_bootloader(board):
    """Yields the board's port."""
    require_tools(board, EMULATE)
    return run_simavr(board, ARDUINO_CORE / "bootloaders" / IMAGES[board.bootloader])
