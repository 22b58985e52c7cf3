from importlib.resources import files

import numpy as np
import pytest
from support.bundles import starter
from support.logs import START, sample_log
from support.weather import DAY, HOUR, answers_of, weather

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend.cleaning import Status
from fieldcast.forecaster.station_log import StationLog
from fieldcast.trainer.dataset import Blocks, Dataset
from fieldcast.trainer.starter.corpus import train_weights
from fieldcast.trainer.starter.descent import loss_of
from fieldcast.trainer.starter.examples import lessons_of
from fieldcast.trainer.starter.heads import SENSORS, features_of, heads_of
from fieldcast.trainer.starter.model import plain_front_end
from fieldcast.trainer.starter.weights import load_weights, shipped_weights

each_sensor = pytest.mark.parametrize("sensor", SENSORS)


def hourly_sample():
    log = sample_log()
    on_the_hour = log.times % HOUR == 0
    return log.times[on_the_hour], {name: each[on_the_hour] for name, each in log.values.items()}


def later(times, series, hours):
    rows = np.minimum(np.searchsorted(times, times + hours * HOUR), len(times) - 1)
    return np.where(times[rows] == times + hours * HOUR, series[rows], np.nan)


def coverage(answers, times, air, hours, rows):
    errors = np.abs(answers[f"temperature_{hours}"] - later(times, air, hours))
    return (errors <= answers[f"temperature_{hours}_spread"])[rows][~np.isnan(errors[rows])].mean()


@each_sensor
def test_the_package_holds_weights_for_todays_features_and_their_credits(sensor):
    """tests/install checks that the wheel holds what the package does."""
    weights, channels = shipped_weights(sensor), SENSORS[sensor]
    assert (weights.features, weights.heads) == (features_of(channels), heads_of(channels))
    assert "| Licence |" in (files("fieldcast.trainer.starter") / "CREDITS.md").read_text("utf-8")


@each_sensor
def test_it_beats_persistence_at_a_station_that_it_never_saw(sensor):
    times, values = hourly_sample()
    answers, air = answers_of(starter(sensor).forecaster, times, values)[0], values["temperature"]
    for hours, limit in {1: 0.97, 6: 0.85, 12: 0.85, 24: 1}.items():
        truth = later(times, air, hours)
        error, naive = (np.nanmean(np.abs(each - truth)) for each in (answers[f"temperature_{hours}"], air))
        assert error < limit * naive, hours
        assert 0.87 < coverage(answers, times, air, hours, slice(None)) < 0.93, hours


@each_sensor
def test_hours_ahead_are_warming_up_for_a_day_but_the_next_reading_is_not(sensor):
    answers, status = answers_of(starter(sensor, "10min").forecaster, *weather(2, 600))
    for name in ("temperature_6", "temperature_low_72", "frost_chance_144", "temperature_hour_1"):
        assert set(status[name][: 23 * 6]) == {Status.WARMING_UP} and set(status[name][23 * 6 :]) == {
            Status.OK
        }
    assert set(status["temperature_1"][12:]) == {Status.OK}
    assert answers["hours_known"][::6].tolist() == list(range(1, 49))


@each_sensor
def test_its_outputs_agree_with_one_another(sensor):
    answers = answers_of(starter(sensor).forecaster, *hourly_sample())[0]
    for horizon in (12, 24):
        hours = np.array([answers[f"temperature_hour_{each + 1}"] for each in range(horizon)])
        assert (answers[f"temperature_low_{horizon}"] <= hours).all()
        assert (answers[f"temperature_high_{horizon}"] >= hours).all()
        np.testing.assert_array_equal(hours[-1], answers[f"temperature_{horizon}"])
    for kind in ("frost", "rain"):
        chances = np.array([answers[f"{kind}_chance_{each}"] for each in (1, 3, 6, 12, 24)])
        assert (np.diff(chances, axis=0) >= 0).all() and chances.min() >= 0 and chances.max() <= 100
        assert chances[-1].mean() > chances[0].mean() + 5


@each_sensor
def test_frost_is_what_the_user_says_it_is(sensor):
    times, values = hourly_sample()
    low = np.min([later(times, values["temperature"], hours + 1) for hours in range(12)], axis=0)
    known = ~np.isnan(low)
    for threshold in (0, 6):
        model = starter(sensor, frost_below=threshold).forecaster
        chance = answers_of(model, times, values)[0]["frost_chance_12"][known] / 100
        froze = low[known] <= threshold
        assert abs(chance.mean() - froze.mean()) < 0.05
        assert np.mean((chance - froze) ** 2) < 0.5 * froze.var()


@pytest.mark.parametrize(("every", "cadence"), [("7s", 7), ("45min", 2700), ("50min", 3000), ("1h", HOUR)])
def test_it_follows_the_day_at_any_cadence(every, cadence):
    model, (times, values) = starter("thermometer", every).forecaster, weather(4, cadence, wildness=0)
    assert DAY - cadence < model.horizons[-1] * cadence <= DAY and model.horizons[0] == 1
    answers, warm = answers_of(model, times, values)[0], times - START > 3 * DAY
    truth = 10 + 5 * np.sin(2 * np.pi * (times + 12 * HOUR - START) / DAY)
    assert np.abs(answers["temperature_hour_12"] - truth)[warm].mean() < 1.5  # persistence errs by 6.4


@pytest.mark.parametrize("settings", [{"every": "2h"}, {"horizon": "25h"}, {"channel": "humidity"}])
def test_what_it_cannot_do_is_refused(settings):
    with pytest.raises(InputError, match="The starter needs"):
        starter(**settings)


def test_intervals_widen_when_the_weather_gets_wilder():
    times, values = weather(200)
    wild = slice(40 * 24, None)
    values["temperature"][wild] = weather(200, seed=1, wildness=4)[1]["temperature"][wild]
    answers = answers_of(starter().forecaster, times, values)[0]
    for hours in (6, 12, 24):
        assert 0.86 < coverage(answers, times, values["temperature"], hours, slice(70 * 24, None)) < 0.94


@pytest.mark.parametrize(
    "fault", ["clock set wrong", "clock runs fast", "humidity stuck", "temperature stuck"]
)
def test_intervals_hold_after_a_fault(fault):
    times, values = weather(200, wildness=2)
    clock, air, since = times.copy(), values["temperature"].copy(), 40 * 24
    if fault == "clock set wrong":
        clock[since:] += 11 * HOUR
    elif fault == "clock runs fast":
        clock += (times - START) // 50
    elif fault == "humidity stuck":
        values["humidity"][since:] = 50
    else:
        values["temperature"][since : since + 25 * 24] = 10
    answers = answers_of(starter().forecaster, clock, values)[0]
    for hours in (6, 12, 24):
        assert 0.86 < coverage(answers, times, air, hours, slice(70 * 24, None)) < 0.94


def test_training_learns_a_corpus_and_gives_the_same_file_again(tmp_path):
    *logs, unseen = (
        StationLog(times, values | {"rain_rate": 1.0 * (values["temperature"] < 5)}, HOUR)
        for times, values in (weather(60, seed=seed) for seed in range(3))
    )
    for name in ("first.npz", "second.npz"):
        train_weights(logs, "thermometer", steps=400).save(tmp_path / name)
    assert (tmp_path / "first.npz").read_bytes() == (tmp_path / "second.npz").read_bytes()
    untrained, rows = train_weights(logs, "thermometer", steps=0), len(unseen.times)
    dataset = Dataset(unseen, plain_front_end(["temperature"], HOUR), Blocks.of(rows))
    lessons = lessons_of(dataset, untrained.features, untrained.heads, np.arange(rows), rows, 0)
    assert loss_of(load_weights(tmp_path / "first.npz"), lessons) < 0.5 * loss_of(untrained, lessons)
