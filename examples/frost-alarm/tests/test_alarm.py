"""The sketch itself, built as it stands and run on an emulated Uno with a TMP36 on A0."""

from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[1]
LOG = None  # the bundled sample; name your own log here, and a frosty period of it below
LED = 13


@pytest.fixture(scope="module")
def november(simulate):
    return simulate(PROJECT, LOG, sensor="tmp36:A0", start="2016-11-07", end="2016-11-14")


def test_the_alarm_is_on_an_hour_before_each_frost(november):
    november.pin(LED).assert_on_before_frost("1h")


def test_the_alarm_is_never_on_above_10_degrees(november):
    november.pin(LED).assert_off_when("temperature > 10")


def test_a_dead_sensor_does_not_pass_for_a_mild_night(simulate):
    dies = "dead:dead=0.5,channel=temperature"  # works and fails in turn, for two days each
    run = simulate(PROJECT, LOG, sensor="tmp36:A0", scenario=dies, start="2016-10-01", end="2016-10-02")
    # The library goes on forecasting for the first hour without readings.
    run.pin(LED).assert_on_when(run.readings.temperature.isna(), within="70min")
