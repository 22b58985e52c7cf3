"""Models without the weather front end, other than bare trees: floats in and floats out."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fieldcast.forecaster.convertible import Convertible
from fieldcast.forecaster.frontend.channels import INT16_MAX
from fieldcast.forecaster.ir import links
from fieldcast.forecaster.ir.dense import FAR, MAX_EXPONENT, SAMPLE_REACH, Gaussians, Slots, Totals
from fieldcast.forecaster.ir.graph import Graph, Linear

Link = Literal["softmax", "sigmoids", "choice"]  # from scores to probabilities; a choice has none
MIDDLE = 2**15
_MAX_OFFSET = 2**22  # so that a count with its offset stays within 24 bits


@dataclass(frozen=True, eq=False)
class FloatModel:
    """A regressor for the m2cgen back end. Its C equals `predict` only to within the rounding of floats."""

    features: int
    columns: np.ndarray  # for each input of the graph, the feature that it takes
    fills: np.ndarray  # and what stands for NaN there: a value, an infinity for a split, or NaN for nothing
    graph: Graph
    classes = ()
    integer_inputs = exact = False

    def predict(self, rows: np.ndarray) -> np.ndarray:
        values = rows.astype(np.float32).astype(np.float64)[:, self.columns]
        values = np.where(np.isnan(values), self.fills, values)
        results = self.graph.evaluate(np.nan_to_num(values, posinf=1e300, neginf=-1e300))
        return np.where(np.isnan(values).any(axis=1, keepdims=True), np.nan, results)

    def classify(self, rows: np.ndarray) -> np.ndarray:
        return np.full(len(rows), -1)


@dataclass(frozen=True)
class Coding:
    """`count = round(value * 2**exponent) - offset`, for each input. A count has 16 bits."""

    exponents: np.ndarray
    offsets: np.ndarray

    @classmethod
    def covering(cls, sample: np.ndarray, read: np.ndarray, whole: bool) -> "Coding":
        """With `whole`, each int16 in range has a count of its own. An unread input has no limit."""
        low, high = sample.min(axis=0), sample.max(axis=0)
        centre = (low + high) / 2 * read
        half = np.where(high > low, (high - low) / 2, np.maximum(np.abs(centre), 1))
        finest = np.minimum(SAMPLE_REACH / half, _MAX_OFFSET / np.maximum(np.abs(centre), 1e-30))
        exponents = np.clip(np.floor(np.log2(finest)), 0 if whole else -MAX_EXPONENT, MAX_EXPONENT)
        exponents = np.where(read, exponents, -MAX_EXPONENT).astype(int)
        if whole:
            centre = np.maximum(np.floor(centre), MIDDLE * (2.0 ** -np.maximum(exponents, 0) - 1))
        return cls(exponents, np.rint(centre * 2.0**exponents).astype(int))

    def counts(self, values: np.ndarray) -> np.ndarray:
        scaled = values * 2.0**self.exponents
        return np.sign(scaled) * np.floor(np.abs(scaled) + 0.5) - self.offsets

    def slots(self, sample: np.ndarray) -> Slots:
        step = 2.0**-self.exponents
        return Slots(step, self.offsets * step, self.counts(sample))


@dataclass(frozen=True, eq=False)
class PlainModel:
    """Sums in integers. The inputs are the features, then the outputs of the `parts`."""

    features: int
    coding: Coding
    fills: np.ndarray  # for each input, the value that stands for NaN, or NaN for none
    hidden: tuple[Linear, ...]  # each reads the inputs and the units before it
    last: Totals | Gaussians
    classes: tuple = ()
    link: Link = "softmax"
    integer_inputs: bool = False
    parts: tuple[Convertible, ...] = ()  # the trees in a stack
    exact = True

    @property
    def probabilistic(self) -> bool:
        return bool(self.classes) and self.link != "choice"

    @property
    def score_shift(self) -> int:
        """From the results, which decide the class, to the coarser unit of the links."""
        return max(int(self.last.exponents[0]), 0) if isinstance(self.last, Totals) else 0

    def predict(self, rows: np.ndarray) -> np.ndarray:
        results, refused = self._results(rows)
        if not self.classes:
            assert isinstance(self.last, Totals)
            spare = np.maximum(np.frexp(results)[1] - 24, 0)  # bits that a float has no room for
            outputs = np.ldexp(np.trunc(np.ldexp(results, -spare)), spare - self.last.exponents)
        elif self.link == "choice":
            outputs = np.eye(len(self.classes))[links.largest(results)]
        else:
            scores = results >> self.score_shift
            outputs = links.softmax(links.log_sigmoid(scores) if self.link == "sigmoids" else scores)
        return np.where(refused[:, None], np.nan, outputs)

    def classify(self, rows: np.ndarray) -> np.ndarray:
        results, refused = self._results(rows)
        return np.where(refused, -1, links.largest(results))

    def _results(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = with_parts(rows, self.parts)
        counts = self.coding.counts(np.where(np.isnan(values), self.fills, values))
        within = (counts >= -MIDDLE) & (counts < MIDDLE)
        slots, refused = np.where(within, counts, 0), np.asarray(~within.all(axis=1))
        for layer in self.hidden:
            units = layer.evaluate(slots)
            refused |= (units == INT16_MAX).any(axis=1)
            slots = np.hstack([slots, units])
        results = self.last.evaluate(slots)
        if isinstance(self.last, Gaussians):
            refused |= results.max(axis=1) <= -FAR
        return results, refused


def with_parts(rows: np.ndarray, parts: tuple[Convertible, ...]) -> np.ndarray:
    return np.hstack([rows, *(part.predict(rows) for part in parts)]).astype(np.float32).astype(np.float64)
