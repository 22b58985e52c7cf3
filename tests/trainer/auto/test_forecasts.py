"""What the searched forecaster answers."""

from dataclasses import replace

import numpy as np
import pytest
from support.running import assert_exact, on_board
from support.tflm import EMULATED

from fieldcast.codegen.library import write_library
from fieldcast.forecaster.bundle import load_bundle
from fieldcast.forecaster.frontend.cleaning import Status
from fieldcast.forecaster.frontend.timeline import Event
from fieldcast.trainer.risk_scores import score_chances, score_switching, tiers_over
from fieldcast.trainer.scenarios import SCENARIOS, parse_scenario
from fieldcast.trainer.scores import compare, score_on_host

pytestmark = pytest.mark.xdist_group("auto")


def scores(searched, scenario, bundle=None):
    trainer, auto = searched
    return score_on_host(trainer.dataset, (bundle or auto).forecaster, parse_scenario(scenario), 0)


def replayed(searched, scenario):
    dataset = searched[0].dataset
    return dataset.times[dataset.blocks.replayed], dataset.readings(SCENARIOS[scenario], 0)[
        dataset.blocks.replayed
    ]


@pytest.mark.parametrize("scenario", ["clean", "missing", "noise", "combined"])
def test_one_model_matches_the_paper_ridge_retrained_for_each_scenario(searched, scenario):
    retrained = searched[0].fit("paper-ridge", SCENARIOS[scenario])
    ratios = np.array(
        [
            a.mae / b.mae
            for a, b in zip(scores(searched, scenario), scores(searched, scenario, retrained), strict=True)
        ]
    )
    assert np.exp(np.log(ratios.reshape(2, 4)[:, :3]).mean(axis=1)).max() < 1


@pytest.mark.parametrize("board", EMULATED)
def test_every_board_equals_the_reference_while_faults_come_and_go(searched, board, tmp_path):
    bundle, readings = load_bundle(searched[1].save_in(tmp_path)), replayed(searched, "timeline")
    _, answers = on_board(write_library(bundle, tmp_path / "library"), board, *readings)
    assert_exact(searched[1].forecaster, *readings, answers)
    assert len(np.unique(tiers_over(bundle.forecaster, *readings)["temperature"])) >= 3


def test_intervals_hold_nine_in_ten_and_widen_under_faults(searched):
    clean, faulty = (scores(searched, scenario)[0] for scenario in ("clean", "combined"))
    assert 0.85 < clean.coverage < 0.95 and 0.85 < faulty.coverage < 0.95
    assert faulty.spread > 1.5 * clean.spread


def test_chances_beat_as_it_is_now_and_warn_ahead(searched):
    dataset, model = searched[0].dataset, searched[1].forecaster
    times, readings = replayed(searched, "clean")
    values = model.forecast(times, readings).values
    chances = score_chances(
        dataset, model, values, compare(dataset, model, readings, values, dataset.blocks.test)
    )
    assert [(each.kind, each.horizon) for each in chances] == [
        ("frost", 1),
        ("rain", 1),
        ("frost", 6),
        ("rain", 6),
    ]
    assert all(each.events > 20 and each.model.brier < each.as_it_is_now.brier for each in chances)
    assert chances[2].onsets >= chances[2].onsets_warned > chances[2].as_it_is_now.hit_rate == 0


def test_faults_are_noticed_soon_and_seldom_wrongly(searched):
    tiers = tiers_over(searched[1].forecaster, *replayed(searched, "timeline"))
    score = score_switching(searched[0].dataset, tiers, SCENARIOS["timeline"], 0)["temperature"]
    assert (
        score.faults_missed == 0 and score.detection_delay < 30 and score.wrong_switches <= 2 < score.switches
    )


def test_a_dead_sensor_does_not_spoil_the_other_channels(searched):
    healthy, one_dead = scores(searched, "clean"), scores(searched, "dead")
    assert one_dead[1].abstained == one_dead[1].rows
    assert all(
        one_dead[at].abstained == 0 and one_dead[at].mae < 1.05 * healthy[at].mae for at in (0, 2, 4, 6)
    )


def test_a_pressure_offset_changes_nothing_else_and_a_huge_one_is_flagged(searched):
    model, (times, readings) = searched[1].forecaster, replayed(searched, "clean")
    usual, higher, alpine = (
        model.forecast(times, readings + np.int16([0, 0, offset, 0])) for offset in (0, 3000, -25000)
    )
    pressures = np.array([output.name in ("pressure_1", "pressure_6") for output in model.outputs])
    np.testing.assert_array_equal(
        higher.values - usual.values, np.broadcast_to(3000 * pressures, usual.values.shape)
    )
    # The winter of the training block has no air as dry as that of the test block's spring.
    too_dry = readings[:, 1] < model.front_end.familiar["humidity"][0]
    unreplaced = usual.events & Event.SPIKE == 0
    assert too_dry.any() and (alpine.events & Event.UNFAMILIAR).all()
    for forecasts in (usual, higher):
        np.testing.assert_array_equal(
            (forecasts.events & Event.UNFAMILIAR > 0)[unreplaced], too_dry[unreplaced]
        )


def test_a_node_that_counts_its_uptime_is_told_so_and_still_forecasts(searched):
    trainer, model = searched[0], searched[1].forecaster
    times, readings = replayed(searched, "clean")
    answers = model.forecast(times - times[0], readings)
    assert (answers.events & Event.NO_CLOCK).all() and (answers.status[20:, 0] != Status.INVALID).all()
    assert (
        compare(trainer.dataset, model, readings, answers.values, trainer.dataset.blocks.test)[4]
        .score()
        .skill
        > -0.05
    )


def test_a_fallback_is_stored_whole(searched, tmp_path):
    bundle = replace(searched[1], fallbacks=(searched[0].train("ridge").shipped,))
    (fallback,) = load_bundle(bundle.save_in(tmp_path)).fallbacks
    assert fallback.model_hash("fixed", "auto") == bundle.fallbacks[0].model_hash("fixed", "auto")
