"""The node's pulse counting, against the simulator's rain gauge and anemometer."""

import numpy as np
import pytest
from support.bench_node import MEGA, build_bench_node, printed_readings
from support.logs import sample_log

from fieldcast.hil.simulate.engine import simulate
from fieldcast.hil.simulate.parts import parse_parts
from fieldcast.pipeline.progress import no_bar
from fieldcast.pipeline.settings.table import Settings
from fieldcast.pipeline.trainer import Trainer


def test_the_sleeping_node_counts_the_logs_wind_and_rain(tmp_path):
    settings = Settings(horizon=[1], channel=["temperature", "wind_speed", "rain_rate"])
    bundle = Trainer(sample_log(-1500), settings, no_bar).train("ridge").shipped
    log = {"wind_speed": np.array([0, 0.2, 0.1, np.nan]), "rain_rate": np.array([0, 8.382, 0, 50.292])}
    parts = parse_parts(["anemometer:10", "rain-gauge:11"], MEGA)
    trace = simulate(build_bench_node(bundle, tmp_path), MEGA, parts, 600.0 * np.arange(4), log)
    readings = printed_readings(bundle, trace)
    assert trace.incidents == []
    assert readings["wind_speed"][1:4] == pytest.approx([0.2, 0.1, 0], abs=0.01)  # A cut wire looks calm.
    assert readings["rain_rate"][1:4] == pytest.approx(log["rain_rate"][1:], abs=0.1)
