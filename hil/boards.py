"""The board table."""

from dataclasses import dataclass

from fieldcast.forecaster.errors import InputError


@dataclass(frozen=True)
class Board:
    name: str
    title: str
    mcu: str
    flash_bytes: int  # What the stock bootloader leaves.
    ram_bytes: int
    variant: str  # The Arduino core's pin map.
    stock_board: str  # The board's name in `stock_platform`.
    upload_protocol: str
    bootloader: str  # The image that the emulator boots, within the Arduino core's bootloaders.
    clock_hz: int = 16_000_000
    step_unit: str = "cycles"
    port: str = "avr"  # A folder in firmware/ports.
    stock_platform: str = "atmelavr"
    baud: int = 500_000  # Divides 16 MHz exactly, which 115,200 does not.
    upload_baud: int = 115_200


BOARDS: dict[str, Board] = {
    board.name: board
    for board in (
        Board(
            name="mega2560",
            title="Arduino Mega 2560",
            mcu="atmega2560",
            flash_bytes=253_952,
            ram_bytes=8192,
            variant="mega",
            stock_board="megaatmega2560",
            upload_protocol="wiring",
            bootloader="stk500v2/stk500boot_v2_mega2560.hex",
        ),
        Board(
            name="uno",
            title="Arduino Uno",
            mcu="atmega328p",
            flash_bytes=32_256,
            ram_bytes=2048,
            variant="standard",
            stock_board="uno",
            upload_protocol="arduino",
            # Debian's Optiboot image overruns the flash. This one speaks the same protocol.
            bootloader="atmega/ATmegaBOOT_168_atmega328.hex",
        ),
    )
}


def get_board(name: str) -> Board:
    if name not in BOARDS:
        raise InputError(f"Unknown board {name!r}. Choose from: {', '.join(BOARDS)}.")
    return BOARDS[name]
