"""One BME280's calibration, and the raw values from which a driver computes a given weather."""

import struct
from collections.abc import Callable

import numpy as np

# Of the sizes that real parts have. The names are the datasheet's.
T1, T2, T3 = 28_310, 26_540, 50
P1, P2, P3, P4, P5, P6, P7, P8, P9 = 37_120, -10_640, 3024, 7180, -95, -7, 9900, -10_230, 4285
H1, H2, H3, H4, H5, H6 = 75, 364, 0, 314, 50, 30

# Registers 0x88 to 0xA1, then 0xE1 to 0xE7, where H4 and H5 share a byte.
CALIBRATION = struct.pack("<H2hH8hxB", T1, T2, T3, P1, P2, P3, P4, P5, P6, P7, P8, P9, H1) + struct.pack(
    "<hBbBbb", H2, H3, H4 >> 4, (H5 & 15) << 4 | H4 & 15, H5 >> 4, H6
)
_FINE_PER_DEGREE = 5120


def _fine_temperature(raw: np.ndarray) -> np.ndarray:
    above = raw / 2**14 - T1 / 2**10
    return above * T2 + (above / 8) ** 2 * T3


def _pascals(raw: np.ndarray, fine: np.ndarray) -> np.ndarray:
    warmth = fine / 2 - 64_000
    offset = (warmth**2 * P6 / 2**17 + warmth * P5 / 2 + P4 * 2**16) / 2**12
    sensitivity = (1 + (P3 * warmth**2 / 2**19 + P2 * warmth) / 2**34) * P1
    linear = (2**20 - raw - offset) * 6250 / sensitivity
    return linear + (P9 * linear**2 / 2**31 + P8 * linear / 2**15 + P7) / 16


def _percent(raw: np.ndarray, fine: np.ndarray) -> np.ndarray:
    warmth = fine - 76_800
    gain = H2 / 2**16 * (1 + H6 / 2**26 * warmth * (1 + H3 / 2**26 * warmth))
    linear = (raw - H4 * 64 - H5 / 2**14 * warmth) * gain
    return linear * (1 - H1 * linear / 2**19)


def _invert(rising: Callable[[np.ndarray], np.ndarray], wanted: np.ndarray, bits: int) -> np.ndarray:
    """The nearest raw value, found a bit at a time. Past its range it saturates, as the converter does."""
    raw = np.zeros(len(wanted), np.int32)
    for bit in reversed(range(bits)):
        trial = raw | 1 << bit
        raw = np.where(rising(trial - 0.5) <= wanted, trial, raw)
    return raw


def raw_values(celsius: np.ndarray, percent: np.ndarray, hectopascals: np.ndarray) -> list[np.ndarray]:
    """Pressure, temperature and humidity, in the order of their registers."""
    temperature = _invert(_fine_temperature, celsius * _FINE_PER_DEGREE, 20)
    fine = _fine_temperature(temperature)
    return [
        _invert(lambda raw: -_pascals(raw, fine), -100 * hectopascals, 20),
        temperature,
        _invert(lambda raw: _percent(raw, fine), percent, 16),
    ]
