import numpy as np
import pandas as pd
import pytest
from support.logs import CADENCE, START, front_end_of, on_the_beat

from fieldcast.forecaster.frontend.channels import MISSING
from fieldcast.forecaster.frontend.cleaning import Status, clean
from fieldcast.forecaster.frontend.features import Feature, evaluate_features
from fieldcast.forecaster.frontend.timeline import Event, follow_clock


def cleaned(name, readings, **settings):
    signals = clean(front_end_of(name, **settings), on_the_beat(len(readings)), np.array(readings)[:, None])
    return signals.values[name].tolist(), signals.tracks[name]


def test_a_spike_becomes_the_median_and_is_flagged():
    values, track = cleaned("temperature", [1000, 1020, 1010, 4000, 1030])
    assert values == [1000, 1020, 1010, 1020, 1030]
    assert track.spike.tolist() == [False, False, False, True, False]


@pytest.mark.parametrize(
    ("name", "readings"),
    [
        ("temperature", [2500, 2500, 1800, 1500]),
        ("rain_rate", [0, 0, 6000, 0]),
        ("wind_speed", [100, 100, 2000, 0]),
    ],
)
def test_fronts_showers_and_gusts_get_through_at_once(name, readings):
    assert cleaned(name, readings)[0] == readings


def test_a_jump_past_the_spike_limit_is_believed_when_it_lasts():
    assert cleaned("temperature", [2500, 2500, 1000, 990])[0] == [2500, 2500, 2500, 990]


def test_overshoot_is_clipped_impossible_values_are_held_and_zero_is_a_reading():
    assert cleaned("humidity", [9900, 10200, 9800, 12000, -1])[0] == [9900, 10000, 9800, 9800, 9800]
    values, track = cleaned("temperature", [100, 0, -9000])
    assert (values, track.age.tolist()) == ([100, 0, 0], [0, 0, 1])


def test_an_outage_is_held_for_six_readings_then_invalid_then_warms_up_again():
    _, track = cleaned("temperature", [-200] * 12 + [MISSING] * 8 + [300])
    expected = [Status.WARMING_UP] * 11 + [Status.OK] + [Status.DEGRADED] * 6 + [Status.INVALID] * 2
    assert track.status.tolist() == [*expected, Status.WARMING_UP]


def test_published_models_take_the_training_mean_after_six_readings():
    values, track = cleaned("temperature", [-200] * 12 + [MISSING] * 8, fill_outages=True)
    assert values[-3:] == [-200, 500, 500]
    assert track.status[-1] == Status.DEGRADED


def test_the_clock_tolerates_jitter_bridges_short_gaps_and_restarts_after_long_ones():
    timeline = follow_clock(START + np.cumsum([0, 640, 570, 2400, 100, 700, 3000, -600]), CADENCE)
    late = Event.WRONG_CADENCE
    expected = [
        Event.RESTARTED,
        0,
        0,
        Event.BRIDGED,
        Event.IGNORED | late,
        late,
        Event.RESTARTED,
        Event.RESTARTED,
    ]
    assert timeline.events.tolist() == expected
    assert timeline.row_ahead(1).tolist() == [1, 2, -1, 5, -1, -1, -1, -1]
    assert timeline.row_ahead(4).tolist() == [-1, -1, 3, -1, -1, -1, -1, -1]


def test_no_lag_reaches_across_a_gap():
    front_end, times = front_end_of("temperature"), START + np.array([0, 600, 90000, 90600])
    signals = clean(front_end, times, np.array([[100], [200], [700], [710]]))
    lags = evaluate_features(front_end, [Feature("lag", "temperature", 2)], signals)
    assert lags.ravel().tolist() == [100, 100, 700, 700]


@pytest.mark.parametrize(
    ("settings", "last_of_day"), [({}, 143), ({"rain_day_start_s": 32400, "utc_offset_s": 3600}, 47)]
)
def test_daily_rain_adds_up_and_resets_when_the_rain_day_turns(settings, last_of_day):
    front_end = front_end_of("rain_rate", derived=["rain_daily"], **settings)
    daily = clean(front_end, on_the_beat(150), np.full((150, 1), 300)).values["rain_daily"] / 50  # 6 mm/h
    assert daily[last_of_day] == pytest.approx(last_of_day + 1, abs=0.021)
    assert daily[last_of_day + 1] == 1


def test_features_agree_with_pandas():
    series = pd.Series(np.cumsum(np.random.default_rng(0).integers(-40, 41, 400)))
    front_end = front_end_of("temperature")
    signals = clean(front_end, on_the_beat(400), series.to_numpy()[:, None])
    expected = {
        ("change", 3): series.diff(3),
        ("mean", 12): series.rolling(12).mean(),
        ("std", 6): series.rolling(6).std(),
        ("deviation", 2): series - series.ewm(alpha=1 / 4, adjust=False).mean().shift(),
        ("activity", 3): series.diff().abs().fillna(0).ewm(alpha=1 / 8, adjust=False).mean(),
    }
    for (kind, span), wanted in expected.items():
        actual = evaluate_features(front_end, [Feature(kind, "temperature", span)], signals).ravel()
        gain = 8 if kind in ("deviation", "activity") else 1
        assert np.abs(actual / gain - wanted)[12:].max() < 0.8, kind
