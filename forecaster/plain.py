"""A model without the weather front end: floats in and floats out, around a float or an integer graph."""

from dataclasses import dataclass, replace

import numpy as np

from fieldcast.forecaster.frontend.channels import INT16_MAX
from fieldcast.forecaster.ir.graph import LEAF, Graph, Layer, Linear, Trees
from fieldcast.forecaster.ir.quantise import quantise

REACH = INT16_MAX - 1  # the two counts beyond it stand for NaN at a split
_SAMPLE_REACH = 8192  # at most, for the sample's values: the rest is headroom
_MAX_OFFSET, _MAX_EXPONENT = 2**23, 100  # so that a count with its offset is exact in a float


def round_number(values: np.ndarray) -> np.ndarray:
    """To six significant digits, which a 32-bit float keeps."""
    return np.array([float(f"{value:.5e}") for value in values.tolist()])


@dataclass(frozen=True)
class Coding:
    """`count = round(value * 2**exponent) - offset`, for each column."""

    exponents: np.ndarray
    offsets: np.ndarray

    @classmethod
    def covering(cls, low: np.ndarray, high: np.ndarray, reach: np.ndarray | int) -> "Coding":
        centre = (low + high) / 2
        half = np.where(high > low, (high - low) / 2, np.maximum(np.abs(centre), 1))
        finest = np.minimum(reach / half, _MAX_OFFSET / np.maximum(np.abs(centre), 1e-300))
        exponents = np.clip(np.floor(np.log2(finest)), -_MAX_EXPONENT, _MAX_EXPONENT).astype(int)
        return cls(exponents, np.rint(centre * 2.0**exponents).astype(int))

    def counts(self, values: np.ndarray) -> np.ndarray:
        scaled = values * 2.0**self.exponents
        return np.sign(scaled) * np.floor(np.abs(scaled) + 0.5) - self.offsets

    def thresholds(self, limits: np.ndarray) -> np.ndarray:
        """The last count that is at or below each limit. The count that holds the limit itself goes the way
        of the round number there, since data written with few digits often lies just on a threshold."""
        last = np.ceil(limits * 2.0**self.exponents - 0.5) - self.offsets
        likely = round_number(limits).astype(np.float32).astype(np.float64)
        return last - ((likely > limits) & (self.counts(likely) == last))

    def values(self, counts: np.ndarray) -> np.ndarray:
        return (counts + self.offsets) * 2.0**-self.exponents


@dataclass(frozen=True, eq=False)
class PlainModel:
    features: int
    columns: np.ndarray  # for each input of the graph, the feature that it takes
    fills: np.ndarray  # and what stands for NaN there: a value, an infinity for a split, or NaN for nothing
    graph: Graph
    inputs: Coding | None = None  # with these, the graph is in integers
    outputs: Coding | None = None

    @property
    def bounded(self) -> np.ndarray:
        """The inputs that a sum reads. For the others, a value past the range is as good as its end."""
        sums = [layer.reads() for layer in self.graph.layers if not isinstance(layer, Trees)]
        return np.isin(np.arange(self.graph.inputs), np.concatenate([[], *sums]))

    @property
    def fill_counts(self) -> np.ndarray:
        assert self.inputs is not None
        return np.clip(self.inputs.counts(self.fills), -INT16_MAX, INT16_MAX)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """What the C gives; a row that it refuses is NaN."""
        values = rows.astype(np.float32).astype(np.float64)[:, self.columns]
        absent = np.isnan(values)
        refused = (absent & np.isnan(self.fills)).any(axis=1)
        if self.inputs is None or self.outputs is None:
            results = self.graph.evaluate(
                np.nan_to_num(np.where(absent, self.fills, values), posinf=1e300, neginf=-1e300)
            )
        else:
            counts = self.inputs.counts(values)
            refused |= ((np.abs(counts) > REACH) & self.bounded).any(axis=1)
            sums = self.graph.evaluate(
                np.nan_to_num(np.where(absent, self.fill_counts, np.clip(counts, -REACH, REACH)))
            )
            refused |= (np.abs(sums) >= INT16_MAX).any(axis=1)
            results = self.outputs.values(sums)
        return np.where(refused[:, None], np.nan, results)

    def in_integers(self, sample: np.ndarray, slack: float) -> "PlainModel":
        """Each slot gets its range from the sample. `slack` stands for the model's error, in spreads."""
        values = np.where(np.isnan(sample[:, self.columns]), self.fills, sample[:, self.columns])
        inputs = self._input_coding(values)
        counts = np.where(
            np.isinf(values), np.sign(values) * INT16_MAX, np.clip(inputs.counts(values), -REACH, REACH)
        )
        graph, outputs = _rescaled(self.graph, inputs, counts)
        bounds = np.tile([-INT16_MAX, INT16_MAX], (graph.inputs, 1))
        integers = quantise(graph, bounds, counts, slack * graph.evaluate(counts).std(axis=0))
        integers, outputs = _without_final_scaling(integers, outputs)
        return replace(self, graph=integers, inputs=inputs, outputs=outputs)

    def _input_coding(self, values: np.ndarray) -> Coding:
        """An input that only splits read needs to cover only their thresholds, and no headroom."""
        known = np.ma.masked_invalid(values)
        low = np.where(self.bounded, known.min(axis=0).filled(0), np.inf)
        high = np.where(self.bounded, known.max(axis=0).filled(0), -np.inf)
        for forest in self.graph.forests:
            splits = (forest.slot != LEAF) & (forest.slot < len(low)) & np.isfinite(forest.value)
            np.minimum.at(low, forest.slot[splits], forest.value[splits])
            np.maximum.at(high, forest.slot[splits], forest.value[splits])
        low, high = (np.where(np.isfinite(end), end, 0) for end in (low, high))
        return Coding.covering(low, high, np.where(self.bounded, _SAMPLE_REACH, REACH - 2))


def _without_final_scaling(graph: Graph, outputs: Coding) -> tuple[Graph, Coding]:
    """A last layer that only scales each tree sum by a power of two can be left to the outputs' coding."""
    *earlier, last = graph.layers
    assert isinstance(last, Linear) and last.shift is not None
    if (
        len(earlier) != 1
        or not isinstance(earlier[0], Trees)
        or (np.count_nonzero(last.weights, axis=1) != 1).any()
    ):
        return graph, outputs
    slots, weights, shift = (
        np.abs(last.weights).argmax(axis=1),
        last.weights.max(axis=1).astype(float),
        last.shift.astype(int),
    )
    if (slots < graph.inputs).any() or (np.frexp(weights)[0] != 0.5).any():
        return graph, outputs
    exponents = outputs.exponents + shift - np.log2(weights).astype(int)
    offsets = np.rint((last.bias - (1 << shift >> 1) + outputs.offsets * 2.0**shift) / weights).astype(int)
    if np.abs(offsets).max() > _MAX_OFFSET or np.abs(exponents).max() > _MAX_EXPONENT:
        return graph, outputs
    return Graph(graph.inputs, tuple(earlier), tuple(slots.tolist())), Coding(exponents, offsets)


def _rescaled(graph: Graph, inputs: Coding, sample: np.ndarray) -> tuple[Graph, Coding]:
    """The float graph over counts in place of values, and the coding of its outputs."""
    coding, layers = inputs, []
    for layer in graph.layers:
        step = 2.0**-coding.exponents
        scaled: Layer
        if isinstance(layer, Trees):
            value, splits = layer.value.copy(), layer.slot != LEAF
            read = Coding(coding.exponents[layer.slot[splits]], coding.offsets[layer.slot[splits]])
            value[splits] = np.clip(read.thresholds(value[splits]), -REACH - 1, REACH)
            scaled = replace(layer, value=value)
        else:
            assert isinstance(layer, Linear)
            scaled = replace(
                layer, weights=layer.weights * step, bias=layer.bias + layer.weights @ (coding.offsets * step)
            )
        results = scaled.evaluate(sample)
        own = Coding.covering(results.min(axis=0), results.max(axis=0), _SAMPLE_REACH)
        if isinstance(scaled, Trees) or scaled.rectified:
            own = _without_offset(scaled, results)
        layers.append(_scaled_results(scaled, own))
        sample = np.hstack([sample, results * 2.0**own.exponents - own.offsets])
        coding = Coding(np.append(coding.exponents, own.exponents), np.append(coding.offsets, own.offsets))
    outputs = list(graph.outputs)
    return replace(graph, layers=tuple(layers)), Coding(coding.exponents[outputs], coding.offsets[outputs])


def _without_offset(layer: Linear | Trees, results: np.ndarray) -> Coding:
    """A rectifier needs its zero. Tree sums are centred later, so only their spread counts."""
    if isinstance(layer, Trees):
        reach = np.ptp(results, axis=0) / 2
    else:
        # A unit that is seldom on in the sample may go much higher beyond it.
        reach = np.maximum(results.max(axis=0), results.max() / 4)
    return Coding.covering(-reach, reach, _SAMPLE_REACH)


def _scaled_results(layer: Linear | Trees, coding: Coding) -> Layer:
    factor = 2.0**coding.exponents
    if isinstance(layer, Linear):
        return replace(
            layer, weights=layer.weights * factor[:, None], bias=layer.bias * factor - coding.offsets
        )
    per_node = np.repeat(factor[layer.result], np.diff([*layer.root, len(layer.slot)]))
    return replace(layer, value=np.where(layer.slot == LEAF, per_node, 1) * layer.value)
