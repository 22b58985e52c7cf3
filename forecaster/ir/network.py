"""A small dense network as one layer. In integers, its weights and activations take a byte each."""

from dataclasses import dataclass, replace

import numpy as np

from fieldcast.forecaster.errors import CheckError
from fieldcast.forecaster.frontend.channels import INT16_MAX
from fieldcast.forecaster.frontend.intmath import saturate

MAX_ACTIVATION, MAX_WEIGHT, MAX_SHIFT = 255, 127, 15
MAX_WIDTH = 160  # its sums then fit 24 bits, and each stage one table
_DOUBT, _REFIT_DOUBT = 30, 3  # variances, in counts squared
_CLIPPED = 1.12  # a row's largest weight may be cut by this factor, to give all the others one more bit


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
        """Stage by stage, so that its results on the sample move as little as they can."""
        weights: list[np.ndarray] = []
        biases: list[np.ndarray] = []
        shifts: list[np.ndarray] = []

        def so_far() -> Network:
            return replace(self, weights=tuple(weights), biases=tuple(biases), shifts=tuple(shifts))

        for stage, exact in enumerate(self.weights, 1):
            entering = np.clip(so_far().evaluate(sample), 0, MAX_ACTIVATION)
            wanted = replace(self, weights=self.weights[:stage], biases=self.biases[:stage]).evaluate(sample)
            aimed = _refitted(exact, entering, wanted)
            room = np.log2(_CLIPPED * MAX_WEIGHT / np.maximum(np.abs(aimed).max(axis=1), 1e-9))
            shifts.append(np.clip(np.floor(room), 0, MAX_SHIFT).astype(np.uint8))
            weights.append(_round_in_turn(aimed * 2.0 ** shifts[-1][:, None], entering))
            biases.append(np.zeros(len(exact)))
            bias = np.rint((wanted - so_far().evaluate(sample)).mean(axis=0))
            if room.min() < 0 or np.abs(bias).max() > INT16_MAX:
                raise CheckError("The network's weights are too large for 8 bits.")
            biases[-1] = bias.astype(np.int16)
        return so_far()


def _refitted(weights: np.ndarray, inputs: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Makes up for what the rounding of earlier stages has done to the inputs."""
    centred = inputs - inputs.mean(axis=0)
    squares = centred.T @ centred + _REFIT_DOUBT * len(inputs) * np.eye(inputs.shape[1])
    return weights + np.linalg.solve(squares, centred.T @ (wanted - inputs @ weights.T)).T


def _round_in_turn(weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Inputs move together, so the weights still to be rounded can make up for each one's error."""
    order = np.argsort(-inputs.var(axis=0), kind="stable")  # those that matter most have the most help
    weights, inputs = weights[:, order], inputs[:, order]
    # The added variance keeps it from relying on what the sample alone happens to show.
    covariance = np.atleast_2d(np.cov(inputs.T, bias=True)) + _DOUBT * np.eye(inputs.shape[1])
    passed_on = np.linalg.cholesky(np.linalg.inv(covariance)).T
    for at, shares in enumerate(passed_on):
        error = weights[:, at] - np.clip(np.rint(weights[:, at]), -MAX_WEIGHT, MAX_WEIGHT)
        weights = weights - np.outer(error, shares / shares[at])
    return np.rint(weights[:, np.argsort(order)]).astype(np.int8)
