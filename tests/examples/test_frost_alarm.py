import contextlib
import os
import re
import shutil
import subprocess
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
import serial
from docs.pages import PATH, ROOT, blocks, command_lines, follow

from fieldcast.hil.boards import BOARDS
from fieldcast.hil.emulate.emulator import emulate

pytestmark = pytest.mark.xdist_group("example")

EXAMPLE = ROOT / "examples" / "frost-alarm"
WORKFLOW = EXAMPLE / ".github" / "workflows" / "firmware.yml"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example") / EXAMPLE.name
    shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns(".pio", "lib", "out"))
    with contextlib.chdir(folder):
        follow(folder / "README.md")
    return folder


def test_its_own_tests_pass(project):
    suite = ElementTree.parse(project / "out" / "pytest.xml").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["2", "0", "0", "0"]


def test_the_sketch_reports_a_missing_sensor(project):
    firmware = SimpleNamespace(board=BOARDS["uno"], hex=project / ".pio" / "build" / "uno" / "firmware.hex")
    with emulate(firmware) as port, serial.Serial(port, 115200, timeout=20) as line:
        assert line.readline() == b"no forecast: check the sensor\r\n"


def test_the_workflow_runs_the_readmes_commands_and_finds_their_files(project):
    workflow = WORKFLOW.read_text()
    commands = re.findall(r"^ +(?:run: )?((?:fieldcast|pio|pytest) .*)", workflow, re.MULTILINE)
    documented = {line for _, text, _ in blocks(EXAMPLE / "README.md") for line in command_lines(text)}
    assert commands and set(commands) <= documented
    files = re.findall(r"(?:out|\.pio)/[\w./*]+", workflow)
    assert files and [name for name in files if not any(project.glob(name))] == []


def test_the_workflow_passes_actionlint():
    actionlint = shutil.which("actionlint", path=PATH)
    if not actionlint and not os.environ.get("CI"):
        pytest.skip("needs actionlint: see tools/install-actionlint.sh")
    assert actionlint, "CI must have actionlint: see tools/install-actionlint.sh"
    run = subprocess.run([actionlint, WORKFLOW], capture_output=True, text=True, timeout=60)
    assert run.returncode == 0, run.stdout + run.stderr
