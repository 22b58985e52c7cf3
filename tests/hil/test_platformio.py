"""Plain `pio run`, as a user types it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.bootloader import emulate_bootloader
from support.bundles import STORED

import fieldcast
from fieldcast.hil.boards import BOARDS
from fieldcast.hil.build.project import render_config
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

    def run(project, *arguments, **variables):
        return subprocess.run(
            [Path(sys.executable).with_name("pio"), "run", *arguments],
            cwd=project,
            env=environment | {"PYTHONPATH": str(tmp_path)} | variables,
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
    for name in (name for name, board in BOARDS.items() if board.emulated):
        image = checkout / ".pio" / "build" / name / "firmware.hex"
        assert image.read_bytes() == probe_firmware(name).hex.read_bytes()


def test_the_root_project_asks_for_a_library(checkout, pio_run):
    run = pio_run(checkout, "-e", "uno")
    assert run.returncode == 1, run.stdout
    assert "no exported library in" in run.stdout


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    return [
        fieldcast.build(
            STORED / f"{name}.fieldcast", app="node", sensor="replay", out=tmp_path_factory.mktemp(name)
        )
        for name in ("auto", "lstm")
    ]


def copy_of(firmware, folder):
    return shutil.copytree(firmware.elf.parent, folder)


def test_nodes_that_share_their_downloaded_libraries_each_hold_their_own_model(nodes, pio_run, tmp_path):
    assert nodes[0].hex.read_bytes() != nodes[1].hex.read_bytes()
    for number, node in enumerate(nodes):
        project = copy_of(node, tmp_path / str(number))
        run = pio_run(project, PLATFORMIO_LIBDEPS_DIR=str(tmp_path / "shared"))
        assert run.returncode == 0, run.stdout
        assert (project / ".pio/build/mega2560/firmware.hex").read_bytes() == node.hex.read_bytes()


@pytest.mark.parametrize("app", ["node", "replay"])
def test_a_project_does_not_compile_with_another_model(app, nodes, pio_run, tmp_path):
    firmware = (
        nodes[0] if app == "node" else fieldcast.build(STORED / "auto.fieldcast", out=tmp_path / "built")
    )
    project = copy_of(firmware, tmp_path / "project")
    shutil.rmtree(project / "library")
    fieldcast.export(STORED / "auto.fieldcast", backend="m2cgen", out=project / "library")
    run = pio_run(project)
    assert run.returncode == 1 and "The library is not the model 0x" in run.stdout, run.stdout
    assert not (project / ".pio/build/mega2560/firmware.elf").exists()


def test_the_librarys_objects_have_names_that_the_esp8266_keeps_in_flash(checkout, pio_run, probe_library):
    """Its core's linker script picks *.c.o and *.cpp.o. The Uno has an Arduino framework too."""
    library = shutil.copytree(probe_library(), checkout / "out" / "library")
    (library / "src" / "extra.cpp").write_text("int unused;\n")
    run = pio_run(checkout, "-e", "uno")
    assert run.returncode == 0, run.stdout
    objects = {path.name for path in (checkout / ".pio/build/uno/library").glob("*.o")}
    assert objects == {"probe.c.o", "extra.cpp.o", "known_cost.S.o"}


def test_a_built_project_can_be_moved_and_uploaded(pio_run, probe_firmware, check_replay, tmp_path):
    mega = BOARDS["mega2560"]
    project = shutil.copytree(probe_firmware(mega.name).elf.parent, tmp_path / "moved")
    with emulate_bootloader(mega) as port:
        run = pio_run(project, "-t", "upload", "--upload-port", port)
        assert run.returncode == 0, run.stdout
        with connect(port, mega) as device:
            check_replay(device, 10)
