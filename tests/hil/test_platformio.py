"""Plain `pio run`, as a user types it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fieldcast.hil.boards import BOARDS
from fieldcast.hil.emulator import emulate_bootloader
from fieldcast.hil.project import render_config
from fieldcast.hil.replay import connect

ROOT = Path(__file__).parents[2]
# Ends any Python process that looks up a host or opens a connection, before it does so.
TRIPWIRE = """
import os, sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname"):
        print("network use:", event, arguments, flush=True)
        os._exit(99)
sys.addaudithook(refuse)
"""


@pytest.fixture
def pio_run(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(TRIPWIRE)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PLATFORMIO_")}

    def run(project, *arguments):
        return subprocess.run(
            [Path(sys.executable).with_name("pio"), "run", *arguments],
            cwd=project,
            env=environment | {"PYTHONPATH": str(tmp_path)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )

    return run


@pytest.fixture
def checkout(tmp_path):
    root = tmp_path / "a checkout é"
    shutil.copytree(ROOT / "firmware", root / "firmware")
    shutil.copy(ROOT / "platformio.ini", root)
    return root


def test_the_root_file_follows_the_board_table():
    assert (ROOT / "platformio.ini").read_text() == render_config()


def test_the_root_project_builds_the_same_images_offline(checkout, pio_run, probe_library, probe_firmware):
    shutil.copytree(probe_library(), checkout / "out" / "library")
    run = pio_run(checkout)
    assert run.returncode == 0, run.stdout
    for name in ("mega2560", "uno", "rv32imac", "lx106", "cortex-m4"):
        image = checkout / ".pio" / "build" / name / "firmware.hex"
        assert image.read_bytes() == probe_firmware(name).hex.read_bytes()


def test_the_root_project_asks_for_a_library(checkout, pio_run):
    run = pio_run(checkout, "-e", "uno")
    assert run.returncode == 1, run.stdout
    assert "no exported library in" in run.stdout


def test_a_built_project_can_be_moved_and_uploaded(pio_run, probe_firmware, check_replay, tmp_path):
    mega = BOARDS["mega2560"]
    project = shutil.copytree(probe_firmware(mega.name).elf.parent, tmp_path / "moved")
    with emulate_bootloader(mega) as port:
        run = pio_run(project, "-t", "upload", "--upload-port", port)
        assert run.returncode == 0, run.stdout
        with connect(port, mega) as device:
            check_replay(device, 10)
