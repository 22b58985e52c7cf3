"""The 32-bit cores under QEMU: meters, sizes, failures, and generated libraries against their reference."""

import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from support.running import assert_exact, on_board
from support.synthetic import random_bundle, wild_readings

from fieldcast.codegen.library import write_library
from fieldcast.forecaster.errors import CheckError
from fieldcast.hil.boards import BOARDS
from fieldcast.hil.build.image import build_firmware
from fieldcast.hil.emulate.emulator import emulate
from fieldcast.hil.paths import FIRMWARE_SOURCES
from fieldcast.hil.replay import connect, running

HANG, TRAP, OVERFLOW = 0xFFFFFF01, 0xFFFFFF02, 0xFFFFFF03


CORES = ["rv32imac", "lx106", "cortex-m4", "cortex-m0", "rv32imc"]
every_core = pytest.mark.parametrize("board", CORES, indirect=True)


@pytest.fixture(params=CORES[:3])  # The other two share their ports with these.
def board(request):
    return BOARDS[request.param]


def output_of(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


def call_instructions(firmware, routine):
    """What the caller runs between starting and stopping the meter: its register moves and the call."""
    listing = output_of(f"{firmware.board.core.triplet}-objdump", "-d", firmware.elf)
    spans = re.findall(r"<hil_port_count_start>\n((?:.*\n)*?).*<hil_port_count_stop>", listing)
    (timed,) = (span for span in spans if f"<{routine}>" in span)
    return len(timed.splitlines())


@every_core
def test_both_meters_are_exact(board, probe_firmware):
    firmware = probe_firmware(board.name, KNOWN_COST=1)
    loops = np.array([*range(1, 1000), 500_000, 10_000_003])
    readings = np.zeros((len(loops), 8), np.int16)
    readings[:, 1] = np.random.default_rng(0).integers(0, 2, len(loops))
    with emulate(firmware) as port, connect(port, board) as device:
        for peak in (20_000, 48, 1008):
            readings[:, 0] = 16
            readings[700, 0] = peak
            replay = device.replay(loops, readings)
            body = 8 + 2 * loops + readings[:, 1]
            np.testing.assert_array_equal(
                replay.step_counts, body + call_instructions(firmware, "probe_step")
            )
            assert set(replay.model_counts) == {4 + call_instructions(firmware, "probe_model")}
            assert (replay.stack_bytes, replay.model_stack_bytes) == (peak, 64)


def test_replays_and_reconnections(board, probe_firmware, check_replay):
    with emulate(probe_firmware(board.name, INPUTS=130, OUTPUTS=64)) as port:
        for steps in (17_000, 0, 1):
            with connect(port, board) as device:
                check_replay(device, steps)


def test_sizes_count_tables_where_they_lie_and_no_dead_code(board, probe_firmware):
    def with_tables(size, extra=""):
        declarations = f"const uint8_t fixed[{size}] = {{1}}; uint8_t varying[{2 * size}] = {{1}}; {extra}"
        model = "work->result = fixed[work->steps] + varying[work->steps];"
        return probe_firmware(board.name, declarations=declarations, model=model)

    small, large = with_tables(400), with_tables(800, "const uint8_t unused[5000] = {1};")
    assert large.flash_bytes - small.flash_bytes == large.model_flash_bytes - small.model_flash_bytes == 1200
    assert large.static_ram_bytes == large.model_ram_bytes == (2400 if board.name == "lx106" else 1600)
    text, data, bss = map(int, output_of(f"{board.core.triplet}-size", large.elf).splitlines()[1].split()[:3])
    assert (large.image_flash_bytes, large.image_ram_bytes) == (text + data, data + bss)


@pytest.mark.parametrize(
    ("declarations", "message"),
    [
        ("const char big[1200000] = {1};", r"1,200,\d{3} bytes of flash .* has 1,048,576"),
        ("char big[270000];", r"at least 27\d,\d{3} bytes of RAM .* has 262,144"),
        ("#define big (volatile char[40000]){0}", r"40,\d{3} bytes of stack, .* has 32,768"),
    ],
)
def test_a_model_that_is_too_large(probe_firmware, declarations, message):
    with pytest.raises(CheckError, match=f"does not fit .* {message}"):
        probe_firmware("cortex-m4", declarations=declarations, model="work->result = big[work->steps];")


def test_a_library_in_cpp_has_its_constructors_run(board, probe_library, check_replay):
    library = probe_library(OWN_MODEL=1)
    (library / "src" / "model.cpp").write_text(
        'extern "C" {\n#include "probe.h"\n}\n'
        "static volatile uint8_t seed = 20;\n"
        "static struct Doubled { uint8_t value; Doubled() : value(2 * seed) {} } doubled;\n"
        "void probe_model(probe_work *work) {\n"
        "static uint8_t once = seed; work->result = doubled.value + once; }\n"
    )
    firmware = build_firmware(library, board, library.parent / "with a space, é")
    with emulate(firmware) as port, connect(port, board) as device:
        check_replay(device, 10, model_result=60)


@pytest.mark.parametrize(
    ("trigger", "message"), [(HANG, "has hung"), (TRAP, "has crashed"), (OVERFLOW, "its stack overflowed")]
)
def test_a_failing_board_is_diagnosed(board, probe_firmware, trigger, message):
    with (
        emulate(probe_firmware(board.name)) as port,
        connect(port, board, timeout_s=1 if trigger == HANG else 8) as device,
        pytest.raises(CheckError, match=message),
    ):
        device.replay([1, trigger], np.zeros((2, 8), np.int16))


@pytest.mark.parametrize(
    ("name", "richer", "model"),
    [
        ("rv32imc", "rv32imac", 'asm volatile(".insn r 0x2F, 2, 0, zero, sp, zero");'),
        ("cortex-m0", "cortex-m4", 'asm volatile(".inst.w 0xFAB0F080" ::: "r0");'),
        ("cortex-m0", "cortex-m4", 'asm volatile("mov r0, sp; add r0, #1; ldr r0, [r0]" ::: "r0", "cc");'),
    ],
    ids=["amoadd.w", "clz", "unaligned load"],
)
def test_a_core_traps_on_what_only_a_richer_one_can_do(probe_firmware, check_replay, name, richer, model):
    with running(probe_firmware(richer, model=model)) as device:
        check_replay(device, 1)
    with running(probe_firmware(name, model=model)) as device, pytest.raises(CheckError, match="has crashed"):
        check_replay(device, 1)


def test_an_image_that_qemu_cannot_load(probe_firmware, tmp_path):
    firmware = replace(probe_firmware("cortex-m4"), elf=tmp_path / "absent.elf")
    with pytest.raises(CheckError, match=r"(?s)did not start.*absent.elf"), emulate(firmware):
        pass


@pytest.mark.parametrize(
    ("seed", "layout", "sizes"),
    [(0, "speed", {}), (1, "size", {}), (8, "speed", {"gain": 30}), (6, "size", {"features": 300})],
    ids=["ordinary", "8-bit leaves", "saturating", "many features"],
)
@every_core
def test_fixed_equals_the_reference(board, seed, layout, sizes, tmp_path):
    bundle = random_bundle(seed, **sizes)
    library = write_library(bundle, tmp_path / "library", "fixed", layout)
    readings = wild_readings(bundle.forecaster.front_end, 1, 5000)
    firmware, answers = on_board(library, board.name, *readings)
    assert_exact(bundle.forecaster, *readings, answers)
    assert firmware.static_ram_bytes == 0


@every_core
def test_m2cgen_follows_the_float_model_where_the_compiler_has_floats(board, tmp_path):
    bundle = random_bundle(0)
    model, library = bundle.forecaster, write_library(bundle, tmp_path / "library", "m2cgen")
    readings = wild_readings(model.front_end, 3, 2000)
    if board.name == "lx106":
        with pytest.raises(CheckError, match=r"has no floating point.*--backend fixed"):
            on_board(library, board.name, *readings)
    else:
        _, answers = on_board(library, board.name, *readings)
        assert not model.mismatches(model.forecast(*readings, in_float=True), *answers).any()


def test_the_esp8266_reads_tables_only_in_words():
    """QEMU allows the narrow loads on which the chip's flash faults, so the code itself is checked."""
    source = (
        '#include "fc-flash.h"\nFC_TABLE(table) = {1, 2, 3, 4, 5, 6, 7, 8};\n'
        "int32_t read(int at) { fc_cursor c = fc_open(FC_ADDRESS(table) + at); return fc_next_32(&c); }\n"
    )
    core = BOARDS["lx106"].core
    command = [core.compiler, *core.flags, f"-I{FIRMWARE_SOURCES}/runtime", "-Os", "-S", "-xc", "-", "-o-"]
    assembly = output_of(*command, input=source)
    assert ".irom.text.table" in assembly and "l32i" in assembly
    assert not re.search(r"\bl(8|16)[us]i\b", assembly)
