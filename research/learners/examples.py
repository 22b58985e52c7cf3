"""What a learner is given, and what it hands back. Nothing here knows about weather."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Inputs:
    """What is known at each row. A table that is no time series has only `table`."""

    table: np.ndarray  # rows x features
    windows: np.ndarray | None = None  # rows x targets x the target's own latest values, oldest first
    ticks: np.ndarray | None = None  # each row's place on a regular clock

    def __getitem__(self, rows: np.ndarray | slice) -> "Inputs":
        return Inputs(
            self.table[rows], *(None if part is None else part[rows] for part in (self.windows, self.ticks))
        )

    def window(self, target: int) -> np.ndarray:
        assert self.windows is not None, "this model needs a time series"
        return self.windows[:, target]


@dataclass(frozen=True, eq=False)
class Examples:
    inputs: Inputs
    wanted: np.ndarray  # rows x targets
    targets: tuple[str, ...]
    training: np.ndarray  # row numbers
    validation: np.ndarray
    seed: int = 0
    horizon: int = 1

    @property
    def known(self) -> np.ndarray:
        """The rows for a final fit, once validation data has made the choices."""
        return np.concatenate([self.training, self.validation])


@dataclass(frozen=True, eq=False)
class Portable:
    """A fitted scikit-learn regressor that can go to a board, and typical rows of its input."""

    estimator: Any
    sample: np.ndarray
    backend: str = "fixed"


@dataclass(frozen=True, eq=False)
class Learned:
    predict: Callable[[Inputs], np.ndarray]  # rows x targets
    portable: Callable[[], Portable] | None = None
    notes: tuple[str, ...] = ()
    reads_table: bool = False  # rather than the windows


Learner = Callable[[Examples], Learned]


def target_by_target(learn: Callable[[Examples, int], Learned]) -> Learner:
    """One model for each target. Only a single one goes to a board, since each has its own inputs."""

    def learn_all(examples: Examples) -> Learned:
        parts = [learn(examples, target) for target in range(len(examples.targets))]
        named = zip(examples.targets, parts, strict=True)
        return Learned(
            lambda inputs: np.column_stack([part.predict(inputs) for part in parts]),
            parts[0].portable if len(parts) == 1 else None,
            tuple(f"{name}: {note}." for name, part in named for note in part.notes),
        )

    return learn_all
