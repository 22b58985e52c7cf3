"""The firmware whose vendor code CI cannot install, compiled for its own core against stand-in headers.

This finds mistakes in our code and between our files. It shows nothing about a vendor's code.
"""

import random
import re
import subprocess
from pathlib import Path

import pytest
from support.bundles import STORED
from support.fuzzing import sanitized
from support.running import compile_c
from support.stand_ins import stand_in_flag

from fieldcast.codegen.field import node_settings, valve_settings
from fieldcast.codegen.library import write_library
from fieldcast.forecaster.bundle import load_bundle
from fieldcast.hil.boards import BOARDS
from fieldcast.hil.build.field_parts import SENSORS
from fieldcast.hil.paths import ARDUINO_CORE, FIRMWARE_SOURCES

FIELD, PORTS = FIRMWARE_SOURCES / "field", FIRMWARE_SOURCES / "ports"
CPP_STANDARDS = {
    "mega2560": 11,
    "nano33ble": 14,
    "pico": 14,
    "nucleo-f401re": 17,
    "esp8266": 17,
    "esp32c6": 20,
}
ARDUINO_PORT = [PORTS / "arduino/hil_board.cpp", PORTS / "blocks/hil_blocks.c"]
ADAPTERS = [sensor.adapter for sensor in SENSORS.values() if sensor.adapter]
ADAPTER_SOURCES = [FIELD / "sensors" / f"{name}.cpp" for name in ADAPTERS]


@pytest.fixture
def compile_for(tmp_path):
    """Returns the names that the sources define, and those that they leave to others."""

    def compile_sources(name, sources, *flags):
        board = BOARDS[name]
        core = board.core or BOARDS[board.twin].core
        common = [*core.flags, "-Os", "-Wall", "-Wextra", "-Werror", "-DARDUINO=10807", *flags]
        common += [stand_in_flag(tmp_path / "vendors"), f"-I{tmp_path}", *["-DESP32"] * ("esp32" in name)]
        objects = [tmp_path / f"{number}.o" for number in range(len(sources))]
        for source, target in zip(sources, objects, strict=True):
            cpp = [f"-std=gnu++{CPP_STANDARDS[name]}", "-fno-exceptions"]
            language = ["-std=gnu11"] if source.suffix == ".c" else cpp
            compile_c(core.compiler, *common, *language, "-c", source, "-o", target)
        listing = subprocess.check_output([f"{core.triplet}-nm", "-AgCP", *objects], text=True)
        symbols = [line.split(": ", 1)[1] for line in listing.splitlines()]
        needed = {each.split()[0] for each in symbols if each.split()[-1] == "U"}
        defined = {each.split()[0] for each in symbols if each.split()[-1] != "U"}
        return defined, needed - defined

    return compile_sources


@pytest.fixture
def node_flags(tmp_path):
    def write(pulses, bundle=None):
        bundle = bundle or load_bundle(STORED / "auto.fieldcast")
        (tmp_path / "field_settings.h").write_text(node_settings(bundle.forecaster, ADAPTERS, pulses, 8000))
        (tmp_path / "hil_binding.h").write_text('#include "fieldcast.h"\n')
        library = write_library(bundle, tmp_path / "library") / "src"
        return f"-I{library}", f"-I{FIRMWARE_SOURCES}/runtime", f"-I{FIELD}"

    return write


def esp32_app(app):
    port = [each for each in FIELD.glob("esp32/*.cpp") if not each.stem.endswith("_main")]
    return [*FIELD.glob("*.c"), *FIELD.glob(f"{app}/*.c"), *port, FIELD / "esp32" / f"{app}_main.cpp"]


def assert_whole(defined, missing):
    assert {"setup()", "loop()"} <= defined
    ours = (
        "board_",
        "radio_",
        "node_",
        "valve_",
        "zcl_",
        "read_",
        "register_",
        "remember_",
        "hil_",
        "profile_",
    )
    assert [name for name in missing if name.startswith(ours)] == []


@pytest.mark.parametrize("pulses", [False, True])
def test_the_esp32_node_compiles_with_every_sensor(compile_for, node_flags, starter, pulses):
    sources = [*esp32_app("node"), *ADAPTER_SOURCES]
    assert_whole(
        *compile_for("esp32c6", sources, *node_flags(pulses, None if pulses else starter), f"-I{FIELD}/esp32")
    )


def test_the_esp32_valve_compiles(compile_for, tmp_path):
    (tmp_path / "field_settings.h").write_text(valve_settings())
    assert_whole(*compile_for("esp32c6", esp32_app("valve"), f"-I{FIELD}", f"-I{FIELD}/esp32"))


def test_every_adapter_compiles_with_the_real_core_of_the_mega(compile_for, node_flags):
    core = [f"-I{ARDUINO_CORE / each}" for each in ("cores/arduino", "variants/mega", "libraries/Wire/src")]
    flags = [*node_flags(True), f"-I{FIELD}/mega", "-DF_CPU=16000000L", *core]
    defined, _ = compile_for("mega2560", ADAPTER_SOURCES, *flags)
    assert {f"read_{each.stem}" for each in FIELD.glob("sensors/*.cpp")} <= defined


@pytest.mark.parametrize("name", ["esp32c6", "esp8266", "nano33ble", "pico", "nucleo-f401re"])
def test_the_arduino_port_gives_all_that_the_replay_app_asks(compile_for, name):
    board, replay = BOARDS[name], FIRMWARE_SOURCES / "replay"
    sizes = [f"-DHIL_BAUD={board.baud}L", f"-DHIL_STACK_BYTES={board.stack_bytes}", "-DHIL_CLOCK_HZ=1"]
    mbed = ["-DARDUINO_ARCH_MBED"] * (name in ("nano33ble", "pico"))
    defined, missing = compile_for(name, ARDUINO_PORT, f"-I{replay}", *sizes, *mbed)
    asked = set(re.findall(r"hil_port_\w+", (replay / "hil_port.h").read_text()))
    assert_whole(defined, missing - {"hil_serve"})
    assert asked <= defined and "hil_serve" in missing


def test_on_the_host_the_arduino_port_loses_no_byte_and_counts_none_of_its_own_cycles(tmp_path):
    flags = ["-DESP32", "-DHIL_BAUD=1", "-DHIL_STACK_BYTES=1", stand_in_flag(tmp_path / "vendors")]
    flags += [f"-I{FIRMWARE_SOURCES}/replay", "-DHIL_CLOCK_HZ=1"]
    run = sanitized(tmp_path / "port", *flags, *ARDUINO_PORT, Path(__file__).parent / "host/arduino_port.cpp")
    sent = random.Random(0).randbytes(5000)
    assert run(sent) == b"12345\n" + sent


@pytest.mark.parametrize("name", ["esp32c6", "nano33ble"])
def test_the_tflm_library_compiles_and_its_c_finds_its_cpp(compile_for, tmp_path, name):
    library = write_library(load_bundle(STORED / "lstm.fieldcast"), tmp_path / "library", "tflm")
    defined, missing = compile_for(name, list(library.glob("src/*.c*")))
    assert "fieldcast_invoke" in defined and not any(each.startswith("fieldcast_") for each in missing)
