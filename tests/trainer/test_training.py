from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support.logs import dataset_of, on_the_beat, sample_log

from fieldcast.forecaster.errors import CheckError, InputError
from fieldcast.forecaster.station_log import StationLog
from fieldcast.trainer.importers.sums import lower_trees
from fieldcast.trainer.job import Job
from fieldcast.trainer.scenarios import SCENARIOS
from fieldcast.trainer.scores import score_on_host
from fieldcast.trainer.training import fit_bundle

CLEAN = SCENARIOS["clean"]


def weights_of(bundle):
    return bundle.model_hash("fixed", "auto")


def with_test_block_changed(dataset):
    test = np.arange(len(dataset.times)) >= dataset.blocks.test.start
    values = {name: np.where(test, each[::-1], each) for name, each in dataset.log.values.items()}
    return dataset_of(replace(dataset.log, values=values))


@pytest.mark.parametrize("model", ["ridge", "hgb"])
def test_compact_models_beat_persistence(bundles, dataset, model):
    forecaster = bundles[model].forecaster
    skill = {
        o.channel.name: s.skill
        for o, s in zip(forecaster.outputs, score_on_host(dataset, forecaster, CLEAN, 0), strict=True)
    }
    assert skill["temperature"] > 0 and skill["wind_speed"] > 0 and skill["dew_point"] > 0.02


@pytest.mark.parametrize("model", ["hgb", "paper-ridge"])
def test_the_test_block_has_no_say_in_the_model(bundles, dataset, model):
    assert weights_of(fit_bundle(Job(with_test_block_changed(dataset)), model)) == weights_of(bundles[model])


@pytest.mark.parametrize("model", ["ridge", "hgb"])
def test_a_refit_learns_from_the_test_block_too(dataset, model):
    one, other = (
        fit_bundle(Job(each, refit=True), model) for each in (dataset, with_test_block_changed(dataset))
    )
    assert one.training.refit and weights_of(one) != weights_of(other)


def test_the_same_seed_gives_the_same_bytes_and_another_does_not(dataset, tmp_path):
    def trained(seed):
        return fit_bundle(Job(dataset, scenario=SCENARIOS["combined"], seed=seed), "hgb")

    assert trained(1).save(tmp_path / "a").read_bytes() == trained(1).save(tmp_path / "b").read_bytes()
    assert weights_of(trained(1)) != weights_of(trained(2))


def test_training_on_faults_helps_under_them(bundles, dataset):
    faults = SCENARIOS["combined"]
    models = (bundles["ridge"], fit_bundle(Job(dataset, scenario=faults), "ridge"))
    on_clean, on_faults = (score_on_host(dataset, each.forecaster, faults, 0)[2].mae for each in models)
    assert on_faults < 0.7 * on_clean


def test_paper_ridge_scores_as_a_plain_script_does():
    dataset = dataset_of(sample_log(-8000), channel=["temperature", "wind_speed"])
    frame = pd.DataFrame(dataset.log.values)[["temperature", "wind_speed"]]
    windows = [getattr(frame.rolling(size), what)() for size in (3, 6, 12) for what in ("mean", "std")]
    inputs, wanted = (
        pd.concat([*(frame.shift(lag) for lag in range(6)), *windows], axis=1).to_numpy(),
        frame.shift(-1),
    )
    plain = make_pipeline(StandardScaler(), Ridge()).fit(inputs[11:5599], wanted[11:5599])
    errors = np.abs(plain.predict(inputs[6800:-1]) - wanted[6800:-1]).mean()
    scores = score_on_host(dataset, fit_bundle(Job(dataset), "paper-ridge").forecaster, CLEAN, 0)
    assert [score.mae for score in scores] == pytest.approx(errors.tolist(), rel=0.005)


def test_the_published_models_see_108_features(bundles):
    assert len(bundles["paper-ridge"].forecaster.features) == 108


def test_a_users_column_between_zero_and_one_is_forecast_at_each_horizon():
    soil = 0.3 + 0.05 * np.sin(np.arange(3000) / 15)
    dataset = dataset_of(StationLog(on_the_beat(3000), {"soil": soil}, 600))
    near, far = score_on_host(dataset, fit_bundle(Job(dataset, (1, 6)), "ridge").forecaster, CLEAN, 0)
    assert near.skill > 0.8 and far.skill > 0.8
    assert far.persistence_mae > 5 * near.persistence_mae


def test_a_constant_channel_ships_as_persistence_and_says_so():
    dataset = dataset_of(StationLog(on_the_beat(1000), {"pressure": np.full(1000, 990.0)}, 600))
    bundle = fit_bundle(Job(dataset), "hgb")
    assert "persistence" in bundle.training.notes[-1] and not bundle.forecaster.features
    assert score_on_host(dataset, bundle.forecaster, CLEAN, 0)[0].mae == 0


def test_colder_places_can_widen_the_limits():
    log = StationLog(on_the_beat(1000), {"temperature": -60 + np.sin(np.arange(1000) / 9)}, 600)
    with pytest.raises(InputError, match="possible readings"):
        dataset_of(log)
    assert dataset_of(log, limits={"temperature": (-80, 20)}).truth["temperature"].max() < -58


def test_too_little_data_is_named():
    with pytest.raises(InputError, match="has 150 readings"):
        dataset_of(sample_log(-150))
    log = sample_log(-1000)
    in_scraps = replace(log, times=log.times + 86400 * (np.arange(1000) // 10))
    with pytest.raises(InputError, match="without a gap"):
        fit_bundle(Job(dataset_of(in_scraps)), "ridge")


def test_lowering_checks_itself_against_scikit_learn():
    inputs = np.random.default_rng(0).integers(-50, 50, (400, 3)).astype(float)
    forest = RandomForestRegressor(3, random_state=0).fit(inputs, inputs[:, 0] * inputs[:, 1])
    np.testing.assert_allclose(
        lower_trees(forest, inputs).evaluate(inputs + 0.5), forest.predict(inputs + 0.5)
    )
    boosted = HistGradientBoostingRegressor(max_iter=3).fit(inputs, inputs[:, 0])
    boosted.predict = lambda rows: np.zeros(len(rows))
    with pytest.raises(CheckError, match="scikit-learn"):
        lower_trees(boosted, inputs)
