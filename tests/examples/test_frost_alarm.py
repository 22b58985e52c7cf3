import contextlib
import os
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from docs.pages import PATH, ROOT, blocks, command_lines, follow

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
    assert [suite.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["5", "0", "0", "0"]


def failures_with(project, tmp_path, right, wrong, selected):
    """What the example's tests say of its sketch with one mistake in it."""
    broken = shutil.copytree(
        project, tmp_path / "broken", ignore=shutil.ignore_patterns(".pio", "__pycache__")
    )
    sketch = broken / "src" / "main.cpp"
    assert sketch.read_text().count(right) == 1
    sketch.write_text(sketch.read_text().replace(right, wrong))
    command = [sys.executable, "-m", "pytest", "-p", "fieldcast.testing.plugin", "--junitxml=out.xml"]
    subprocess.run([*command, "tests/test_alarm.py", "-k", selected], cwd=broken, timeout=300)
    return [failure.get("message") for failure in ElementTree.parse(broken / "out.xml").iter("failure")]


def test_an_inverted_alarm_fails_its_tests(project, tmp_path):
    late, warm = failures_with(project, tmp_path, ">= ALARM_PERCENT", "< ALARM_PERCENT", "the_alarm")
    assert "onsets were warned of at least 1h before" in late
    assert "Pin 13 was on while temperature > 10" in warm
    assert re.search(r"2016-11-\d\d [\d:]+ +1\d\.\d+ +1 .*chance of frost \d+%.*<--", warm)


def test_a_sketch_that_takes_a_dead_sensor_for_a_mild_night_fails_its_tests(project, tmp_path):
    (dead,) = failures_with(project, tmp_path, "LED_BUILTIN, HIGH", "LED_BUILTIN, LOW", "dead_sensor")
    assert "Pin 13 was off while" in dead and "NaN" in dead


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
