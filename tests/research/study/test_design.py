from dataclasses import replace

import numpy as np
import pytest
from support.logs import dataset_of, sample_log

from fieldcast.forecaster.errors import InputError
from fieldcast.pipeline.settings.table import Settings, gather
from fieldcast.research.study.design import FEATURES, FeatureTable
from fieldcast.research.study.folds import beside_truth, prepared, rolling_folds
from fieldcast.trainer.scenarios import SCENARIOS

CLEAN = SCENARIOS["clean"]
DERIVED = ("wind_u", "wind_v", "kinetic_energy", "turbulence")


def test_wind_targets_follow_their_formulas_in_training_and_in_scoring():
    log = sample_log(-1000)
    design = FeatureTable(dataset_of(log), ("latest",), DERIVED)
    speed, angle = log.values["wind_speed"], np.radians(log.values["wind_direction"])
    gust = np.abs(np.diff(speed, prepend=np.nan)) * 6
    expected = np.column_stack([-speed * np.sin(angle), -speed * np.cos(angle), 0.6125 * speed**2, gust])

    examples, _ = design.examples(CLEAN, 0, horizon=3)
    rows = examples.training
    np.testing.assert_allclose(examples.wanted[rows], expected[rows + 3], rtol=0.01, atol=0.07)
    np.testing.assert_allclose(examples.inputs.windows[rows, :, -1], expected[rows], rtol=0.01, atol=0.07)
    scored = beside_truth(design, CLEAN, 0, 3, dict.fromkeys(DERIVED, np.zeros(1000)))
    for name, column in zip(DERIVED, expected.T, strict=True):
        np.testing.assert_allclose(scored[name].truth[:-3], column[853:])
        np.testing.assert_allclose(scored[name].persistence, column[850:], rtol=0.01, atol=0.07)


def test_no_input_looks_ahead_and_no_example_reaches_the_test_block():
    log = sample_log(-1000)
    changed = {name: np.append(each[:850], each[:150]) for name, each in log.values.items()}
    designs = [
        FeatureTable(dataset_of(each), FEATURES, ("temperature", *DERIVED))
        for each in (log, replace(log, values=changed))
    ]
    first, second = (design.inputs(SCENARIOS["combined"], 0, slice(None))[0].table for design in designs)
    assert np.array_equal(first[:850], second[:850]) and not np.array_equal(first[850], second[850])
    first, second = (design.examples(CLEAN, 0, 6)[0] for design in designs)
    assert np.array_equal(first.wanted[first.known], second.wanted[second.known])


def test_the_daily_terms_repeat_each_day():
    design = FeatureTable(dataset_of(sample_log(-1000)), ("daily",), ("temperature",))
    table = design.inputs(CLEAN, 0, slice(None))[0].table
    np.testing.assert_allclose(table[144:], table[:-144], atol=1e-9)
    np.testing.assert_allclose(table[72:, :2], -table[:-72, :2], atol=1e-9)


def test_test_blocks_of_the_folds_follow_one_another():
    log = sample_log(-1000)
    folds = rolling_folds(log, Settings(folds=3, last=900, split="80/10/10"))
    tested = np.concatenate([fold.log.times[prepared(fold, 1.0)[1].dataset.blocks.test] for fold in folds])
    assert np.array_equal(tested, log.times[-(90 + 81 + 73) :])
    assert {fold.log.times[0] for fold in folds} == {log.times[100]}
    with pytest.raises(InputError, match="too short for 40 folds"):
        rolling_folds(log, Settings(folds=40))


def test_a_fold_is_keyed_by_its_readings_and_by_what_shapes_its_table():
    log = sample_log(-1000)
    warmer = replace(log, values=log.values | {"temperature": log.values["temperature"] + 0.1})

    def key(log, **settings):
        return rolling_folds(log, Settings(**settings))[0].key

    assert key(log) == key(log, jobs=1, model="hgb")
    others = [key(warmer), key(log, feature="daily"), key(log, split="60/20/20"), key(log, last=900)]
    assert len({key(log), *others}) == 5


def test_a_preset_lies_under_a_file_unless_it_is_a_flag(tmp_path):
    grid = tmp_path / "grid.toml"
    grid.write_text('preset = "iot"\nmodel = "ridge"\nsite = "b.csv"\n[log]\ntimezone = "UTC"')
    filed = gather("study", {"last": 500}, grid)
    assert (filed.model, filed.split, filed.last) == (("ridge",), "80/10/10", 500)
    assert (filed.log.every, filed.log.timezone, filed.site) == ("1h", "UTC", (tmp_path / "b.csv",))
    flagged = gather("study", {"preset": "wind"}, grid)
    assert "agro-mlp" in flagged.model and flagged.log.every is None
    assert gather("train", {}, grid).log.every is None
