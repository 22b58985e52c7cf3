"""The boards that have no emulator. No stock environment is run here: it would go online."""

import json
import re
from dataclasses import replace

import pytest
from support.bootloader import emulate_bootloader
from support.offline import run_without_network

from fieldcast.forecaster.errors import InputError, MissingToolError
from fieldcast.hil.boards import BOARDS, Stock, get_board
from fieldcast.hil.build import pio
from fieldcast.hil.build.image import build_firmware
from fieldcast.hil.build.project import render_config
from fieldcast.hil.build.upload import upload
from fieldcast.hil.doctor import require_board
from fieldcast.hil.link import open_port
from fieldcast.hil.paths import ARDUINO_CORE
from fieldcast.hil.replay import connect, running

HARDWARE = [
    "esp32c6",
    "esp32h2",
    "esp8266",
    "nano33ble",
    "esp32",
    "esp32s3",
    "esp32c3",
    "pico",
    "nucleo-f401re",
]
BUILD_EACH = """
import sys, time, pathlib
from fieldcast.forecaster.errors import MissingToolError
from fieldcast.hil import boards
from fieldcast.hil.build.image import build_firmware
for name in sys.argv[2:]:
    start = time.monotonic()
    try:
        build_firmware(pathlib.Path(sys.argv[1]), boards.BOARDS[name], pathlib.Path(name))
    except MissingToolError as error:
        print(time.monotonic() - start, error)
"""


@pytest.mark.parametrize("name", HARDWARE)
def test_a_replay_needs_a_port(name):
    with pytest.raises(InputError, match=r"has no emulator.*--port.*--board (rv32ima?c|lx106|cortex-m[04])"):
        require_board(BOARDS[name], emulate=True, flash=False)


@pytest.mark.parametrize(
    "board", [each for each in BOARDS.values() if each.stock], ids=lambda each: each.name
)
def test_every_download_is_pinned_to_one_version(board):
    libraries = [line for line in board.stock.options if line.startswith("lib_deps")]
    for spec in (board.stock.platform, *libraries):
        assert re.search(r"@\d+\.\d+\.\d+$|/download/\d+\.\d+\.\d+/", spec), spec


def test_an_emulated_core_cannot_be_flashed():
    with pytest.raises(InputError, match="cannot be flashed"):
        require_board(BOARDS["rv32imac"], emulate=False, flash=True)


def test_without_a_network_a_build_says_so_at_once(probe_library, tmp_path):
    run = run_without_network(BUILD_EACH, [probe_library(), *HARDWARE], tmp_path)
    lines = run.stdout.splitlines()
    assert len(lines) == len(HARDWARE), run.stderr
    assert all("there is no network" in line and float(line.split()[0]) < 4 for line in lines)


def test_the_path_of_a_stock_board_from_build_to_replay(probe_library, check_replay, tmp_path, monkeypatch):
    """The Uno, described as a hardware board is, with the offline platform in place of a stock one."""
    dependency = tmp_path / "TensorFlow_stand_in"
    dependency.mkdir()
    (dependency / "library.json").write_text(json.dumps({"name": dependency.name, "version": "1.0.0"}))
    (dependency / "interpreter.h").write_text("char interpret(void);\n")
    (dependency / "interpreter.c").write_text(
        "char arena[300] = {7}; char interpret(void) { return *arena; }\n"
    )
    library = probe_library(declarations="#include <interpreter.h>", model="work->result = interpret();")
    options = (
        f"lib_deps = symlink://{dependency}",
        "platform_packages = platformio/tool-scons@symlink://firmware/offline/scons",
        f"custom_arduino_core = {ARDUINO_CORE}",
        "custom_triplet = avr",
        "custom_machine_flags = -mmcu=atmega328p",
        "board_build.mcu = atmega328p",
        "board_build.f_cpu = 16000000L",
        "board_build.variant = standard",
        "board_upload.maximum_size = 32256",
        "board_upload.maximum_ram_size = 2048",
        "upload_protocol = arduino",
        "upload_speed = 115200",
    )
    uno, stock = BOARDS["uno"], Stock("symlink://firmware/offline", "generic", options)
    board = replace(uno, name="real", core=None, bootloader="", stock=stock, twin="uno")
    monkeypatch.setitem(BOARDS, board.name, board)
    monkeypatch.setenv("FIELDCAST_CACHE", str(tmp_path / "cache"))
    # Only the first build may need a network.
    monkeypatch.setattr(pio, "_reaches_registry", iter([True]).__next__)
    firmware = build_firmware(library, board, tmp_path / "build")
    assert firmware.model_ram_bytes == 300
    assert 300 < firmware.model_flash_bytes < firmware.flash_bytes < firmware.image_flash_bytes
    with emulate_bootloader(uno) as port:
        upload(firmware, port)
        with connect(port, board) as device:
            check_replay(device, 10, model_result=7)


def test_the_generic_port_replays_on_an_emulated_uno_and_times_it_by_micros(
    probe_library, check_replay, tmp_path
):
    library = probe_library(model="__builtin_avr_delay_cycles(50000); work->result = 5;")
    board = replace(BOARDS["uno"], port="arduino", baud=115_200)
    with running(build_firmware(library, board, tmp_path)) as device:
        replay = check_replay(device, 600, model_result=5)
    # micros() moves in steps of 64 cycles, and its interrupt takes about 0.6% of the time.
    assert 50_000 - 64 <= replay.model_counts.min() <= replay.model_counts.max() < 50_700
    assert 0 < replay.stack_bytes < 150


def test_any_other_board_is_described_by_its_platforms_file(tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDCAST_CACHE", str(tmp_path))
    monkeypatch.setattr(pio, "_reaches_registry", lambda: False)
    with pytest.raises(MissingToolError, match="no network"):
        get_board("acme:one")
    boards = tmp_path / "platformio/platforms/acme/boards"
    boards.mkdir(parents=True)
    (boards.parent / "platform.json").write_text('{"version": "1.2.3"}')
    facts = {
        "name": "Acme One",
        "frameworks": ["arduino"],
        "build": {"cpu": "cortex-m0plus", "mcu": "samd21g18a", "f_cpu": "48000000L"},
        "upload": {"maximum_size": 262_144, "maximum_ram_size": 32_768},
    }
    for name, changes in {"one": {}, "bare": {"frameworks": ["cmsis"]}, "vague": {"upload": {}}}.items():
        (boards / f"{name}.json").write_text(json.dumps(facts | changes))
    board = get_board("acme:one")
    assert (board.flash_bytes, board.ram_bytes, board.twin) == (262_144, 32_768, "cortex-m0")
    config = render_config(board)
    assert "[env:acme-one]\nextends = acme-one\nplatform = acme@1.2.3\nboard = one" in config
    assert "-DHIL_CLOCK_HZ=48000000L -DHIL_STACK_BYTES=16384" in config
    refusals = {
        "two": "has no board",
        "bare": "no Arduino core",
        "vague": "maximum_size",
        "../one": "Unknown",
    }
    for name, message in refusals.items():
        with pytest.raises(InputError, match=message):
            get_board(f"acme:{name}")


@pytest.mark.parametrize("name", ["uno", "rv32imac", "esp8266"])
def test_a_library_that_needs_tflite_micro_is_refused_without_it(probe_library, tmp_path, monkeypatch, name):
    monkeypatch.setattr(pio, "_reaches_registry", lambda: False)
    library = probe_library()
    (library / "library.json").write_text(json.dumps({"name": "probe", "keywords": ["tflite-micro"]}))
    with pytest.raises(InputError, match=r"needs TFLite Micro.*esp32c6, esp32h2, .*nano33ble"):
        build_firmware(library, BOARDS[name], tmp_path)


@pytest.mark.parametrize(
    ("name", "asserted"), [("esp32c6", False), ("esp32h2", False), ("esp8266", False), ("nano33ble", True)]
)
def test_control_lines_leave_an_esp_running_and_tell_usb_that_a_host_listens(name, asserted):
    board = BOARDS[name]
    with open_port("loop://", board.baud, release_lines=board.lines_reset) as line:
        assert (line.dsr, line.cts) == (asserted, asserted)  # The loop's echoes of DTR and RTS.


def test_energy_is_current_times_voltage_times_time():
    assert BOARDS["mega2560"].estimate_microjoules(8000) == pytest.approx(10e-3 * 5 * 1e-3 * 1e6)
    assert BOARDS["rv32imac"].estimate_microjoules(160_000) == pytest.approx(27e-3 * 3.3 * 1e-3 * 1e6)
    assert BOARDS["esp32h2"].estimate_microjoules(1000) is None
