"""Skipping time changes nothing that a sketch does, and a sketch that fails is told how."""

import numpy as np
import pytest
from support.habits import Habits, largest_shift_s

from fieldcast.forecaster.errors import CheckError, InputError
from fieldcast.hil.boards import BOARDS
from fieldcast.hil.simulate.engine import simulate

DAY = 86_400
WAITS = "polls polls_micros delays idles equals remainder masks narrow wraps kicks blinks timer naps"


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return Habits(tmp_path_factory.mktemp("plain"))


@pytest.fixture(scope="module")
def stripped(tmp_path_factory):
    return Habits(tmp_path_factory.mktemp("stripped"), "mega2560", ["-flto", "-s"])


@pytest.mark.parametrize(
    ("build", "habit"), [*(("plain", habit) for habit in WAITS.split()), ("stripped", "delays")]
)
def test_skipping_changes_no_event(request, build, habit):
    sketch = request.getfixturevalue(build)
    skipped, whole = (sketch.play(habit, 4, skip=skip) for skip in (True, False))
    assert len(whole.pins + whole.serial) >= 4
    assert not whole.incidents
    assert largest_shift_s(skipped, whole) < 1e-4
    assert skipped.awake_s == pytest.approx(whole.awake_s, rel=0.05)
    assert skipped.peak_stack_bytes == pytest.approx(whole.peak_stack_bytes, abs=20)


@pytest.mark.parametrize("build", ["plain", "stripped"])
@pytest.mark.parametrize(("habit", "days", "drift_s"), [("waits_long", 51, 0), ("delays_long", 2, 1e-3)])
def test_a_deadline_is_kept_while_the_clocks_wrap(request, build, habit, days, drift_s):
    trace = request.getfixturevalue(build).play(habit, days * DAY, step=600)
    times = np.array([line.time for line in trace.serial])
    assert len(times) == days * DAY // 600
    assert np.abs(np.diff(times) - 600).max() < 2.5e-3
    assert abs(times[-1] - 600 * (len(times) - 1)) < 3e-3 + drift_s * len(times)


def test_a_sleeper_is_hardly_awake(plain):
    trace = plain.play("hibernates", DAY, step=600)
    assert np.median(np.diff([line.time for line in trace.serial])) == pytest.approx(73 * 8.192, abs=0.01)
    assert 0.01 < trace.awake_s < 1


@pytest.mark.parametrize("build", ["plain", "stripped"])
@pytest.mark.parametrize(
    ("habit", "kind"),
    [
        ("hangs", "hang"),
        ("hangs_masked", "hang"),
        ("never_wakes", "never woke"),
        ("starves", "reset"),
        ("calls_null", "reset"),
        ("jumps", "crash"),
        ("scribbles", "crash"),
        ("recurses", "stack overflow"),
    ],
)
def test_a_failure_is_named_with_its_moment(request, build, habit, kind):
    seconds = 4 if kind == "reset" else 365 * DAY
    first = request.getfixturevalue(build).play(habit, seconds, step=seconds / 4).incidents[0]
    assert first.kind == kind
    assert 1 < first.time < 1.02


def test_a_sensor_on_another_pin_is_never_read(plain):
    (incident,) = plain.play("waits_long", DAY, step=600, sensor="tmp36:A3").incidents
    assert incident.kind == "never read"
    assert "temperature" in incident.message


def test_a_busy_firmware_is_refused_with_an_estimate(plain):
    with pytest.raises(CheckError, match=r"busy too much .* would take about \d+ days"):
        plain.play("busy", 365 * DAY, step=DAY)


def test_a_file_that_is_not_for_the_board_is_refused(plain, tmp_path):
    (tmp_path / "cut.elf").write_bytes(plain.elf.read_bytes()[:500])
    for elf, message in ((plain.elf, "not built for"), (tmp_path / "cut.elf", "cut.elf")):
        with pytest.raises(InputError, match=message):
            simulate(elf, BOARDS["mega2560"], [], np.arange(2), {})
