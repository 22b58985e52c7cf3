import numpy as np
import pytest
from support.logs import dataset_of, on_the_beat

from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.forecaster.frontend.monitor import Monitor, Tier
from fieldcast.forecaster.station_log import StationLog
from fieldcast.trainer.risk_scores import WarningScore, _score
from fieldcast.trainer.scenarios import EPISODE, degrade, faults_on, parse_scenario

ROWS = 200 * EPISODE
RAMP = np.linspace(20, 80, ROWS)


def errors(text, channel="humidity"):
    """In standard deviations of the training readings."""
    return (degrade(RAMP, CHANNELS[channel], np.array([-2.0, 2.0]), parse_scenario(text), 0) - RAMP) / 2


def test_bursts_lose_their_share_in_runs():
    lost = np.isnan(errors("bursts:0.2"))
    assert lost.mean() == pytest.approx(0.2, abs=0.03)
    assert 10 < lost.sum() / np.count_nonzero(lost[1:] & ~lost[:-1]) < 20


def test_a_dead_or_stuck_sensor_is_one_channel():
    assert np.isnan(errors("dead")).all() and not errors("dead", "temperature").any()
    readings = RAMP + 2 * errors("stuck:0.25")
    assert (np.abs(np.diff(readings)) < 1e-9).mean() == pytest.approx(0.25, abs=0.01)


def test_wander_has_the_asked_size_and_correlation_time():
    wander = errors("wander:0.3")
    assert wander.std() == pytest.approx(0.3, rel=0.05)
    assert np.corrcoef(wander[12:], wander[:-12])[0, 1] == pytest.approx(np.exp(-1), abs=0.04)


def test_drift_builds_up_and_spikes_are_rare_and_large():
    assert np.abs(errors("drift:0.5")[[0, EPISODE // 2, EPISODE]]) == pytest.approx([0, 0.25, 0])
    spikes = np.abs(errors("spikes"))
    assert (spikes > 0).mean() == pytest.approx(0.01, abs=0.002) and spikes[spikes > 0].min() > 1.99


def test_the_timeline_is_clean_between_its_faults():
    on = faults_on(ROWS, "humidity", parse_scenario("timeline"), 0)
    assert on.mean() == pytest.approx(0.5, abs=0.01) and (errors("timeline") != 0).tolist() == on.tolist()


def test_a_monitor_holds_its_tier_between_the_two_thresholds():
    # Steps that alternate have a zigzag of twice their size.
    levels = np.repeat([0, 42, 50, 38, 30], 600)
    steps, always = levels // 2 * (-1) ** np.arange(len(levels)), np.ones(len(levels), bool)
    noise, _, tiers = Monitor(0, 40, 200).watch(steps, always, always, 20)[:, 599::600]
    assert noise.tolist() == [0, 42, 50, 38, 30]
    assert tiers.tolist() == [Tier.FAST, Tier.FAST, Tier.NOISY, Tier.NOISY, Tier.FAST]


@pytest.mark.parametrize("horizon", [1, 2, 5, 6])
def test_the_lowest_temperature_ahead_spans_exactly_the_horizon(horizon):
    air = np.random.default_rng(0).normal(0, 1, 400)
    lowest = dataset_of(StationLog(on_the_beat(400), {"temperature": air}, 600)).extreme_ahead(
        air, "low", horizon
    )
    assert lowest[:-horizon].tolist() == [
        air[row + 1 : row + 1 + horizon].min() for row in range(400 - horizon)
    ]


def test_warnings_are_scored_on_onsets_and_not_while_it_already_freezes():
    # Hourly: a frost from before the log, one that is warned of and thaws briefly, and one that is missed.
    def flags(text):
        return np.array([mark == "#" for mark in text], float)

    freezing = flags("#.........#.##..........##......")
    warnings = flags("#.......######....#.....##......")
    within_3 = flags(".......######........####.......")
    score = _score(3600 * np.arange(32), warnings, within_3, freezing, 3, 3600)
    assert score == WarningScore(1 / 2, 1, 1 / 2, 7200, (7200, 0), 8 / 32)
    hovering = flags("................#.#.#...........")
    assert _score(3600 * np.arange(32), hovering, within_3, freezing, 3, 3600).false_alarms == 1
