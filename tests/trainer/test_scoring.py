import numpy as np
import pytest

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend.channels import CHANNELS, MISSING
from fieldcast.trainer.scenarios import SCENARIOS, parse_scenario
from fieldcast.trainer.scores import Comparison, score_on_host


def scored(name, truth, forecast, persistence):
    series = (np.array(each, float) for each in (truth, forecast, persistence))
    return Comparison(CHANNELS[name], 1, np.arange(len(truth)), *series, np.zeros(len(truth), bool)).score()


def test_an_abstention_scores_as_persistence_and_unknown_truth_is_skipped():
    score = scored("temperature", [1, 2, np.nan, 6], [2, np.nan, 50, 6], [3, 5, 0, 3])
    assert (score.rows, score.abstained) == (3, 1)
    assert (score.mae, score.rmse, score.r2, score.skill) == pytest.approx(
        (4 / 3, (10 / 3) ** 0.5, 1 - 10 / 14, 0.5)
    )


def test_direction_is_scored_round_the_circle():
    score = scored("wind_direction", [359, 90, 180], [1, 88, 182], [349, 90, 180])
    assert score.mae == pytest.approx(2) and 0.99 < score.r2 < 1


def test_clean_persistence_is_the_latest_reading(bundles, dataset):
    scores = score_on_host(dataset, bundles["ridge"].forecaster, SCENARIOS["clean"], 0)
    steps = np.diff(dataset.log.values["temperature"][dataset.blocks.test])
    assert scores[0].rows == len(steps)
    assert scores[0].persistence_mae == pytest.approx(np.abs(steps).mean(), abs=5e-4)


def test_all_models_meet_the_same_rows_and_the_same_persistence(bundles, dataset):
    heavy = parse_scenario("missing:70%")
    ours, theirs = (
        score_on_host(dataset, bundles[name].forecaster, heavy, 0) for name in ("ridge", "paper-ridge")
    )
    assert [(s.rows, s.persistence_mae) for s in ours] == [(s.rows, s.persistence_mae) for s in theirs]
    assert ours[0].abstained > 0 == theirs[0].abstained


def test_faults_have_the_asked_levels(dataset):
    clean, faulty = (dataset.readings(SCENARIOS[name], 0).astype(int) for name in ("clean", "combined"))
    lost = faulty == MISSING
    assert lost.mean(axis=0) == pytest.approx(0.2, abs=0.02)
    assert (lost[:, 0] & lost[:, 1]).mean() == pytest.approx(0.04, abs=0.01)
    noise = (faulty - clean)[~lost[:, 0], 0]
    assert noise.std() == pytest.approx(0.1 * clean[dataset.blocks.training, 0].std(), rel=0.03)
    directions = faulty[~lost[:, 4], 4]
    assert directions.min() >= 0 and directions.max() <= 3600


def test_levels_can_be_set():
    assert parse_scenario("Missing:30%").missing == 0.3
    combined = parse_scenario("combined: noise=0.05")
    assert (combined.noise, combined.missing) == (0.05, 0.2)


@pytest.mark.parametrize(
    "text", ["fog", "missing:30", "noise:x", "combined:0.1", "noise:-1", "noise:nan", "dead:name=0.1"]
)
def test_bad_scenarios_are_refused(text):
    with pytest.raises(InputError, match="scenario"):
        parse_scenario(text)
