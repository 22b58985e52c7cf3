"""Layers of weighted sums, and Gaussian naive Bayes, in integers: bit for bit as `fc-dense.h` runs them."""

from dataclasses import dataclass, replace

import numpy as np

from fieldcast.forecaster.frontend.channels import INT16_MAX
from fieldcast.forecaster.ir.graph import Graph, Linear
from fieldcast.forecaster.ir.links import SCORE_UNIT
from fieldcast.forecaster.ir.quantise import quantise

SAMPLE_REACH = 8192  # at most, for the sample's counts: the rest is headroom
MAX_EXPONENT = 90  # so that every result is a normal float
FAR = INT16_MAX * 2**15 >> 8  # what a distance that has saturated takes from a score
_TANH_IN, _TANH_OUT = 4096, 16384  # counts in 1
TANH = np.rint(_TANH_OUT * np.tanh(np.arange(0, 5 * _TANH_IN + 1, 256) / _TANH_IN)).astype(int)


class Squashed(Linear):
    """The tanh of weighted sums."""

    def evaluate(self, slots: np.ndarray) -> np.ndarray:
        sums = super().evaluate(slots)
        if self.shift is None:
            return np.tanh(sums)
        size = np.minimum(np.abs(sums).astype(int), 256 * (len(TANH) - 1) - 1)
        below, above = TANH[size >> 8], TANH[(size >> 8) + 1]
        return np.sign(sums) * (below + ((above - below) * (size & 255) >> 8))


@dataclass(frozen=True, eq=False)
class Slots:
    """`value = count * step + origin`, and the counts of the sample."""

    step: np.ndarray
    origin: np.ndarray
    sample: np.ndarray

    def over_counts(self, layer: Linear) -> tuple[np.ndarray, np.ndarray]:
        return layer.weights * self.step, layer.bias + layer.weights @ self.origin

    def with_layer(self, layer: Linear) -> tuple[Linear, "Slots"]:
        """A hidden layer in integers, and the slots once its results are among them."""
        weights, bias = self.over_counts(layer)
        sums = self.sample @ weights.T + bias
        if isinstance(layer, Squashed):
            gain, step = np.full(layer.size, _TANH_IN), np.full(layer.size, 1 / _TANH_OUT)
        else:
            # A unit that is seldom on in the sample may go much higher beyond it.
            reach = np.maximum(sums.max(axis=0), np.ptp(sums, axis=0) / 2)
            reach = np.maximum(reach, np.abs(weights).sum(axis=1) * SAMPLE_REACH / 16)
            gain = SAMPLE_REACH / np.where(reach > 0, reach, 1)
            step = 1 / gain
        # Past this bias, no inputs bring a unit back from its flat part.
        sway = 2**15 * (np.abs(weights).sum(axis=1) * gain + 1)
        scaled = Linear(weights * gain[:, None], np.clip(bias * gain, -sway, sway))
        bounds = np.tile([-(2**15), 2**15], (len(self.step), 1))
        (whole,) = quantise(Graph(len(bounds), (scaled,), ()), bounds, self.sample).layers
        assert isinstance(whole, Linear)
        layer = replace(layer, weights=whole.weights, bias=whole.bias, shift=whole.shift)
        return layer, Slots(
            np.append(self.step, step),
            np.append(self.origin, np.zeros(layer.size)),
            np.hstack([self.sample, layer.evaluate(self.sample)]),
        )


@dataclass(frozen=True, eq=False)
class Totals:
    """The last layer. Each result is a weighted sum over 256, plus a bias, in units of 2^-exponent."""

    weights: np.ndarray
    bias: np.ndarray
    exponents: np.ndarray

    @classmethod
    def fitting(cls, layer: Linear, slots: Slots, scores: bool) -> "Totals":
        """The finest weights that cannot overflow. Scores share one unit, so that they can be compared."""
        weights, bias = slots.over_counts(layer)
        if scores:
            weights, bias = weights * SCORE_UNIT, bias * SCORE_UNIT
        size = np.abs(weights)
        loads = [size.max(axis=1) / INT16_MAX, size.sum(axis=1) / (2**16 - size.shape[1]), abs(bias) / 2**38]
        finest = np.floor(-np.log2(256 * np.max(loads, axis=0) + 2.0**-MAX_EXPONENT)).astype(int)
        if scores:
            finest[:] = min(finest.min(), 30)
        exact = weights * 2.0 ** (finest[:, None] + 8)
        rounded = np.rint(exact)
        # The bias takes up the weights' rounding at typical inputs.
        bias = np.rint(bias * 2.0**finest + (exact - rounded) @ slots.sample.mean(axis=0) / 256)
        return cls(rounded.astype(int), bias.astype(int), finest)

    def evaluate(self, slots: np.ndarray) -> np.ndarray:
        return ((slots @ self.weights.T.astype(float)).astype(np.int64) >> 8) + self.bias


@dataclass(frozen=True, eq=False)
class Gaussians:
    """Each class's score: its bias less the squared distances from its means. Arrays are classes x inputs."""

    means: np.ndarray
    gains: np.ndarray  # in floats, one over the standard deviation
    bias: np.ndarray
    shifts: np.ndarray | None = None

    def in_integers(self, slots: Slots) -> "Gaussians":
        exact = self.gains * slots.step * np.sqrt(128 * SCORE_UNIT)
        shifts = np.clip(np.floor(np.log2(INT16_MAX / np.maximum(exact, 1e-9))), 0, 16).astype(int)
        return Gaussians(
            np.clip(np.rint((self.means - slots.origin) / slots.step), -INT16_MAX, INT16_MAX).astype(int),
            np.minimum(np.rint(exact * 2.0**shifts), INT16_MAX).astype(int),
            np.rint(np.maximum((self.bias - self.bias.max()) * SCORE_UNIT, -FAR)).astype(int),
            shifts,
        )

    def evaluate(self, slots: np.ndarray) -> np.ndarray:
        assert self.shifts is not None
        scores = []
        for means, gains, shifts in zip(self.means, self.gains, self.shifts, strict=True):
            distances = np.minimum(np.abs(slots.astype(np.int64) - means) * gains >> shifts, INT16_MAX)
            scores.append(-(distances * (distances + 1) >> 8).sum(axis=1))
        return np.column_stack(scores) + self.bias
