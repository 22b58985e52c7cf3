import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from fieldcast.cli.commands import doctor
from fieldcast.forecaster.errors import CheckError, InputError, MissingToolError
from fieldcast.hil.boards import BOARDS, get_board
from fieldcast.hil.build.image import build_firmware
from fieldcast.hil.doctor import check_tools, require_board
from fieldcast.hil.emulate.emulator import emulate

UNO = BOARDS["uno"]


def test_image_sizes_agree_with_binutils(board, probe_firmware):
    firmware = probe_firmware(board.name)
    report = subprocess.run(["avr-size", firmware.elf], capture_output=True, text=True, check=True).stdout
    text, data, bss = map(int, report.splitlines()[1].split()[:3])
    assert (firmware.image_flash_bytes, firmware.image_ram_bytes) == (text + data, data + bss)
    assert 0 < firmware.model_flash_bytes < firmware.flash_bytes < firmware.image_flash_bytes
    assert firmware.static_ram_bytes == firmware.model_ram_bytes == 0


def test_own_cost_counts_initialised_data_but_not_dead_code(probe_firmware):
    def with_table(size, extra=""):
        declarations = f"uint8_t table[{size}] = {{1}}; {extra}"
        return probe_firmware("uno", declarations=declarations, model="work->result = table[work->steps];")

    small, large = with_table(100), with_table(300, "const uint8_t unused[5000] PROGMEM = {1};")
    assert large.flash_bytes - small.flash_bytes == large.model_flash_bytes - small.model_flash_bytes == 200
    assert large.static_ram_bytes == large.model_ram_bytes == 300


def test_own_cost_counts_float_routines(probe_firmware):
    plain = probe_firmware("uno", model="")
    floating = probe_firmware(
        "uno", declarations="#include <math.h>", model="work->result = exp(work->steps);"
    )
    growth = floating.image_flash_bytes - plain.image_flash_bytes
    assert growth > 1000
    assert floating.flash_bytes - plain.flash_bytes == growth


@pytest.mark.parametrize(
    ("name", "tables", "message"),
    [
        ("uno", 1, r"30,\d{3} bytes of flash .* has 32,256"),
        ("uno", 5, r"150,\d{3} bytes of flash .* has 32,256"),
        ("mega2560", 33, r"99\d,\d{3} bytes of flash .* has 253,952"),
    ],
)
def test_too_much_flash(probe_firmware, flash_tables, name, tables, message):
    with pytest.raises(CheckError, match=f"does not fit .* {message}"):
        probe_firmware(name, **flash_tables(tables))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"SPARE_STATE": 3000}, r"at least 3,\d{3} bytes of RAM .* has 2,048"),
        ({"model": "volatile char big[1950]; big[work->steps] = 1;"}, r"2,0\d\d of stack.* has 2,048"),
        ({"declarations": "char big[40000];", "model": ""}, "an array of more than 32,767 bytes"),
    ],
)
def test_too_much_ram(probe_firmware, options, message):
    with pytest.raises(CheckError, match=f"does not fit .*{message}"):
        probe_firmware("uno", **options)


def test_a_failed_build_keeps_the_earlier_one(probe_library, tmp_path):
    firmware = build_firmware(probe_library(), UNO, tmp_path)
    before = firmware.elf.read_bytes(), firmware.hex.read_bytes()
    for model, cause in [
        ("not C", "model.c.*error"),
        ("void absent(void); absent();", "undefined reference"),
    ]:
        with pytest.raises(CheckError, match=cause):
            build_firmware(probe_library(model=model), UNO, tmp_path)
    assert (firmware.elf.read_bytes(), firmware.hex.read_bytes()) == before


def test_builds_at_once_with_a_cold_cache_and_awkward_paths(probe_library, tmp_path, monkeypatch):
    folder = tmp_path / "météo d'été"
    folder.mkdir()
    monkeypatch.setenv("FIELDCAST_CACHE", str(folder / "cache"))
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    library = probe_library().rename(folder / "library")

    def build_and_start(out):
        firmware = build_firmware(library, UNO, out)
        with emulate(firmware):
            return firmware.hex.read_bytes()

    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(build_and_start, [folder, folder / "b", folder / "b"]))) == 1


def test_a_users_own_project_is_not_overwritten(probe_library, tmp_path):
    (tmp_path / "platformio.ini").write_text("mine")
    with pytest.raises(InputError, match="no record of writing"):
        build_firmware(probe_library(), UNO, tmp_path)
    assert (tmp_path / "platformio.ini").read_text() == "mine"


def test_missing_compiler(probe_library, tmp_path, monkeypatch):
    assert all(tool.found for tool in check_tools())
    monkeypatch.setenv("PATH", str(tmp_path))
    assert {"avr-gcc", "gcc", "avrdude"} <= {tool.name for tool in check_tools() if tool.found is None}
    with pytest.raises(MissingToolError, match="apt install gcc-avr"):
        build_firmware(probe_library(), UNO, tmp_path)


def test_doctor_passes_without_the_tools_of_the_32_bit_boards(monkeypatch, capsys):
    which = shutil.which
    absent = ("riscv", "xtensa", "arm-", "qemu")
    monkeypatch.setattr(shutil, "which", lambda name: None if name.startswith(absent) else which(name))
    assert doctor() == 0
    assert "apt install qemu-system-arm" in capsys.readouterr().out
    require_board(UNO, emulate=True, flash=True)
    with pytest.raises(MissingToolError, match="apt install qemu-system-misc"):
        require_board(BOARDS["lx106"], emulate=True, flash=False)
    with pytest.raises(MissingToolError, match="apt install gcc-xtensa-lx106"):
        require_board(BOARDS["lx106"], emulate=False, flash=False)
    absent += ("avrdude",)
    assert doctor() == 1


def test_bad_arguments(tmp_path):
    with pytest.raises(InputError, match="not an exported library"):
        build_firmware(tmp_path, UNO, tmp_path / "out")
    with pytest.raises(InputError, match="mega2560, uno"):
        get_board("due")
