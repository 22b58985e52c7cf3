"""Emulated firmware, the simulated radio and the real gateway together."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from support.logs import sample_log

import fieldcast
from fieldcast.cli.parser import main
from fieldcast.demo.coordinator import Coordinator
from fieldcast.demo.field import ORCHARD, demo
from fieldcast.demo.world import Air, World
from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.gateway.settings import GatewaySettings

pytestmark = pytest.mark.xdist_group("field")
START, HOUR = int(sample_log(-1500).times[0]), 3600
SENSOR, VALVE = 0x0013A20000007E11, 0x0013A20000007D13


class Site:
    """A sensor node and a valve node on a link with 20% faulty frames, and a gateway that can die."""

    def __init__(self, power_up, coordinator, folder):
        self.sensor, self.valve, self.coordinator = (
            power_up("node", SENSOR),
            power_up("valve", VALVE),
            coordinator,
        )
        self.database, self.clock_file, self.process = folder / "field.sqlite", folder / "clock", None
        self.clock = np.memmap(self.clock_file, np.float64, "w+", shape=1)
        self.clock[0] = START
        self.world = World([self.sensor, self.valve], START, self._exchange, Air(0.2))
        coordinator.patience_s = 1.5
        # The air is humid, so the rule waters only once the gauge has shown that it works.
        sense, is_rain = self.sensor.sense, np.array(list(CHANNELS)) == "rain_rate"
        self.sensor.sense = lambda time: np.where(is_rain & (time < START + 900), 84, sense(time))

    def _exchange(self, frames):
        self.clock[0] = self.world.now
        self.coordinator.attended = self.process is not None and self.process.poll() is None
        return self.coordinator.exchange(frames)

    def start_gateway(self, dies_at_reading=0, moment=""):
        start = datetime.fromtimestamp(START + HOUR, UTC).strftime("%H:%M")
        rule = {"valve": f"{VALVE:016x}", "sensor": f"{SENSOR:016x}", "times": [start], "minutes": 40}
        rule |= {
            "min_temperature": -20,
            "skip_rain_chance": 100,
            "skip_rain_rate": 99,
            "skip_rain_fallen": 99,
        }
        settings = {
            "database": str(self.database),
            "port": self.coordinator.port,
            "http_port": 0,
            "timezone": "UTC",
            "irrigation": rule,
        }
        script = Path(__file__).with_name("gateway_process.py")
        command = [
            sys.executable,
            script,
            json.dumps(settings),
            self.clock_file,
            str(dies_at_reading),
            moment,
        ]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        assert self.process.stdout.readline() == b"ready\n"

    def let_pass(self, seconds):
        for _ in range(seconds // 20):
            self.world.advance(20)
            self.clock[0] = self.world.now
            with suppress(BrokenPipeError):
                self.process.stdin.write(b"\n")
                self.process.stdout.readline()

    def stored(self):
        with closing(sqlite3.connect(self.database)) as database:
            assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
            return np.array(
                database.execute("SELECT time, temperature FROM readings ORDER BY time").fetchall()
            )


def test_no_reading_is_lost_or_doubled_and_the_valve_closes_on_time(power_up, tmp_path, monkeypatch):
    with Coordinator() as coordinator:
        site = Site(power_up, coordinator, tmp_path)
        try:
            site.start_gateway(9, "before the commit")
            site.let_pass(2 * HOUR)
            assert site.process.poll() == -9 and len(site.stored()) == 8
            (opened, _), (closed, _) = site.valve.valve_changes
            assert START + HOUR <= opened < START + HOUR + 700 and 2400 - 120 < closed - opened <= 2400 + 1
            assert closed > site.stored()[-1, 0] + 1200  # long after the gateway died

            site.let_pass(HOUR + 100)
            site.sensor.chip.tell("reset")
            site.let_pass(5 * HOUR)  # the outage has now lasted over six hours
            site.start_gateway(20, "before the receipt")
            site.let_pass(2 * HOUR)
            assert site.process.poll() == -9 and len(site.stored()) == 28
            site.start_gateway()
            site.let_pass(25 * HOUR)
        finally:
            site.process.kill()
            site.process.communicate()
    times, counts = (np.array(part) for part in zip(*site.sensor.sampled, strict=True))
    stored = site.stored()
    assert len(times) - 1 <= len(stored) <= len(times)  # the last may still be on its way
    assert stored[:, 0] == pytest.approx(times[: len(stored)], abs=15)
    assert stored[:, 1] == pytest.approx(counts[: len(stored), 0] / 100)

    monkeypatch.chdir(tmp_path)
    assert main(["gateway", "--database", str(site.database), "--export", "log.csv"]) == 0
    assert fieldcast.train("log.csv", model="ridge").forecaster.front_end.cadence_s == 600


def test_the_demo_fills_the_page_and_the_database_it_is_given(tmp_path):
    database = tmp_path / "kept.sqlite"
    with demo(GatewaySettings(http_port=0), database) as (gateway, let_pass), sync_playwright() as playwright:
        let_pass(5 * HOUR)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(gateway.url)
        text = page.inner_text("body")
        readings = [gateway.store.readings(node.address, 0, 2**32) for node in gateway.store.nodes()]
    assert (
        main(["gateway", f"--database={database}", f"--export={tmp_path}/log.csv", f"--node={ORCHARD:016x}"])
        == 0
    )
    assert all(name in text for name in ("Orchard", "Meadow", "Valve"))
    assert sorted(map(len, readings))[0] == 0 and sorted(map(len, readings))[1] >= 29
