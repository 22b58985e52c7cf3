from dataclasses import replace

import numpy as np
import pytest
from support.logs import sample_log
from support.running import assert_exact, on_board
from support.tflm import EMULATED, interpret

import fieldcast
from fieldcast.codegen.library import write_library
from fieldcast.forecaster.bundle import load_bundle
from fieldcast.forecaster.frontend.cleaning import clean
from fieldcast.forecaster.frontend.features import evaluate_features
from fieldcast.trainer.job import Job
from fieldcast.trainer.models import keras_lstm, recurrent
from fieldcast.trainer.scenarios import SCENARIOS
from fieldcast.trainer.scores import score_on_host
from fieldcast.trainer.training import fit_bundle

pytestmark = pytest.mark.xdist_group("lstm")
BOTH = pytest.mark.parametrize("name", ["lstm", "lstm-stream"])


@pytest.fixture(scope="module")
def degraded(dataset):
    return dataset.times[-250:], dataset.readings(SCENARIOS["combined"], 0)[-250:]


@BOTH
def test_the_saved_tflite_runs_in_tflite_micro_as_the_reference_does(bundles, degraded, name, tmp_path):
    bundle = load_bundle(bundles[name].save_in(tmp_path))
    model, (scaling, layer, _) = bundle.forecaster, bundle.forecaster.integer_graph.layers
    features = evaluate_features(model.front_end, model.features, clean(model.front_end, *degraded))
    slots = np.hstack([features, scaling.evaluate(features)])
    results = interpret((tmp_path / f"{name}.tflite").read_bytes(), layer, slots)
    np.testing.assert_array_equal(results, layer.evaluate(slots))
    assert np.unique(results).size > 50 and len(bundle.tflite) < 6000


@BOTH
@pytest.mark.parametrize("board", EMULATED)
def test_every_board_equals_that_reference(bundles, degraded, name, board, tmp_path):
    _, answers = on_board(write_library(bundles[name], tmp_path / "library"), board, *degraded)
    assert_exact(bundles[name].forecaster, *degraded, answers)


@BOTH
def test_it_beats_persistence_and_integers_cost_it_little(bundles, dataset, name):
    model = bundles[name].forecaster
    integers, floats = (
        score_on_host(dataset, each, SCENARIOS["clean"], 0)
        for each in (model, replace(model, integer_graph=model.float_graph))
    )
    assert integers[0].skill > 0
    assert [score.mae for score in integers[:5]] == pytest.approx(
        [score.mae for score in floats[:5]], rel=0.02
    )


def test_a_stream_forgets_its_start_over_a_year_with_gaps(bundles):
    model, year = bundles["lstm-stream"].forecaster, sample_log()
    readings = model.front_end.encode(year.values)
    kept = np.random.default_rng(0).random(len(readings)) > 0.05
    times, readings = year.times[kept], readings[kept]
    old, fresh = model.forecast(times, readings), model.forecast(times[-700:], readings[-700:])
    assert np.abs(old.values[-500:, 0] - fresh.values[-500:, 0]).max() <= 3


def test_training_is_seeded_and_a_refit_sees_more(dataset, monkeypatch):
    monkeypatch.setattr(keras_lstm, "MAX_EPOCHS", 2)
    first, again, refitted = (
        fit_bundle(Job(dataset, refit=refit), "lstm-stream").tflite for refit in (False, False, True)
    )
    assert first == again != refitted


def test_tflm_gets_the_model_its_three_ops_and_the_same_interface(bundles, tmp_path):
    ours, theirs = (write_library(bundles["lstm"], tmp_path / name, name) for name in ("fixed", "tflm"))
    source = (theirs / "src" / "fieldcast_tflm.cpp").read_text()
    array = source.split("flatbuffer[] = {")[1].split("}")[0]
    assert bytes(int(byte) for byte in array.replace(",", " ").split()) == bundles["lstm"].tflite
    assert source.count("resolver.Add") == 3 and not (theirs / "src" / "fc-lstm.h").exists()
    calls = [
        [line for line in (each / "src" / "fieldcast.h").read_text().splitlines() if line.endswith(");")]
        for each in (ours, theirs)
    ]
    assert calls[0] == calls[1] != []


@pytest.mark.parametrize(
    ("name", "backend"), [("lstm", "m2cgen"), ("lstm-stream", "tflm"), ("ridge", "tflm")]
)
def test_a_back_end_names_what_it_takes(bundles, name, backend, tmp_path):
    with pytest.raises(fieldcast.InputError, match="takes only"):
        fieldcast.export(bundles[name], backend=backend, out=tmp_path / "library")


def test_without_tensorflow_the_extra_is_named(monkeypatch):
    monkeypatch.setattr(recurrent, "find_spec", lambda name: None)
    with pytest.raises(fieldcast.MissingToolError, match=r"\[lstm\]"):
        fieldcast.train(model="lstm")
