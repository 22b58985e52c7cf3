"""What every converted model offers, whatever its kind."""

from typing import Protocol

import numpy as np

MAX_CLASSES = 255


class Convertible(Protocol):
    @property
    def features(self) -> int: ...

    @property
    def classes(self) -> tuple:
        """Empty for a regressor."""

    @property
    def integer_inputs(self) -> bool:
        """Whether the C has entry points that take `int16_t`."""

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """What the C gives, as rows x outputs; a row that it refuses is NaN.

        A classifier gives each class's probability or, if it has none, 1 for its choice and 0 for the rest.
        """

    def classify(self, rows: np.ndarray) -> np.ndarray:
        """What the C gives: the index of each row's class, or -1."""


def holds_int16(sample: np.ndarray) -> bool:
    return bool(((sample == np.rint(sample)) & (sample >= -(2**15)) & (sample < 2**15)).all())
