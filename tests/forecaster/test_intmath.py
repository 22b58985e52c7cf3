import numpy as np

from fieldcast.forecaster.frontend import intmath

ANGLES = np.arange(3601)


def test_sine_and_cosine_are_within_two_counts():
    assert np.abs(intmath.sine(ANGLES) - 1000 * np.sin(np.radians(ANGLES / 10))).max() < 2
    assert np.abs(intmath.cosine(ANGLES) - 1000 * np.cos(np.radians(ANGLES / 10))).max() < 2


def test_direction_is_within_a_quarter_of_a_degree():
    east, north = np.random.default_rng(0).integers(-1000, 1001, (2, 50_000))
    angle = intmath.direction(east, north)
    assert angle.min() >= 0 and angle.max() < 3600
    assert np.abs((angle / 10 - np.degrees(np.arctan2(east, north)) + 180) % 360 - 180).max() < 0.25


def test_dew_point_follows_magnus_over_the_widest_limits():
    air, humidity = (
        grid.ravel() for grid in np.meshgrid(np.arange(-10000, 8001, 45), np.arange(100, 10001, 11))
    )
    gamma = np.log(humidity / 10000) + 17.62 * air / (24312 + air)
    assert np.abs(intmath.dew_point(air, humidity) - 24312 * gamma / (17.62 - gamma)).max() < 5
