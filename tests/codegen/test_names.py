"""What generated C tells a reviewer: names, units, origin and terms."""

import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor
from support.bundles import STORED
from support.running import STRICT, compile_c
from support.synthetic import bundle_of, random_bundle

from fieldcast.codegen.library import write_library, write_sources
from fieldcast.codegen.plain import plain_sources
from fieldcast.forecaster.bundle import load_bundle
from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.forecaster.frontend.features import Feature, Meaning
from fieldcast.forecaster.frontend.front_end import FrontEnd
from fieldcast.forecaster.outputs import list_outputs
from fieldcast.pipeline.converted import convert
from fieldcast.trainer.formulas import Formula, Tree, assemble

BAROMETER = FrontEnd(600, (CHANNELS["pressure"],), (), {"pressure": 0})


def compile_for_avr(library):
    for source in library.glob("src/*.c"):
        compile_c("avr-gcc", "-mmcu=atmega2560", "-std=c99", *STRICT, "-fsyntax-only", source)


@pytest.mark.parametrize(
    ("backend", "layout", "split", "term"),
    [
        (
            "fixed",
            "speed",
            "x[SLOT_PRESSURE_CHANGE_3H] < -388) { /* -3.88 hPa */",
            "/* SLOT_PRESSURE_20MIN_AGO */",
        ),
        (
            "fixed",
            "size",
            "FC_SPLIT(SLOT_PRESSURE_CHANGE_3H, -389, FC_TWO_LEAVES), FC_LEAF(-51200), /* up to -3.89 hPa */",
            "/* SLOT_PRESSURE_20MIN_AGO */",
        ),
        (
            "m2cgen",
            "auto",
            "input[SLOT_PRESSURE_CHANGE_3H] <= -389.0) { /* -3.89 hPa */",
            "input[SLOT_PRESSURE_20MIN_AGO] * 0.5",
        ),
    ],
)
def test_a_model_names_its_parts_and_shows_real_thresholds(backend, layout, split, term, tmp_path):
    tree = Tree(np.array([0, -1, -1]), np.array([-389.0, -50, 50]), np.array([2, 0, 0]))
    features = [Feature("change", "pressure", 18), Feature("lag", "pressure", 2)]
    outputs = list_outputs(BAROMETER, [("pressure", 6)])
    bundle = bundle_of(BAROMETER, features, assemble([Formula(0, {1: 0.5}, (tree,))], 2), outputs, 0)
    source = (write_library(bundle, tmp_path, backend, layout) / "src" / "fieldcast_model.c").read_text()
    assert split in source and term in source and "pressure_change_in_1h_trees" in source
    assert "SLOT_PRESSURE_20MIN_AGO = 1, /* 0.01 hPa, from 800 */" in source


def test_a_moving_average_has_its_time_constant_and_its_finer_unit():
    assert Feature("deviation", "pressure", 3).meaning(BAROMETER) == Meaning(
        "pressure_deviation_80min", "hPa", 800
    )


def test_a_stored_bundle_states_its_origin_errors_and_terms(tmp_path):
    bundle = load_bundle(STORED / "auto.fieldcast")
    sources, training = write_library(bundle, tmp_path) / "src", bundle.training
    header = (sources / "fieldcast.h").read_text()
    assert training.data_hash in header and training.splits[0].first in header and "not recorded" in header
    errors = re.search(rf"{bundle.forecaster.value_outputs[-1].name} +(\S+) +(\S+)", header).groups()
    assert tuple(map(float, errors)) == pytest.approx(training.test_mae[-1], 1e-3)
    assert all("under any licence" in path.read_text() for path in sources.glob("*.h"))


def test_the_name_of_a_log_stays_text(tmp_path):
    bundle = random_bundle(0)
    bundle = replace(bundle, training=replace(bundle.training, log_name="roof */\n#error ??/\n/*.csv"))
    compile_for_avr(write_library(bundle, tmp_path))
    assert "on roof " in (tmp_path / "src" / "fieldcast.h").read_text()


@pytest.mark.parametrize("backend", ["fixed", "m2cgen"])
def test_a_converted_model_names_its_columns_whatever_they_are(backend, tmp_path):
    rows = np.random.default_rng(0).integers(2, size=(80, 4)) * 10.0 + 1000
    model = convert(DecisionTreeRegressor().fit(rows, rows.sum(axis=1)), rows, backend=backend).model
    sources = plain_sources(model, "A tree.", "model", "speed", ["PORTB", "portb", "*/ #error", "雨"])
    compile_for_avr(write_sources(sources, tmp_path, "model", "A tree."))
    assert re.findall(r"#define MODEL_FEATURE_\w+ (\d)", sources["src/model.h"]) == list("0123")
    assert "#define MODEL_FEATURE_PORTB 0" in sources["src/model.h"]
    if backend == "m2cgen":
        threshold = re.search(r"\[SLOT_FEATURE_0_PORTB\] <.*/\* (\S+) \*/", sources["src/model_model.c"])[1]
        assert float(threshold) == 1005
