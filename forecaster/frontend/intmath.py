"""Integer trigonometry and psychrometry without division. The generated C uses these very tables."""

import numpy as np

from fieldcast.forecaster.frontend.channels import INT16_MAX

UNIT_VECTOR = 1000  # the count of a sine or cosine of 1
QUARTER_TURN = 900  # angles are in tenths of a degree
MAGNUS_B, MAGNUS_C = 17.62, 243.12
LOG_ONE = 4096  # the count of a natural logarithm of 1
LOG_TWO = round(LOG_ONE * np.log(2))
HUMIDITY_FLOOR, HUMIDITY_HALF = 100, 5000
# Turns (c + T) in hundredths into a factor that, times -ln(RH), gives the dryness in 2^-14.
DRYNESS_FACTOR = round(2**32 * 2**14 / (100 * LOG_ONE * MAGNUS_B * MAGNUS_C) / 2)
LOGIT_ONE = 512  # the count of log-odds of 1
MAX_LOGIT = 6 * LOGIT_ONE
MAGNUS_C_COUNT = round(MAGNUS_C * 100)


def _knots(last_input: int) -> np.ndarray:
    return np.arange(last_input // 256 + 2) * 256.0


def _table(values: np.ndarray) -> np.ndarray:
    return np.rint(values).astype(np.int16)


SINE = _table(UNIT_VECTOR * np.sin(np.radians(_knots(8 * QUARTER_TURN) / 80)))
ARCTANGENT = _table(10 * np.degrees(np.arctan(_knots(4096) / 4096)))
MINUS_LOG = _table(-LOG_ONE * np.log((HUMIDITY_HALF + _knots(HUMIDITY_HALF)) / 10000))
LOGISTIC = _table(100 / (1 + np.exp((MAX_LOGIT - _knots(2 * MAX_LOGIT)) / LOGIT_ONE)))
DEPRESSION = _table(2**16 * _knots(7168) / (2**14 + _knots(7168)))


def saturate(values: np.ndarray) -> np.ndarray:
    return np.clip(values, -INT16_MAX, INT16_MAX)


def interpolate(table: np.ndarray, x: np.ndarray) -> np.ndarray:
    """A table with a knot every 256 counts, read on the straight line between knots."""
    knots = table.astype(np.int64)
    below = knots[x >> 8]
    return below + (((knots[(x >> 8) + 1] - below) * (x & 255) + 128) >> 8)


def sine(angle: np.ndarray) -> np.ndarray:
    in_half = angle % (2 * QUARTER_TURN)
    size = interpolate(SINE, 8 * np.minimum(in_half, 2 * QUARTER_TURN - in_half))
    return np.where(angle // (2 * QUARTER_TURN) % 2, -size, size)


def cosine(angle: np.ndarray) -> np.ndarray:
    return sine(angle + QUARTER_TURN)


def direction(east: np.ndarray, north: np.ndarray) -> np.ndarray:
    """The angle in [0, 3600) whose sine and cosine are in the ratio of `east` to `north`."""
    across, along = np.abs(east), np.abs(north)
    ratio = (np.minimum(across, along) << 9) // np.maximum(np.maximum(across, along), 1)
    angle = interpolate(ARCTANGENT, 8 * ratio)
    angle = np.where(across > along, QUARTER_TURN - angle, angle)
    angle = np.where(north < 0, 2 * QUARTER_TURN - angle, angle)
    return np.where(east < 0, -angle, angle) % (4 * QUARTER_TURN)


def percent(logit: np.ndarray) -> np.ndarray:
    return interpolate(LOGISTIC, np.clip(logit, -MAX_LOGIT, MAX_LOGIT) + MAX_LOGIT)


def log_odds(margin: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """In proportion to the margin, and at their greatest once that is as large as the reach."""
    size = np.minimum(np.abs(margin) * 256 // np.maximum(reach, 1), 256) * (MAX_LOGIT // 256)
    return np.where(margin < 0, -size, size)


def dew_point(temperature: np.ndarray, humidity: np.ndarray) -> np.ndarray:
    """Magnus's formula, rearranged as Td = T - u z / (1 + z) with u = c + T and z = -u ln(RH) / (b c)."""
    humidity = np.maximum(humidity, HUMIDITY_FLOOR)
    doublings = np.zeros_like(humidity)
    while (low := (humidity << doublings) < HUMIDITY_HALF).any():
        doublings += low
    dryness = interpolate(MINUS_LOG, (humidity << doublings) - HUMIDITY_HALF) + doublings * LOG_TWO
    warmth = temperature + MAGNUS_C_COUNT
    z = scale(scale(warmth, DRYNESS_FACTOR), 2 * np.maximum(dryness, 0))
    return temperature - scale(warmth, interpolate(DEPRESSION, z))


def scale(value: np.ndarray, fraction: np.ndarray | int) -> np.ndarray:
    """Times a fraction in 65536ths, rounded."""
    return (value * fraction + 2**15) >> 16


def rounded_root(values: np.ndarray) -> np.ndarray:
    return np.rint(np.sqrt(values)).astype(np.int64)
