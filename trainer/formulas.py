"""Formulas: a bias, weighted inputs and trees for one result, and the graphs made from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fieldcast.forecaster.ir.graph import LEAF, Graph, Group, Layer, Linear, Switch, Trees


@dataclass(frozen=True)
class Tree:
    """Nodes in preorder, as in `Trees`."""

    slot: np.ndarray
    value: np.ndarray
    right: np.ndarray

    @cached_property
    def depth(self) -> int:
        return int(join_trees([(self,)]).depths().max())


@dataclass(frozen=True)
class Formula:
    """One result: a bias, plus weighted inputs, plus trees."""

    bias: float = 0.0
    weights: dict[int, float] = field(default_factory=dict)
    trees: tuple[Tree, ...] = ()

    def __add__(self, other: "Formula") -> "Formula":
        slots = {**self.weights, **other.weights}
        weights = {slot: self.weights.get(slot, 0) + other.weights.get(slot, 0) for slot in slots}
        return Formula(self.bias + other.bias, weights, self.trees + other.trees)

    def __mul__(self, factor: float) -> "Formula":
        trees = tuple(
            replace(tree, value=np.where(tree.slot == LEAF, factor, 1) * tree.value) for tree in self.trees
        )
        return Formula(
            self.bias * factor, {slot: weight * factor for slot, weight in self.weights.items()}, trees
        )

    @property
    def columns(self) -> list[int]:
        """The inputs that it reads."""
        return sorted({*self.weights, *(slot for tree in self.trees for slot in tree.slot.tolist())} - {LEAF})

    def evaluate(self, inputs: np.ndarray) -> np.ndarray:
        return evaluate_all([self], inputs)[0]

    def reading(self, columns: Sequence[int]) -> "Formula":
        """The same formula over a wider vector, in which its own inputs stand at `columns`."""
        lookup = np.array([*columns, LEAF])
        trees = tuple(replace(tree, slot=lookup[tree.slot]) for tree in self.trees)
        return Formula(self.bias, {columns[slot]: weight for slot, weight in self.weights.items()}, trees)


@dataclass(frozen=True)
class Tiered:
    """Results whose formulas depend on the tier in the input `gate`."""

    gate: int
    branches: dict[tuple[int, ...], list[Formula]]  # by the tiers that take each
    results: list[int]  # their positions among the graph's outputs


def evaluate_all(formulas: Sequence[Formula], inputs: np.ndarray) -> np.ndarray:
    """A row of results for each formula. A tree that several share is walked once."""
    results = np.empty((len(formulas), len(inputs)))
    trees = {id(tree): tree for formula in formulas for tree in formula.trees}
    walked = (
        dict(zip(trees, join_trees([(tree,) for tree in trees.values()]).evaluate(inputs).T, strict=True))
        if trees
        else {}
    )
    for row, formula in zip(results, formulas, strict=True):
        row[:] = formula.bias + inputs[:, list(formula.weights)] @ np.array(
            list(formula.weights.values()), float
        )
        for tree in formula.trees:
            row += walked[id(tree)]
    return results


def assemble_switch(parts: Sequence[Tiered], features: int, lead: tuple[Layer, ...] = ()) -> Graph:
    """Inputs past the features are the last results of `lead`, which is dropped if none is read."""
    every = [formula for part in parts for formulas in part.branches.values() for formula in formulas]
    lead = lead if any(column >= features for formula in every for column in formula.columns[-1:]) else ()
    slots = features + sum(layer.size for layer in lead)
    columns = [*range(features), *range(slots - lead[-1].size if lead else slots, slots)]

    def branch(formulas: list[Formula]) -> Graph:
        return assemble([formula.reading(columns) for formula in formulas] if lead else formulas, slots)

    gated, plain = (
        [part for part in parts if (len(part.branches) > 1) == wanted] for wanted in (True, False)
    )
    groups = []
    for part in gated:
        route = {tier: number for number, tiers in enumerate(part.branches) for tier in tiers}
        groups.append(
            Group(
                tuple(map(branch, part.branches.values())),
                part.gate,
                tuple(route[tier] for tier in sorted(route)),
            )
        )
    if plain:
        together = [each for part in plain for formulas in part.branches.values() for each in formulas]
        groups.append(Group((branch(together),)))
    switch = Switch(tuple(groups))
    order = np.argsort([result for part in gated + plain for result in part.results])
    return Graph(features, (*lead, switch), tuple((slots + switch.scratch + order).tolist()))


def assemble(formulas: Sequence[Formula], inputs: int) -> Graph:
    """A layer of tree sums, if any formula has trees, and a linear layer that adds them in."""
    wooded = [at for at, formula in enumerate(formulas) if formula.trees]
    weights = np.zeros((len(formulas), inputs + len(wooded)))
    for row, formula in zip(weights, formulas, strict=True):
        row[list(formula.weights)] = list(formula.weights.values())
    weights[wooded, inputs + np.arange(len(wooded))] = 1
    layers: list[Layer] = [join_trees([formulas[at].trees for at in wooded])] if wooded else []
    layers.append(Linear(weights, np.array([formula.bias for formula in formulas])))
    return Graph(inputs, tuple(layers), tuple(range(weights.shape[1], weights.shape[1] + len(formulas))))


def join_trees(sums: list[tuple[Tree, ...]]) -> Trees:
    trees = [tree for members in sums for tree in members]
    root = np.cumsum([0, *(len(tree.slot) for tree in trees[:-1])])
    return Trees(
        len(sums),
        np.repeat(np.arange(len(sums)), [len(members) for members in sums]).astype(np.int32),
        root.astype(np.int32),
        np.concatenate([tree.slot for tree in trees]).astype(np.int32),
        np.concatenate([tree.value for tree in trees]),
        np.concatenate([tree.right + first for tree, first in zip(trees, root, strict=True)]).astype(
            np.int32
        ),
    )
