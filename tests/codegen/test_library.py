"""The library as a firmware engineer meets it."""

import subprocess

import pytest
import serial
from support.running import STRICT, compile_c
from support.synthetic import random_bundle

from fieldcast.codegen.library import write_library
from fieldcast.forecaster.errors import InputError
from fieldcast.hil.boards import get_board
from fieldcast.hil.build.image import Firmware
from fieldcast.hil.emulate.emulator import emulate
from fieldcast.hil.paths import ARDUINO_CORE

TWO_MODELS = """
#include "north.h"
#include "north.h"
#include "south.h"
#include <cmath>
int main() {
    north_state one; south_state other; north_forecast a; south_forecast b;
    north_init(&one); south_init(&other);
    int16_t readings[NORTH_INPUTS] = {0};
    readings[NORTH_IN_PRESSURE] = NORTH_PRESSURE_COUNT(1013.25);
    readings[NORTH_IN_TEMPERATURE] = NORTH_TEMPERATURE_COUNT(NAN);
    north_step(&one, 0, readings, &a); south_step(&other, 0, readings, &b);
    const bool forecast = std::fabs(SOUTH_PRESSURE_VALUE(b.value[SOUTH_OUT_PRESSURE_1]) - 1013.25f) < 1;
    return forecast && a.status[NORTH_OUT_TEMPERATURE_1] == NORTH_INVALID ? 0 : 1;
}
"""


def test_two_models_link_into_one_cpp_program(bundles, tmp_path):
    for prefix, model in (("north", "ridge"), ("south", "hgb")):
        for source in write_library(bundles[model], tmp_path / prefix, layout="size", prefix=prefix).glob(
            "src/*.c"
        ):
            compile_c("gcc", "-c", source, "-o", tmp_path / f"{source.stem}.o")
    (tmp_path / "main.cpp").write_text(TWO_MODELS)
    includes = [f"-I{tmp_path / prefix / 'src'}" for prefix in ("north", "south")]
    compile_c(
        "g++",
        "-std=c++11",
        *STRICT,
        *includes,
        tmp_path / "main.cpp",
        *tmp_path.glob("*.o"),
        "-o",
        tmp_path / "both",
    )
    assert subprocess.run(tmp_path / "both").returncode == 0


@pytest.mark.parametrize(
    ("mcu", "level", "layout"),
    [
        ("atmega328p", "-Os", "size"),
        ("atmega2560", "-O2", "speed"),
        ("atmega2560", "-O0", "size"),
        ("atmega328p", "-O0", "balanced"),
    ],
)
def test_fixed_compiles_cleanly_and_needs_no_float_division_or_ram(mcu, level, layout, tmp_path):
    for source in write_library(random_bundle(0), tmp_path / "library", layout=layout).glob("src/*.c"):
        compile_c(
            "avr-gcc", f"-mmcu={mcu}", "-std=c99", level, *STRICT, "-c", source, "-o", tmp_path / "part.o"
        )
        listing = subprocess.run(
            ["avr-nm", tmp_path / "part.o"], capture_output=True, text=True, check=True
        ).stdout
        symbols = [line.split()[-2:] for line in listing.splitlines()]
        assert any(kind == "T" for kind, _ in symbols)
        assert not [
            name
            for kind, name in symbols
            if kind in "bBdDrRC" or (kind == "U" and ("div" in name or "sf" in name))
        ]


def test_the_example_sketch_forecasts_from_typed_readings(bundles, tmp_path):
    library, elf, image = (
        write_library(bundles["ridge"], tmp_path / "library"),
        tmp_path / "a.elf",
        tmp_path / "a.hex",
    )
    core = ARDUINO_CORE / "cores" / "arduino"
    parts = [
        "main.cpp",
        "Print.cpp",
        "Stream.cpp",
        "HardwareSerial.cpp",
        "HardwareSerial0.cpp",
        "abi.cpp",
        "wiring.c",
        "hooks.c",
    ]
    flags = [
        "-mmcu=atmega328p",
        "-DF_CPU=16000000L",
        "-Os",
        "-flto",
        "-w",
        "-std=gnu++11",
        "-Wl,--gc-sections",
    ]
    folders = [f"-I{folder}" for folder in (core, ARDUINO_CORE / "variants" / "standard", library / "src")]
    sources = [*(core / part for part in parts), *library.glob("src/*.c"), "-xc++", *library.rglob("*.ino")]
    compile_c("avr-gcc", *flags, *folders, *sources, "-o", elf)
    compile_c("avr-objcopy", "-O", "ihex", elf, image)
    with (
        emulate(Firmware(get_board("uno"), elf, image, *[0] * 6)) as port,
        serial.Serial(port, timeout=0.5) as line,
    ):
        answer = b""
        for second in range(600, 12000, 600):
            line.write(b"%d 12.5 80 1001.5 3 270 0\r\n" % second)
            if answer := answer + line.read(2000):
                break
    name, value = answer.decode().splitlines()[0].split(": ")
    assert name == "temperature in 600 s" and float(value.split()[0]) == pytest.approx(12.5, abs=0.3)


def test_an_export_replaces_an_earlier_one_but_never_a_users_files(bundles, tmp_path):
    def contents(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    write_library(bundles["hgb"], tmp_path / "lib", layout="size", prefix="old")
    again, fresh = (write_library(bundles["ridge"], tmp_path / name) for name in ("lib", "fresh"))
    assert contents(again) == contents(fresh)
    (again / "src" / "mine.c").write_text("int mine;")
    write_library(bundles["hgb"], again)
    assert (again / "src" / "mine.c").read_text() == "int mine;"


def test_the_manifest_has_the_url_that_arduino_lint_demands(bundles, tmp_path):
    lines = (write_library(bundles["ridge"], tmp_path) / "library.properties").read_text().splitlines()
    assert dict(line.split("=", 1) for line in lines)["url"].startswith("https://")


@pytest.mark.parametrize("prefix", ["9lives", "a b", "x;", "string", "../up", "ok\n"])
def test_a_prefix_must_be_a_safe_name(bundles, tmp_path, prefix):
    with pytest.raises(InputError, match="prefix"):
        write_library(bundles["ridge"], tmp_path / "lib", prefix=prefix)
