"""The board table."""

import re
from dataclasses import dataclass
from functools import partial

from fieldcast.forecaster.errors import InputError
from fieldcast.hil.build.pio import read_board_file
from fieldcast.hil.cores import CORTEX_M0, CORTEX_M4, LX106, RV32IMAC, RV32IMC, Core, Machine, avr


@dataclass(frozen=True)
class Draw:
    """A datasheet's typical current for the running chip, radio off, and the conditions that it is for."""

    milliamps: float
    volts: float
    clock_hz: int


@dataclass(frozen=True)
class Stock:
    """An environment on one of PlatformIO's own platforms, which downloads its toolchain."""

    platform: str
    board: str
    options: tuple[str, ...] = ()  # Further lines of platformio.ini.


@dataclass(frozen=True)
class Board:
    name: str
    title: str
    mcu: str
    flash_bytes: int  # What the stock bootloader leaves.
    ram_bytes: int
    clock_hz: int
    port: str  # A folder in firmware/ports.
    draw: Draw | None
    core: Core | None = None  # With one, the board is built offline and has an emulator.
    stock: Stock | None = None
    bootloader: str = ""  # An AVR board's protocol, as avrdude names it.
    bootloader_baud: int = 115_200
    twin: str = ""  # The emulated board that is most like it, whose table of costs it shares.
    stack_bytes: int = 32_768  # The most that the replay app gets, RAM permitting.
    variant: str = ""  # The Arduino AVR core's pin map.
    baud: int = 460_800
    boot_s: float = 0.0  # How long it may take to announce itself after its port is opened.
    lines_reset: bool = False  # DTR and RTS are wired to the reset and boot pins, as on ESP boards.
    tflite_micro: bool = False  # Its environment has TFLite Micro.

    @property
    def emulated(self) -> bool:
        return self.core is not None

    @property
    def machine(self) -> Machine | None:
        return self.core.machine if self.core else None

    @property
    def step_unit(self) -> str:
        return "instructions" if self.machine else "cycles"

    def estimate_microjoules(self, count: float) -> float | None:
        """What the chip alone takes for `count` of its `step_unit`, or None without a datasheet figure.

        The datasheet's current is taken to grow in proportion to the clock. An instruction is taken as one
        cycle, so the estimate for an instruction count is low: loads, branches and flash waits take longer.
        """
        if self.draw is None:
            return None
        milliwatts = self.draw.milliamps * self.draw.volts
        return 1000 * milliwatts * count / self.draw.clock_hz


# Slow enough for a core whose receive buffer holds 64 bytes, and is emptied once a millisecond.
_SAFE_BAUD = 115_200
_ATMELAVR = "atmelavr@5.3.0"
_ATMEGA328P = Draw(5.2, 5.0, 8_000_000)
_ESP32_C6 = Draw(27, 3.3, 160_000_000)
_ESP8266 = Draw(15, 3.3, 80_000_000)
_NRF52840 = Draw(3.3, 3.0, 64_000_000)
# PlatformIO's own ESP32 platform has no Arduino core for the C6 and H2.
_PIOARDUINO = (
    "https://github.com/pioarduino/platform-espressif32/releases/download/55.03.311/platform-espressif32.zip"
)
# The core's TFLite Micro is compiled with this macro, which changes the layout of its tensors.
_ESP32_OPTIONS = ("build_flags = -DTF_LITE_STATIC_MEMORY",)
# The baud rate divides 16 MHz exactly, which 115,200 does not.
_avr_board = partial(Board, clock_hz=16_000_000, port="avr", baud=500_000, boot_s=2.5)
# The flash is the app's share in the default partition table.
_esp32_board = partial(Board, flash_bytes=1_310_720, port="arduino", lines_reset=True, tflite_micro=True)

BOARDS: dict[str, Board] = {
    board.name: board
    for board in (
        _avr_board(
            name="mega2560",
            title="Arduino Mega 2560",
            mcu="atmega2560",
            flash_bytes=253_952,
            ram_bytes=8192,
            draw=Draw(10, 5.0, 8_000_000),
            core=avr("atmega2560"),
            stock=Stock(_ATMELAVR, "megaatmega2560"),
            bootloader="wiring",
            variant="mega",
        ),
        _avr_board(
            name="uno",
            title="Arduino Uno",
            mcu="atmega328p",
            flash_bytes=32_256,
            ram_bytes=2048,
            draw=_ATMEGA328P,
            core=avr("atmega328p"),
            stock=Stock(_ATMELAVR, "uno"),
            bootloader="arduino",
            variant="standard",
        ),
        _avr_board(
            name="nano",
            title="Arduino Nano",
            mcu="atmega328p",
            flash_bytes=30_720,
            ram_bytes=2048,
            draw=_ATMEGA328P,
            core=avr("atmega328p"),
            stock=Stock(_ATMELAVR, "nanoatmega328new"),
            bootloader="arduino",
            twin="uno",
            variant="standard",  # The Nano's own only adds two to the number of analogue inputs.
        ),
        Board(
            name="rv32imac",
            title="RV32IMAC core",
            mcu="esp32c6",
            flash_bytes=4_194_304,
            ram_bytes=524_288,
            clock_hz=160_000_000,
            port="qemu/rv32",
            draw=_ESP32_C6,
            core=RV32IMAC,
        ),
        Board(
            name="lx106",
            title="Xtensa lx106 core",
            mcu="esp8266",
            flash_bytes=1_048_576,
            ram_bytes=81_920,
            clock_hz=80_000_000,
            port="qemu/lx106",
            draw=_ESP8266,
            core=LX106,
        ),
        Board(
            name="cortex-m4",
            title="Cortex-M4F core",
            mcu="nrf52840",
            flash_bytes=1_048_576,
            ram_bytes=262_144,
            clock_hz=64_000_000,
            port="qemu/cortex-m",
            draw=_NRF52840,
            core=CORTEX_M4,
        ),
        Board(
            name="cortex-m0",
            title="Cortex-M0 core",
            mcu="rp2040",
            flash_bytes=2_097_152,
            ram_bytes=270_336,
            clock_hz=133_000_000,
            port="qemu/cortex-m",
            draw=None,
            core=CORTEX_M0,
        ),
        Board(
            name="rv32imc",
            title="RV32IMC core",
            mcu="esp32c3",
            flash_bytes=4_194_304,
            ram_bytes=327_680,
            clock_hz=160_000_000,
            port="qemu/rv32",
            draw=None,
            core=RV32IMC,
        ),
        _esp32_board(
            name="esp32c6",
            title="ESP32-C6-DevKitC-1",
            mcu="esp32c6",
            ram_bytes=524_288,
            clock_hz=160_000_000,
            draw=_ESP32_C6,
            stock=Stock(_PIOARDUINO, "esp32-c6-devkitc-1", _ESP32_OPTIONS),
            twin="rv32imac",
        ),
        _esp32_board(
            name="esp32h2",
            title="ESP32-H2-DevKitM-1",
            mcu="esp32h2",
            ram_bytes=327_680,
            clock_hz=96_000_000,
            draw=None,
            stock=Stock(_PIOARDUINO, "esp32-h2-devkitm-1", _ESP32_OPTIONS),
            twin="rv32imac",
        ),
        *(
            _esp32_board(
                name=name,
                title=title,
                mcu=name,
                ram_bytes=327_680,
                clock_hz=megahertz * 1_000_000,
                draw=None,
                stock=Stock(_PIOARDUINO, stock, (*_ESP32_OPTIONS, "board_build.partitions = default.csv")),
                # Unlike the lx106, the Xtensa ESP32s divide, and read single bytes from flash.
                twin="rv32imc",
            )
            for name, title, stock, megahertz in (
                ("esp32", "ESP32 Dev Module", "esp32dev", 240),
                ("esp32s3", "ESP32-S3-DevKitC-1", "esp32-s3-devkitc-1", 240),
                ("esp32c3", "ESP32-C3-DevKitM-1", "esp32-c3-devkitm-1", 160),
            )
        ),
        Board(
            name="esp8266",
            title="ESP8266 NodeMCU",
            mcu="esp8266",
            flash_bytes=1_044_464,
            ram_bytes=81_920,
            clock_hz=80_000_000,
            port="arduino",
            draw=_ESP8266,
            stock=Stock("espressif8266@4.2.1", "nodemcuv2"),
            twin="lx106",
            stack_bytes=4096,
            lines_reset=True,
        ),
        Board(
            name="nano33ble",
            title="Arduino Nano 33 BLE",
            mcu="nrf52840",
            flash_bytes=983_040,
            ram_bytes=262_144,
            clock_hz=64_000_000,
            port="arduino",
            draw=_NRF52840,
            stock=Stock(
                "nordicnrf52@10.11.0",
                "nano33ble",
                # That library needs others from the core, which PlatformIO must be allowed to find.
                ("lib_deps = spaziochirale/Chirale_TensorFLowLite@2.0.0", "lib_ldf_mode = chain"),
            ),
            twin="cortex-m4",
            tflite_micro=True,
        ),
        Board(
            name="pico",
            title="Raspberry Pi Pico",
            mcu="rp2040",
            flash_bytes=2_097_152,
            ram_bytes=270_336,
            clock_hz=133_000_000,
            port="arduino",
            draw=None,
            stock=Stock("raspberrypi@1.9.0", "pico"),
            twin="cortex-m0",
        ),
        Board(
            name="nucleo-f401re",
            title="ST Nucleo F401RE",
            mcu="stm32f401ret6",
            flash_bytes=524_288,
            ram_bytes=98_304,
            clock_hz=84_000_000,
            port="arduino",
            draw=None,
            stock=Stock("ststm32@19.6.0", "nucleo_f401re"),
            twin="cortex-m4",
            baud=_SAFE_BAUD,
        ),
    )
}


# For the start of a board file's `cpu`, or else its `mcu`. The first that matches counts.
_TWINS = {
    "cortex-m0": "cortex-m0",
    "cortex-m23": "cortex-m0",
    "cortex": "cortex-m4",
    "esp8266": "lx106",
    "atmega256": "mega2560",
    "atmega128": "mega2560",
    "at": "uno",
    "avr": "uno",
    "": "rv32imc",
}


def get_board(name: str) -> Board:
    """One of the table, or any other of PlatformIO's as PLATFORM:BOARD."""
    if name in BOARDS:
        return BOARDS[name]
    if found := re.fullmatch(r"(\w[\w-]*):([\w-]+)", name, re.ASCII):
        return _described_by_platformio(found[1], found[2])
    raise InputError(
        f"Unknown board {name!r}. Choose from: {', '.join(BOARDS)}. "
        "Name any other of PlatformIO's as PLATFORM:BOARD, such as ststm32:bluepill_f103c8."
    )


def _described_by_platformio(platform: str, board: str) -> Board:
    version, facts = read_board_file(platform, board)
    if "arduino" not in facts.get("frameworks", ()):
        raise InputError(f"PlatformIO has no Arduino core for {platform}:{board}.")
    try:
        mcu, clock_hz = facts["build"]["mcu"], int(facts["build"]["f_cpu"].rstrip("UL"))
        flash_bytes, ram_bytes = facts["upload"]["maximum_size"], facts["upload"]["maximum_ram_size"]
    except KeyError as error:
        raise InputError(f"PlatformIO's file for {platform}:{board} does not give its {error}.") from error
    cpu = facts["build"].get("cpu", mcu).lower()
    return Board(
        name=f"{platform}-{board}",  # It names files and an environment.
        title=facts["name"],
        mcu=mcu,
        flash_bytes=flash_bytes,
        ram_bytes=ram_bytes,
        clock_hz=clock_hz,
        port="arduino",
        draw=None,
        stock=Stock(f"{platform}@{version}", board),
        twin=next(twin for start, twin in _TWINS.items() if cpu.startswith(start)),
        # Some cores reserve the stack, so it must leave room for the rest.
        stack_bytes=BOARDS[mcu].stack_bytes if mcu == "esp8266" else min(ram_bytes // 2, Board.stack_bytes),
        baud=_SAFE_BAUD,
        boot_s=2.5,
        lines_reset=mcu.startswith("esp"),
    )
