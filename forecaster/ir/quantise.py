"""Turns a float graph into an integer one that cannot overflow."""

from dataclasses import dataclass, replace

import numpy as np

from fieldcast.forecaster.errors import CheckError
from fieldcast.forecaster.frontend.channels import INT16_MAX
from fieldcast.forecaster.frontend.intmath import saturate
from fieldcast.forecaster.ir.graph import LEAF, Graph, Layer, Linear, Switch, Trees
from fieldcast.forecaster.ir.lstm import INT8_MAX, Lstm
from fieldcast.forecaster.ir.network import Network

MAX_SHIFT = 16
NARROW_LEAF_SHARE = 0.03
_INT32_MAX = 2**31 - 1


@dataclass(frozen=True)
class _Slots:
    """How integer slots stand for float ones: `value = count * scale + offset`."""

    scale: np.ndarray
    offset: np.ndarray
    bounds: np.ndarray  # slots x (least, greatest) count
    sample: np.ndarray  # typical counts, a row each

    def extended(self, scale: np.ndarray, offset: np.ndarray, bounds: np.ndarray, layer: Layer) -> "_Slots":
        return _Slots(
            np.concatenate([self.scale, scale]),
            np.concatenate([self.offset, offset]),
            np.concatenate([self.bounds, bounds]),
            np.hstack([self.sample, layer.evaluate(self.sample)]),
        )

    def with_counts(self, layer: Layer, reach: int = INT16_MAX) -> "_Slots":
        """Extended by a layer whose results keep their unit."""
        return self.extended(
            np.ones(layer.size), np.zeros(layer.size), np.tile([-reach, reach], (layer.size, 1)), layer
        )


def quantise(graph: Graph, bounds: np.ndarray, sample: np.ndarray, errors: np.ndarray | float = 0) -> Graph:
    """`bounds` limits each input for good; `sample` holds typical inputs. Outputs keep the graph's unit.

    Leaves take 8 bits where that moves each output by little beside its own mean error, in `errors`.
    """
    slots = _Slots(np.ones(graph.inputs), np.zeros(graph.inputs), bounds, sample.astype(np.float64))
    wide = _quantise(graph, slots, leaf_bits=16)
    if not graph.tree_nodes:
        return wide
    narrow = _quantise(graph, slots, leaf_bits=8)
    extra = distance(graph, narrow, sample) - distance(graph, wide, sample)
    return narrow if np.all(extra < NARROW_LEAF_SHARE * errors) else wide


def distance(floats: Graph, integers: Graph, sample: np.ndarray) -> np.ndarray:
    """For each output, the mean gap between the two graphs, in counts."""
    return np.abs(integers.evaluate(sample) - saturate(floats.evaluate(sample))).mean(axis=0)


def _quantise(graph: Graph, slots: _Slots, leaf_bits: int) -> Graph:
    layers: list[Layer] = []
    for layer in graph.layers:
        quantised: Layer
        if isinstance(layer, Trees):
            quantised, slots = _quantise_trees(layer, slots, leaf_bits)
        elif isinstance(layer, Lstm):
            quantised = layer.rounded()
            slots = slots.with_counts(quantised, INT8_MAX + 1)
        elif isinstance(layer, Network):
            quantised = layer.rounded(slots.sample)
            slots = slots.with_counts(quantised)
        elif isinstance(layer, Switch):
            groups = [
                replace(
                    group, branches=tuple(_quantise(branch, slots, leaf_bits) for branch in group.branches)
                )
                for group in layer.groups
            ]
            quantised = Switch(tuple(groups))
            slots = slots.with_counts(quantised)
        else:
            assert isinstance(layer, Linear)
            quantised, slots = _quantise_linear(layer, slots)
        layers.append(quantised)
    return replace(graph, layers=tuple(layers))


def _quantise_trees(trees: Trees, slots: _Slots, leaf_bits: int) -> tuple[Trees, _Slots]:
    leaf = trees.slot == LEAF
    lowest = np.minimum.reduceat(np.where(leaf, trees.value, np.inf), trees.root)
    highest = np.maximum.reduceat(np.where(leaf, trees.value, -np.inf), trees.root)
    centre, reach = (highest + lowest) / 2, (highest - lowest) / 2

    def per_sum(per_tree: np.ndarray) -> np.ndarray:
        return np.bincount(trees.result, per_tree, trees.size)

    # Rounding can add half a count for each tree.
    room = INT16_MAX - per_sum(np.full(len(reach), 0.5))
    if room.min() < INT16_MAX / 2:
        raise CheckError(f"An output can sum at most {INT16_MAX:,} trees.")
    scale = per_sum(reach) / room
    np.maximum.at(scale, trees.result, reach / (2 ** (leaf_bits - 1) - 1))
    # A power of two is exact as the weight that the sum gets next.
    scale = 2.0 ** np.ceil(np.log2(np.maximum(scale, 2.0**-12)))

    tree = np.searchsorted(trees.root, np.arange(len(leaf)), side="right") - 1
    value = np.rint((trees.value - centre[tree]) / scale[trees.result[tree]])
    split = trees.slot[~leaf]
    thresholds = np.floor((trees.value[~leaf] - slots.offset[split]) / slots.scale[split])
    value[~leaf] = np.clip(thresholds, -INT16_MAX - 1, INT16_MAX)
    quantised = replace(trees, value=value.astype(np.int16)).pruned()
    limit = per_sum(np.rint(reach / scale[trees.result]))
    return quantised, slots.extended(scale, per_sum(centre), np.column_stack([-limit, limit]), quantised)


def _quantise_linear(linear: Linear, slots: _Slots) -> tuple[Linear, _Slots]:
    rows = zip(linear.weights * slots.scale, linear.bias + linear.weights @ slots.offset, strict=True)
    weights, bias, shift = zip(*(_quantise_row(*row, slots) for row in rows), strict=True)
    quantised = Linear(
        np.array(weights, np.int16), np.array(bias, np.int32), np.array(shift, np.uint8), linear.rectified
    )
    return quantised, slots.with_counts(quantised)


def _quantise_row(weights: np.ndarray, bias: float, slots: _Slots) -> tuple[np.ndarray, int, int]:
    """The finest weights for which no partial sum can leave 32 bits."""
    typical, extreme = slots.sample.mean(axis=0), np.abs(slots.bounds).max(axis=1)
    for shift in range(MAX_SHIFT, -1, -1):
        exact = weights * 2**shift
        rounded = np.rint(exact)
        # The bias takes up the weights' rounding at typical inputs, and makes the shift round.
        offset = round(bias * 2**shift + (exact - rounded) @ typical) + (1 << shift >> 1)
        if (
            np.abs(rounded).max(initial=0) <= INT16_MAX
            and abs(offset) + np.abs(rounded) @ extreme <= _INT32_MAX
        ):
            return rounded, offset, shift
    raise CheckError(
        "The model's weights are too large for 32-bit sums. Are two channels copies of each other?"
    )
