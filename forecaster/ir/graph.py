"""The model IR: layers over one flat vector of slots, in float or in integers.

The inputs fill the first slots. Each layer reads any slot before its own and appends its results.
"""

from dataclasses import dataclass, replace

import numba
import numpy as np

from fieldcast.forecaster.frontend.intmath import saturate
from fieldcast.forecaster.ir.kernel import Kernel
from fieldcast.forecaster.ir.lstm import Lstm
from fieldcast.forecaster.ir.network import Network

LEAF = -1
_ROWS_AT_ONCE = 16384


@dataclass(frozen=True, eq=False)
class Linear:
    """Weighted sums. In integers, each is shifted right and saturates at 16 bits."""

    weights: np.ndarray  # results x earlier slots
    bias: np.ndarray
    shift: np.ndarray | None = None
    rectified: bool = False  # negative results become 0

    @property
    def size(self) -> int:
        return len(self.bias)

    def is_sound(self, slots: int) -> bool:
        shifts = self.shift is None or self.shift.shape == self.bias.shape
        return shifts and self.bias.ndim == 1 and self.weights.shape == (self.size, slots)

    def reads(self) -> np.ndarray:
        return np.nonzero(self.weights)[1]

    def renumber(self, order: np.ndarray) -> "Linear":
        padded = np.pad(self.weights, [(0, 0), (0, 1)])
        return replace(self, weights=padded[:, order[order < self.weights.shape[1]]])

    def evaluate(self, slots: np.ndarray) -> np.ndarray:
        # Integer sums stay below 2^31, so doubles hold them exactly.
        sums = slots @ self.weights.T.astype(np.float64) + self.bias
        sums = sums if self.shift is None else saturate(sums.astype(np.int64) >> self.shift)
        return np.maximum(sums, 0) if self.rectified else sums


@dataclass(frozen=True, eq=False)
class Trees:
    """Sums of decision trees. Nodes are in preorder: at or below its threshold, a split goes to the next."""

    size: int
    result: np.ndarray  # per tree, ascending: the sum that it adds to
    root: np.ndarray  # per tree
    slot: np.ndarray  # per node; LEAF for a leaf
    value: np.ndarray  # per node: a threshold, or a leaf's value
    right: np.ndarray  # per node: where a split goes above its threshold

    def nodes_of(self, tree: int) -> range:
        return range(self.root[tree], self.root[tree + 1] if tree + 1 < len(self.root) else len(self.slot))

    def depths(self) -> np.ndarray:
        return _depths(self.slot.astype(np.int64), self.right.astype(np.int64))

    def is_sound(self, slots: int) -> bool:
        """Every walk stays inside the arrays and ends."""
        nodes = np.arange(len(self.slot))
        return (
            self.slot.shape == self.value.shape == self.right.shape
            and self.result.shape == self.root.shape
            and bool(np.all((self.result >= 0) & (self.result < self.size)))
            and bool(np.all((self.root >= 0) & (self.root < len(nodes))))
            and bool(np.all((self.slot >= LEAF) & (self.slot < slots)))
            and bool(np.all((self.slot == LEAF) | ((self.right > nodes + 1) & (self.right < len(nodes)))))
        )

    def reads(self) -> np.ndarray:
        return self.slot[self.slot != LEAF]

    def pruned(self) -> "Trees":
        """Without the splits that lead to one value either way, as rounding leaves some."""
        slot, value, kept = self.slot.copy(), self.value.copy(), np.ones(len(self.slot), bool)
        while True:
            split = np.flatnonzero(slot != LEAF)
            first, second = split + 1, self.right[split]
            idle = (slot[first] == LEAF) & (slot[second] == LEAF) & (value[first] == value[second])
            if not idle.any():
                break
            slot[split[idle]], value[split[idle]] = LEAF, value[first[idle]]
            kept[first[idle]] = kept[second[idle]] = False
        position = np.cumsum(kept) - 1
        root, right = position[self.root], np.where(slot == LEAF, 0, position[self.right])
        return replace(
            self,
            root=root.astype(self.root.dtype),
            slot=slot[kept],
            value=value[kept],
            right=right[kept].astype(self.right.dtype),
        )

    def renumber(self, order: np.ndarray) -> "Trees":
        position = np.zeros(order.max(initial=0) + 2, self.slot.dtype)
        position[order] = np.arange(len(order))
        return replace(self, slot=np.where(self.slot == LEAF, LEAF, position[self.slot]))

    def evaluate(self, slots: np.ndarray) -> np.ndarray:
        nodes = (part.astype(np.int64) for part in (self.result, self.root, self.slot, self.right))
        return _walk(
            np.ascontiguousarray(slots, None if slots.dtype == np.int16 else np.float64),
            self.size,
            self.value.astype(np.float64),
            *nodes,
        )


@dataclass(frozen=True, eq=False)
class Group:
    """Results that come from one of several branches, as the tier in the slot `gate` decides."""

    branches: tuple["Graph", ...]  # each over all the earlier slots, and ending in a linear layer
    gate: int = 0
    branch_of_tier: tuple[int, ...] = ()  # empty for a single branch

    @property
    def size(self) -> int:
        return len(self.branches[0].outputs)

    def evaluate(self, slots: np.ndarray) -> np.ndarray:
        if not self.branch_of_tier:
            return self.branches[0].evaluate(slots)
        taken = np.take(self.branch_of_tier, slots[:, self.gate].astype(int), mode="clip")
        results = np.empty((len(slots), self.size))
        for number, branch in enumerate(self.branches):
            results[taken == number] = branch.evaluate(slots[taken == number])
        return results


@dataclass(frozen=True, eq=False)
class Switch:
    """Groups side by side. Only the chosen branches run; their tree sums share the first slots."""

    groups: tuple[Group, ...]

    @property
    def branches(self) -> list["Graph"]:
        return [branch for group in self.groups for branch in group.branches]

    @property
    def scratch(self) -> int:
        return max(branch.first_slots[-2] - branch.inputs for branch in self.branches)

    @property
    def size(self) -> int:
        return self.scratch + sum(group.size for group in self.groups)

    def is_sound(self, slots: int) -> bool:
        return all(
            (not group.branch_of_tier or 0 <= group.gate < slots)
            and all(0 <= number < len(group.branches) for number in group.branch_of_tier)
            and all(branch.inputs == slots and len(branch.outputs) == group.size for branch in group.branches)
            for group in self.groups
        )

    def reads(self) -> np.ndarray:
        gates = np.array([group.gate for group in self.groups if group.branch_of_tier], int)
        inner = (
            layer.reads()[layer.reads() < each.inputs] for each in self.branches for layer in each.layers
        )
        return np.concatenate([gates, *inner])

    def renumber(self, order: np.ndarray) -> "Switch":
        earlier = order[order < self.branches[0].inputs]
        return Switch(
            tuple(
                Group(
                    tuple(branch.reading(earlier) for branch in group.branches),
                    earlier.tolist().index(group.gate) if group.branch_of_tier else 0,
                    group.branch_of_tier,
                )
                for group in self.groups
            )
        )

    def evaluate(self, slots: np.ndarray) -> np.ndarray:
        return np.hstack(
            [np.zeros((len(slots), self.scratch)), *(group.evaluate(slots) for group in self.groups)]
        )


Layer = Linear | Trees | Lstm | Switch | Kernel | Network


@dataclass(frozen=True, eq=False)
class Graph:
    inputs: int
    layers: tuple[Layer, ...]
    outputs: tuple[int, ...]  # slots

    def __post_init__(self) -> None:
        *firsts, slots = self.first_slots
        sound = all(layer.is_sound(first) for layer, first in zip(self.layers, firsts, strict=True))
        if not sound or not all(0 <= slot < slots for slot in self.outputs):
            raise ValueError("the model graph refers to slots or nodes that it does not have")

    @property
    def first_slots(self) -> list[int]:
        """Where each layer's results start and, last, how many slots there are."""
        return np.cumsum([self.inputs, *(layer.size for layer in self.layers)]).tolist()

    @property
    def forests(self) -> list[Trees]:
        """Those inside a switch too."""
        switched = [branch for layer in self.layers if isinstance(layer, Switch) for branch in layer.branches]
        return [layer for graph in (self, *switched) for layer in graph.layers if isinstance(layer, Trees)]

    @property
    def tree_nodes(self) -> int:
        return sum(len(forest.slot) for forest in self.forests)

    @property
    def lstm(self) -> Lstm | None:
        """The one layer that may have memory."""
        return next((layer for layer in self.layers if isinstance(layer, Lstm)), None)

    @property
    def network(self) -> Network | None:
        return next((layer for layer in self.layers if isinstance(layer, Network)), None)

    def evaluate(self, inputs: np.ndarray, beats: np.ndarray | None = None) -> np.ndarray:
        outputs = np.empty((len(inputs), len(self.outputs)))
        firsts, at_once = self.first_slots, max(len(inputs), 1) if self.lstm else _ROWS_AT_ONCE
        for start in range(0, len(inputs), at_once):
            rows = inputs[start : start + at_once]
            slots = np.empty((len(rows), firsts[-1]))
            slots[:, : self.inputs] = rows
            for layer, first in zip(self.layers, firsts, strict=False):
                earlier = slots[:, :first]
                results = (
                    layer.evaluate(earlier, beats) if isinstance(layer, Lstm) else layer.evaluate(earlier)
                )
                slots[:, first : first + layer.size] = results
            outputs[start : start + len(rows)] = slots[:, self.outputs]
        return outputs

    def without_unread_inputs(self) -> tuple["Graph", np.ndarray]:
        """The graph over the inputs that it reads, and which those are.

        The most read come first, because an AVR reaches its first 32 slots in one instruction.
        """
        reads = np.concatenate([np.array(self.outputs), *(layer.reads() for layer in self.layers)])
        counts = np.bincount(reads.astype(np.int64), minlength=self.inputs)[: self.inputs]
        kept = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return self.reading(kept), kept

    def reading(self, inputs: np.ndarray) -> "Graph":
        """The same graph over just these inputs, in this order. A -1 adds one that it does not read."""
        order = np.concatenate([inputs, np.arange(self.inputs, self.first_slots[-1])])
        outputs = tuple(order.tolist().index(slot) for slot in self.outputs)
        return Graph(len(inputs), tuple(layer.renumber(order) for layer in self.layers), outputs)


@numba.njit(cache=True)
def _depths(slot: np.ndarray, right: np.ndarray) -> np.ndarray:
    depths = np.zeros(len(slot), np.int64)
    for node in np.flatnonzero(slot != LEAF):
        depths[node + 1] = depths[right[node]] = depths[node] + 1
    return depths


@numba.njit(cache=True, nogil=True)
def _walk(
    slots: np.ndarray,
    size: int,
    value: np.ndarray,
    result: np.ndarray,
    root: np.ndarray,
    slot: np.ndarray,
    right: np.ndarray,
) -> np.ndarray:
    sums = np.zeros((len(slots), size))
    for row in range(len(slots)):
        for tree in range(len(root)):
            node = root[tree]
            while slot[node] != LEAF:
                node = node + 1 if slots[row, slot[node]] <= value[node] else right[node]
            sums[row, result[tree]] += value[node]
    return sums
