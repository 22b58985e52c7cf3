"""The starter's C, with its network, memory and checked intervals, against the reference."""

import numpy as np
import pytest
from support.bundles import starter
from support.running import HostNode, assert_exact, on_board
from support.synthetic import wild_readings
from support.tflm import EMULATED
from support.weather import counts_of, weather

from fieldcast.codegen.library import write_library


def calm_then_wild(front_end, rows):
    times, values = weather(4, front_end.cadence_s)
    wild_times, wild = wild_readings(front_end, 1, rows)
    readings = np.vstack([counts_of(front_end, values)[:rows], wild])
    return np.r_[times[:rows].astype(np.uint32), wild_times], readings


@pytest.mark.parametrize(
    ("sensor", "every"), [("bme280", "10min"), ("bmp280", "45min"), ("dht22", "1h"), ("thermometer", "7s")]
)
def test_it_is_exact_whether_or_not_it_sleeps_between_readings(sensor, every, tmp_path):
    bundle = starter(sensor, every, frost_below=2.5)
    model = bundle.forecaster
    node = HostNode(write_library(bundle, tmp_path / "library"), len(model.outputs))
    readings = calm_then_wild(model.front_end, 2000)
    for flags in ((), ("resume",)):
        assert_exact(model, *readings, node(*readings, *flags))


@pytest.mark.parametrize("board", EMULATED)
def test_it_is_exact_on_every_core(board, tmp_path):
    bundle = starter()
    readings = calm_then_wild(bundle.forecaster.front_end, 200)
    _, answers = on_board(write_library(bundle, tmp_path / "library"), board, *readings)
    assert_exact(bundle.forecaster, *readings, answers)
