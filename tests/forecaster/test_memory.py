from dataclasses import replace

import numpy as np
import pytest
from support.logs import START, front_end_of
from support.weather import DAY, HOUR, counts_of, weather

from fieldcast.forecaster.frontend.cleaning import clean
from fieldcast.forecaster.frontend.features import Feature, evaluate_features
from fieldcast.forecaster.frontend.memory import DOUBTED_KNOWN, FULLY_KNOWN

SHAPE = [("hours_change", 1), ("hours_change", 24), ("usual_change", 6), ("usual_change", 12)]
SHAPE += [(kind, 0) for kind in ("anomaly", "above_mean", "below_high", "above_low")]
USUAL, KNOWN = [("usual_change", 6)], [("hours_known", 0)]


def recalled(asked, times, values, cadence=HOUR):
    front_end = replace(front_end_of("temperature"), cadence_s=cadence)
    features = [Feature(kind, "temperature", span) for kind, span in asked]
    return evaluate_features(front_end, features, clean(front_end, times, counts_of(front_end, values)))


def rows_of(values, rows):
    return {name: each[rows] for name, each in values.items()}


def usual_error(times, usual):
    """In °C, over the last day."""
    angle = 2 * np.pi * (times - START) / DAY
    return np.abs(usual[:, 0] / 100 - 5 * (np.sin(angle + np.pi / 2) - np.sin(angle)))[-24:].max()


def test_it_recalls_the_last_day_exactly():
    times, values = weather(3)
    air = np.rint(values["temperature"] * 100)
    change, below = recalled([("hours_change", 9), ("below_high", 0)], times, values)[24:].T
    assert change.tolist() == (air[24:] - air[15:-9]).tolist()
    assert below.tolist() == [air[row - 24 : row + 1].max() - air[row] for row in range(24, 72)]


@pytest.mark.parametrize(("cadence", "limit"), [(7, 0.05), (300, 0.01), (2700, 0.15)])
def test_other_cadences_give_nearly_the_hourly_features(cadence, limit):
    hours, hourly = weather(4)
    times, values = weather(4, cadence)
    nearest = np.searchsorted(times, hours)
    same_time = times[nearest] - hours < 7
    apart = recalled(SHAPE, times, values, cadence)[nearest] - recalled(SHAPE, hours, hourly)
    assert same_time.sum() >= 32 and np.abs(apart[same_time]).mean(axis=0).max() / 100 < limit


@pytest.mark.parametrize("start", [0, 1234, 2**32 - DAY])
def test_it_needs_no_clock(start):
    times, values = weather(3)
    uptime = (times - START + start) % 2**32
    np.testing.assert_array_equal(recalled(SHAPE, uptime, values), recalled(SHAPE, times, values))


@pytest.mark.parametrize("hours", [7, 77, 29 * 24])
def test_an_outage_keeps_the_usual_day_and_its_phase(hours):
    times, values = weather(45, wildness=0)
    kept = np.r_[: 14 * 24, 14 * 24 + hours : 14 * 24 + hours + 24]
    answers = recalled(USUAL + KNOWN, times[kept], rows_of(values, kept))
    assert answers[-24:, 1].min() == FULLY_KNOWN and usual_error(times[kept], answers) < 0.2


def test_a_reset_of_the_clock_keeps_the_usual_day():
    times, values = weather(15, 600, wildness=0)
    uptime = (times - START) % (14 * DAY)
    answers = recalled(USUAL + KNOWN, uptime, values, 600)[::6]
    assert answers[-24, 1] == DOUBTED_KNOWN and usual_error(times[::6], answers) < 0.5


def test_thirty_days_of_silence_forget_everything():
    times, values = weather(16)
    after = slice(14 * 24, None)
    times[after] += 30 * DAY
    afresh = recalled(SHAPE + KNOWN, times[after], rows_of(values, after))
    np.testing.assert_array_equal(recalled(SHAPE + KNOWN, times, values)[after], afresh)


@pytest.mark.parametrize("fault", [np.nan, 10.0], ids=["lost", "stuck"])
def test_a_failed_sensor_does_not_wear_the_usual_day_away(fault):
    times, values = weather(30, wildness=0)
    values["temperature"][14 * 24 :] = fault
    assert usual_error(times, recalled(USUAL, times, values)) < 1
