import contextlib
import os
import re
import runpy
import shutil
import subprocess
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from docs.pages import PATH, ROOT, blocks, command_lines, follow

import fieldcast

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


def with_mistake(project, tmp_path, right, wrong):
    """The example's tests, in a copy whose sketch has one mistake."""
    broken = shutil.copytree(project, tmp_path / "broken", ignore=shutil.ignore_patterns(".pio"))
    sketch = broken / "src" / "main.cpp"
    assert sketch.read_text().count(right) == 1
    sketch.write_text(sketch.read_text().replace(right, wrong))
    return SimpleNamespace(**runpy.run_path(broken / "tests" / "test_alarm.py"))


def test_an_inverted_alarm_fails_its_tests(project, tmp_path):
    tests = with_mistake(project, tmp_path, "LED_BUILTIN, frost_likely", "LED_BUILTIN, !frost_likely")
    november = tests.november.__wrapped__(fieldcast.simulate)
    with pytest.raises(AssertionError, match="0 of 4 onsets were warned of at least 1h before"):
        tests.test_the_alarm_is_on_an_hour_before_each_frost(november)
    with pytest.raises(AssertionError, match="Pin 13 was on while temperature > 10") as warm:
        tests.test_the_alarm_is_never_on_above_10_degrees(november)
    warm.match(r"2016-11-14 11:10:00 +10\.23 +1 .*chance of frost \d+% <--")


def test_a_sketch_that_takes_a_dead_sensor_for_a_mild_night_fails_its_tests(project, tmp_path):
    tests = with_mistake(project, tmp_path, "LED_BUILTIN, HIGH", "LED_BUILTIN, LOW")
    with pytest.raises(AssertionError, match=r"(?s)Pin 13 was off while.*NaN +0 +no forecast"):
        tests.test_a_dead_sensor_does_not_pass_for_a_mild_night(fieldcast.simulate)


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
