"""The field builds that download their toolchain. They run only where there is no network to go to."""

import pytest
from support.logs import sample_log
from support.offline import run_without_network

from fieldcast.hil.build.field_parts import Power
from fieldcast.pipeline.progress import no_bar
from fieldcast.pipeline.settings.table import Settings
from fieldcast.pipeline.trainer import Trainer

BUILD_EACH = """
import sys, time, fieldcast
from fieldcast.forecaster.errors import MissingToolError
from fieldcast.hil import boards
from fieldcast.hil.build import pio
for app, board, toolchain in (each.split() for each in sys.argv[2:]):
    if toolchain == "downloaded":
        pio._download_mark(boards.BOARDS[board]).write_text(repr(boards.BOARDS[board].stock))
    start = time.monotonic()
    try:
        fieldcast.build(sys.argv[1] if app == "node" else None, app=app, board=board, out="out")
    except MissingToolError as error:
        print(time.monotonic() - start, error)
"""
BUILDS = [
    "node mega2560 absent",
    "node esp32c6 absent",
    "node esp32h2 absent",
    "valve esp32c6 absent",
    "valve esp32h2 absent",
    "node esp32c6 downloaded",  # but not the sensors' libraries
]


def test_without_a_network_real_sensors_and_the_esp32_say_so_at_once(tmp_path):
    bundle = Trainer(sample_log(-1500), Settings(), no_bar).train("ridge").shipped.save_in(tmp_path)
    run = run_without_network(BUILD_EACH, [bundle, *BUILDS], tmp_path)
    lines = run.stdout.splitlines()
    assert len(lines) == len(BUILDS), run.stderr
    assert all("there is no network" in line and float(line.split()[0]) < 10 for line in lines)
    assert not (tmp_path / "out").exists()


def test_battery_life_counts_sleep_boot_radio_waiting_and_switches():
    power = Power(
        sleep_ma=0.1, counting_ma=0.5, running_ma=10, radio_ma=30, boot_s=1, radio_s=2, closure_s=0.01
    )
    # A cycle takes 10 + 80 mA s, a wait of 1 s 10 more, and four closures a second 0.4 mA.
    assert power.battery_days(2400, cadence_s=100) == pytest.approx(100 / (0.1 + 0.9))
    assert power.battery_days(2400, 100, closures_per_s=4, wait_s=1) == pytest.approx(100 / (0.5 + 1 + 0.4))
