"""The layer of an RBF support vector machine. It exists in float only."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True, eq=False)
class Kernel:
    """One result: a weighted sum of Gaussian bumps over consecutive slots."""

    first: int
    gamma: float
    centres: np.ndarray
    weights: np.ndarray
    size = 1

    def is_sound(self, slots: int) -> bool:
        return len(self.centres) == len(self.weights) and 0 <= self.first <= slots - self.centres.shape[1]

    def reads(self) -> np.ndarray:
        return self.first + np.arange(self.centres.shape[1])

    def renumber(self, order: np.ndarray) -> "Kernel":
        return replace(self, first=order.tolist().index(self.first))

    def evaluate(self, slots: np.ndarray) -> np.ndarray:
        points = slots[:, self.reads()]
        squares = (
            (points**2).sum(axis=1)[:, None] - 2 * points @ self.centres.T + (self.centres**2).sum(axis=1)
        )
        return np.exp(-self.gamma * squares) @ self.weights[:, None]
