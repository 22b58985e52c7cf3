"""The cores that the system's own compilers build for, and how QEMU runs those that it emulates."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Machine:
    """A bare core under QEMU."""

    program: str
    package: str  # Debian's.
    options: str  # Those that choose the machine, and load the image `{elf}`.
    flash_start: int
    ram_start: int
    icount_shift: int  # An instruction takes 2 ** icount_shift ns of the machine's time.
    tick_ns: int  # The period of the counter that the port reads.


@dataclass(frozen=True)
class Core:
    triplet: str
    compiler_package: str
    libc_package: str
    flags: tuple[str, ...]  # For compiling and linking alike.
    machine: Machine | None = None  # Without one, simavr emulates the core.
    lacks: str = ""  # What the compiler's support library cannot do.

    @property
    def compiler(self) -> str:
        return f"{self.triplet}-gcc"


def avr(mcu: str) -> Core:
    return Core("avr", "gcc-avr", "avr-libc", (f"-mmcu={mcu}",))


def _riscv(architecture: str, cpu: str) -> Core:
    """QEMU's `cpu` has just that `architecture`, so any other instruction traps."""
    return Core(
        "riscv64-unknown-elf",
        "gcc-riscv64-unknown-elf",
        "picolibc-riscv64-unknown-elf",
        # The older specification includes the CSR instructions. Naming them would select the wrong libgcc.
        (f"-march={architecture}", "-misa-spec=2.2", "-mabi=ilp32", "--specs=picolibc.specs"),
        Machine(
            "qemu-system-riscv32",
            "qemu-system-misc",
            f"-M virt -cpu {cpu} -bios none -kernel {{elf}}",
            flash_start=0x8000_0000,
            ram_start=0x8100_0000,
            icount_shift=0,
            tick_ns=1,
        ),
    )


def _arm(flags: str, machine: str, icount_shift: int, tick_ns: int) -> Core:
    options = f"-M {machine} -kernel {{elf}}"
    return Core(
        "arm-none-eabi",
        "gcc-arm-none-eabi",
        "libnewlib-arm-none-eabi",
        (*flags.split(), "--specs=nano.specs"),
        Machine("qemu-system-arm", "qemu-system-arm", options, 0, 0x2000_0000, icount_shift, tick_ns),
    )


RV32IMAC = _riscv("rv32imac", "sifive-e31")
RV32IMC = _riscv("rv32imc", "lowrisc-ibex")
LX106 = Core(
    "xtensa-lx106-elf",
    "gcc-xtensa-lx106",
    "picolibc-xtensa-lx106-elf",
    # Libraries take the same paths as on the chip, so their tables are read in aligned words.
    ("-mlongcalls", "-DESP8266"),
    Machine(
        "qemu-system-xtensa",
        "qemu-system-misc",
        "-M sim -cpu lx106 -device loader,file={elf},cpu-num=0",
        flash_start=0x4020_0000,
        ram_start=0x3FFE_8000,
        icount_shift=7,
        tick_ns=25,
    ),
    lacks="floating point, division or 64-bit multiplication",
)
CORTEX_M4 = _arm(
    "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16", "mps2-an386", icount_shift=7, tick_ns=40
)
# QEMU's only Cortex-M0 is the micro:bit's, which is given the Pico's memory.
CORTEX_M0 = _arm(
    "-mcpu=cortex-m0plus -mthumb",
    "microbit -global nrf51-soc.flash-size=2097152 -global nrf51-soc.sram-size=270336",
    icount_shift=9,
    tick_ns=125,
)
