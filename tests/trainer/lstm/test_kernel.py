"""The reference against the real TFLite Micro interpreter, and the generated C against the reference."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.running import HostNode, assert_exact, on_board
from support.synthetic import random_lstm_bundle, wild_readings
from support.tflm import EMULATED, interpret

from fieldcast.codegen.library import write_library
from fieldcast.trainer.models.tflite import to_tflite


@settings(max_examples=12)
@given(st.integers(0, 1000), st.sampled_from([0, 12]), st.sampled_from([10, 40, 127]))
def test_the_reference_equals_tflite_micro_on_any_weights(seed, window, reach):
    layer = random_lstm_bundle(seed, window, reach).forecaster.integer_graph.lstm
    slots = np.random.default_rng(seed).laplace(0, 50, (300, layer.first + layer.inputs)).round()
    np.testing.assert_array_equal(layer.evaluate(slots), interpret(to_tflite(layer), layer, slots))


@pytest.mark.parametrize(("seed", "window", "reach"), [(0, 12, 127), (1, 12, 20), (2, 0, 127), (3, 0, 20)])
def test_c_equals_the_reference_under_sanitizers_and_through_sleep(seed, window, reach, tmp_path):
    bundle = random_lstm_bundle(seed, window, reach)
    model = bundle.forecaster
    node = HostNode(write_library(bundle, tmp_path / "library"), len(model.outputs))
    for flags in ((), ("resume",)):
        readings = wild_readings(model.front_end, len(flags))
        assert_exact(model, *readings, node(*readings, *flags))


@pytest.mark.parametrize(
    ("board", "seed", "window"), [*((board, 0, 0) for board in EMULATED), ("uno", 2, 2), ("cortex-m4", 2, 2)]
)
def test_each_cores_kernel_saturates_as_the_reference_does(board, seed, window, tmp_path):
    """Seed 0 has an odd number of inputs, and seed 2 an even one."""
    bundle = random_lstm_bundle(seed, window)
    readings = wild_readings(bundle.forecaster.front_end, 5)
    _, answers = on_board(write_library(bundle, tmp_path / "library"), board, *readings)
    assert_exact(bundle.forecaster, *readings, answers)
