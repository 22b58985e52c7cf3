"""What users' CI relies on: the pytest plugin, JUnit XML, baselines, and results that survive a failure."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest
from support.bootloader import emulate_bootloader

import fieldcast
from fieldcast.hil import replay

pytestmark = pytest.mark.xdist_group("ci")
CLEAN = ("--scenario", "clean")


@pytest.fixture(scope="module")
def stored(short_log, tmp_path_factory):
    out = tmp_path_factory.mktemp("stored")
    return fieldcast.run(short_log, model="ridge", scenario="clean", retrain=False, out=out)


@pytest.fixture
def hil(cli, stored, short_log):
    return lambda *arguments: cli("hil", stored.out / "ridge.fieldcast", short_log, *arguments)


def outcomes(path):
    return {
        case.get("name"): case.find("failure") is None for case in ElementTree.parse(path).iter("testcase")
    }


def test_an_unchanged_model_keeps_its_baseline(hil, stored):
    code, printed = hil(*CLEAN, "--scenario", "noise", "--baseline", stored.json_path, "--max-regression", 0)
    assert code == 0 and "No figure differs" in printed
    assert "Not in the baseline: `ridge-fixed-mega2560, noise`" in printed
    assert list(outcomes("out/junit.xml").values()) == [True] * 5


def test_a_regression_fails_and_a_small_change_or_a_gain_does_not(hil, stored):
    earlier = stored.to_json()
    result = earlier["results"][0]
    result["mae"] |= {"temperature": result["mae"]["temperature"] / 1.03, "a|b\n`<i>": 1.0}
    result["step_mean"] /= 1.01
    result["flash_bytes"] *= 2
    Path("earlier.json").write_text(json.dumps(earlier))
    code, printed = hil(*CLEAN, "--baseline", "earlier.json")
    diff = Path("out/diff.md").read_text()
    rows = [[cell.strip(" `") for cell in line.split("|")[2:-1]] for line in diff.splitlines()[2:]]
    assert code == 1 and diff in printed
    assert [(row[0], *row[3:]) for row in rows] == [
        ("flash_bytes", "-50.0%", ""),
        ("step_mean", "+1.0%", ""),
        ("mae of temperature, 600 s ahead", "+3.0%", "**worse**"),
        ("mae of a b <i>, 600 s ahead", "-", "**worse**"),
    ]
    assert [name for name, passed in outcomes("out/junit.xml").items() if not passed] == [
        "keeps the baseline"
    ]


def test_a_baseline_that_cannot_be_compared_never_passes(hil, stored):
    earlier = stored.to_json()
    earlier["splits"][-1]["rows"] += 1
    Path("other.json").write_text(json.dumps(earlier))
    Path("empty.json").write_text("{}")
    for arguments, wanted, cause in (
        ((*CLEAN, "--baseline", "other.json"), 1, "other readings"),
        (("--scenario", "noise", "--baseline", stored.json_path), 1, "none of these"),
        (("--baseline", "empty.json"), 2, "not a report.json from run or hil: splits Field required"),
        (("--baseline", "absent.json"), 2, "Cannot read"),
        (("--baseline", "out/report.json"), 2, "would overwrite"),
    ):
        code, printed = hil(*arguments)
        assert code == wanted and cause in printed


def emulators():
    return [child for child in psutil.Process().children(recursive=True) if "simavr" in child.name()]


@pytest.fixture
def during_second_replay(monkeypatch):
    def arrange(mishap):
        whole, calls = replay.Device.replay, []

        def disturbed(*arguments):
            calls.append(arguments)
            if len(calls) == 2:
                mishap()
            return whole(*arguments)

        monkeypatch.setattr(replay.Device, "replay", disturbed)

    return arrange


def test_a_board_that_dies_keeps_its_finished_replays(cli, short_log, during_second_replay, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    others = emulators()
    during_second_replay(lambda: [each.kill() for each in emulators() if each not in others])
    models = ("--model", "ridge", "--model", "paper-ridge", "--no-retrain")
    code, printed = cli("run", short_log, *models, *CLEAN, "--scenario", "noise")
    results = json.loads(Path("out/report.json").read_text())["results"]
    assert code == 1 and "disconnected" in printed
    assert [(each["model"], each["scenario"]) for each in results] == [
        ("ridge", "clean"),
        ("paper-ridge", "clean"),
        ("paper-ridge", "noise"),
    ]


def test_ctrl_c_keeps_the_finished_replays_and_ends_the_emulator(hil, during_second_replay, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    others, running = emulators(), []

    def press():
        running.extend(each for each in emulators() if each not in others)
        os.kill(os.getpid(), signal.SIGINT)

    during_second_replay(press)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    code, printed = hil()
    signal.signal(signal.SIGINT, earlier)
    kept = json.loads(Path("out/interrupted/report.json").read_text())
    assert code == 130 and "interrupted/report.html" in printed and not Path("out/report.json").exists()
    assert kept["results"][0]["scenario"] == "clean" and not kept["passed"]
    assert running and not any(each.is_running() for each in running)


USERS_TESTS = """
import pytest

@pytest.fixture(scope="session")
def replayed(board):
    return board.replay({bundle!r}, {log!r}, scenario="clean")

@pytest.mark.parametrize("slack", [0, -1])
class TestLimits:
    def test_flash(self, replayed, slack):
        replayed.assert_flash({flash_bytes} + slack)

    def test_ram(self, replayed, slack):
        replayed.assert_ram({ram_bytes} + slack)

    def test_latency(self, replayed, slack):
        replayed.assert_latency(f"{{({step_max} + slack) / 16}}us")

    def test_mae(self, replayed, slack):
        replayed.assert_mae(temperature={mae[temperature]} + slack / 1000)

@pytest.mark.parametrize("channel", {channels})
def test_skill(replayed, channel):
    replayed.assert_beats_persistence(channel)
"""


@pytest.mark.parametrize("on_a_port", [False, True])
def test_the_plugin_holds_a_board_to_exact_limits(stored, short_log, tmp_path, on_a_port):
    result = stored.results[0]
    bundle, channels = str(stored.out / "ridge.fieldcast"), [*result["mae"], "temprature"]
    tests = USERS_TESTS.format(bundle=bundle, log=str(short_log), channels=channels, **result)
    (tmp_path / "test_node.py").write_text(tests)
    command = [sys.executable, "-m", "pytest", "-p", "fieldcast.testing.plugin", "--junitxml", "junit.xml"]
    with emulate_bootloader(stored.measurements[0].firmware.board) as port:
        subprocess.run(command + ["--fieldcast-port", port] * on_a_port, cwd=tmp_path, timeout=120)
    wanted = {
        f"test_{figure}[mega2560-{slack}]": slack == 0
        for figure in ("flash", "ram", "latency", "mae")
        for slack in (0, -1)
    } | {f"test_skill[mega2560-{name}]": (result["skill"].get(name) or 0) > 0 for name in channels}
    assert outcomes(tmp_path / "junit.xml") == wanted
