"""A small dense network as one layer. In integers, its weights and activations take a byte each."""

from dataclasses import dataclass, replace

import numpy as np

from fieldcast.forecaster.errors import CheckError
from fieldcast.forecaster.frontend.channels import INT16_MAX
from fieldcast.forecaster.frontend.intmath import saturate

MAX_ACTIVATION, MAX_WEIGHT, MAX_SHIFT = 255, 127, 15
MAX_WIDTH = 160  # its sums then fit 24 bits, and each stage one table


@dataclass(frozen=True, eq=False)
class Network:
    """Each input is `(slot - floor) >> narrowing`. It and each hidden unit are kept between 0 and 255."""

    slots: np.ndarray
    floors: np.ndarray
    narrowings: np.ndarray
    weights: tuple[np.ndarray, ...]  # for each stage, results x inputs
    biases: tuple[np.ndarray, ...]
    shifts: tuple[np.ndarray, ...] = ()  # in integers: each sum is shifted right before its bias is added

    @property
    def size(self) -> int:
        return len(self.biases[-1])

    def is_sound(self, slots: int) -> bool:
        widths = [len(self.slots), *map(len, self.biases)]
        return (
            self.slots.shape == self.floors.shape == self.narrowings.shape == (widths[0],)
            and bool(np.all((self.slots >= 0) & (self.slots < slots)))
            and bool(np.all((self.narrowings >= 0) & (self.narrowings <= MAX_SHIFT)))
            and all(0 < width <= MAX_WIDTH for width in widths)
            and [each.shape for each in self.weights] == list(zip(widths[1:], widths, strict=False))
            and all(each.ndim == 1 for each in self.biases)
            and [each.shape for each in self.shifts] in ([], [each.shape for each in self.biases])
        )

    def reads(self) -> np.ndarray:
        return self.slots

    def renumber(self, order: np.ndarray) -> "Network":
        return replace(self, slots=np.array([order.tolist().index(slot) for slot in self.slots], np.int32))

    def evaluate(self, slots: np.ndarray) -> np.ndarray:
        values = np.floor((slots[:, self.slots] - self.floors.astype(float)) / 2.0**self.narrowings)
        for stage, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = np.clip(values, 0, MAX_ACTIVATION) @ weights.T.astype(float)
            values = (
                saturate(np.floor(values / 2.0 ** self.shifts[stage]) + bias)
                if self.shifts
                else values + bias
            )
        return values

    def rounded(self, sample: np.ndarray) -> "Network":
        """Stage by stage. On the sample, each bias takes up what rounding has moved its result by."""
        done = replace(self, weights=self.weights[:1], biases=self.biases[:1])
        weights: list[np.ndarray] = []
        biases: list[np.ndarray] = []
        shifts: list[np.ndarray] = []
        for stage, exact in enumerate(self.weights, 1):
            room = np.log2(MAX_WEIGHT / np.maximum(np.abs(exact).max(axis=1), 1e-9))
            shifts.append(np.clip(np.floor(room), 0, MAX_SHIFT).astype(np.uint8))
            weights.append(np.rint(exact * 2.0 ** shifts[-1][:, None]))
            wanted = replace(self, weights=self.weights[:stage], biases=self.biases[:stage]).evaluate(sample)
            unbiased = replace(
                self, weights=tuple(weights), biases=(*biases, np.zeros(len(exact))), shifts=tuple(shifts)
            )
            biases.append(np.rint((wanted - unbiased.evaluate(sample)).mean(axis=0)))
            if room.min() < 0 or np.abs(biases[-1]).max() > INT16_MAX:
                raise CheckError("The network's weights are too large for 8 bits.")
            done = replace(
                unbiased,
                weights=tuple(each.astype(np.int8) for each in weights),
                biases=tuple(each.astype(np.int16) for each in biases),
            )
        return done
