"""Generated C against the reference: on this computer under sanitizers, and on the emulated boards."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.running import HostNode, assert_exact, on_board
from support.synthetic import random_bundle, wild_readings

from fieldcast.codegen.library import write_library
from fieldcast.forecaster.errors import CheckError
from fieldcast.trainer.scenarios import SCENARIOS

SHAPES = {
    "ordinary": (0, "speed", {}),
    "some channels, 8-bit leaves": (1, "size", {}),
    "as published": (2, "size", {}),
    "daily, saturating": (8, "speed", {"gain": 30}),
    "every second, no trees": (9, "auto", {"trees": 0}),
    "only leaves": (3, "speed", {"splits": 0}),
    "only leaves, packed": (5, "size", {"splits": 0}),
    "switched": (4, "size", {"switched": True, "features": 45}),
    "switched, as published": (11, "speed", {"switched": True, "trees": 2}),
    "the day ahead": (10, "size", {"switched": True, "day_ahead": True, "features": 90, "trees": 0}),
    "the day ahead, hourly": (17, "size", {"switched": True, "day_ahead": True, "features": 60, "trees": 0}),
    "many features": (6, "size", {"features": 300}),
    "very deep": (7, "speed", {"splits": 1500, "lopsided": True, "trees": 2}),
}


def exported(shape, folder, backend="fixed"):
    seed, layout, sizes = SHAPES[shape]
    bundle = random_bundle(seed, **sizes)
    return bundle.forecaster, write_library(bundle, folder / "library", backend, layout)


@pytest.mark.parametrize("shape", SHAPES)
def test_fixed_equals_the_reference_whether_or_not_it_sleeps_between_readings(shape, tmp_path):
    model, library = exported(shape, tmp_path)
    node = HostNode(library, len(model.outputs))

    @settings(max_examples=15)
    @given(st.integers(0, 2**31), st.sampled_from([(), ("resume",)]))
    def check(seed, flags):
        readings = wild_readings(model.front_end, seed)
        assert_exact(model, *readings, node(*readings, *flags))

    check()


@pytest.mark.parametrize("shape", SHAPES)
def test_fixed_equals_the_reference_on_avr(shape, tmp_path):
    model, library = exported(shape, tmp_path)
    readings = wild_readings(model.front_end, 1, 1500)
    board = (
        "mega2560"
        if shape in ("many features", "very deep", "ordinary", "switched") or "day" in shape
        else "uno"
    )
    assert_exact(model, *readings, on_board(library, board, *readings)[1])


def test_tables_past_64_kb_are_read_from_flash(tmp_path):
    bundle = random_bundle(0, trees=45, splits=60)
    readings = wild_readings(bundle.forecaster.front_end, 2, 150)
    firmware, answers = on_board(write_library(bundle, tmp_path / "library"), "mega2560", *readings)
    assert firmware.model_flash_bytes > 2 * 2**16 and firmware.static_ram_bytes == 0
    assert_exact(bundle.forecaster, *readings, answers)


@pytest.mark.parametrize(
    "shape",
    ["ordinary", "as published", "only leaves", "switched", "daily, saturating", "the day ahead, hourly"],
)
def test_m2cgen_follows_the_float_model(shape, tmp_path):
    model, library = exported(shape, tmp_path, "m2cgen")
    readings = wild_readings(model.front_end, 3, 2000)
    answers = HostNode(library, len(model.outputs))(*readings)
    assert not model.mismatches(model.forecast(*readings, in_float=True), *answers).any()


def test_m2cgen_refuses_a_tree_that_would_overflow_its_stack(tmp_path):
    with pytest.raises(CheckError, match="levels deep"):
        exported("very deep", tmp_path, "m2cgen")


@pytest.mark.parametrize(
    ("name", "backend"), [("paper-ridge", "fixed"), ("paper-ridge", "m2cgen"), ("hgb", "m2cgen")]
)
def test_trained_models_pass_on_the_mega_with_faults_that_training_never_saw(
    bundles, dataset, name, backend, tmp_path
):
    model, readings = (
        bundles[name].forecaster,
        (dataset.times[-300:], dataset.readings(SCENARIOS["combined"], 0)[-300:]),
    )
    _, answers = on_board(write_library(bundles[name], tmp_path / "library", backend), "mega2560", *readings)
    assert not model.mismatches(model.forecast(*readings, in_float=backend == "m2cgen"), *answers).any()
    assert np.unique(answers[0][:, 0]).size > 100
