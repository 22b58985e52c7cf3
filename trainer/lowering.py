"""Fitted scikit-learn models as graphs. All access to scikit-learn's private tree layout is here."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fieldcast.forecaster.errors import CheckError
from fieldcast.forecaster.graph import LEAF, Graph, Layer, Linear, Trees

_CHECKED_ROWS = 500


@dataclass(frozen=True)
class Tree:
    """Nodes in preorder, as in `Trees`."""

    slot: np.ndarray
    value: np.ndarray
    right: np.ndarray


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

    def evaluate(self, inputs: np.ndarray) -> np.ndarray:
        return assemble([self], inputs.shape[1]).evaluate(inputs)[:, 0]

    def reading(self, columns: Sequence[int]) -> "Formula":
        """The same formula over a wider vector, in which its own inputs stand at `columns`."""
        lookup = np.array([*columns, LEAF])
        trees = tuple(replace(tree, slot=lookup[tree.slot]) for tree in self.trees)
        return Formula(self.bias, {columns[slot]: weight for slot, weight in self.weights.items()}, trees)


def assemble(formulas: Sequence[Formula], inputs: int) -> Graph:
    """A layer of tree sums, if any formula has trees, and a linear layer that adds them in."""
    wooded = [at for at, formula in enumerate(formulas) if formula.trees]
    weights = np.zeros((len(formulas), inputs + len(wooded)))
    for row, formula in zip(weights, formulas, strict=True):
        row[list(formula.weights)] = list(formula.weights.values())
    weights[wooded, inputs + np.arange(len(wooded))] = 1
    layers: list[Layer] = [_join([formulas[at].trees for at in wooded])] if wooded else []
    layers.append(Linear(weights, np.array([formula.bias for formula in formulas])))
    return Graph(inputs, tuple(layers), tuple(range(weights.shape[1], weights.shape[1] + len(formulas))))


def lower_boosting(model: Any, sample: np.ndarray) -> Formula:
    """A HistGradientBoostingRegressor."""
    trees = []
    for (predictor,) in model._predictors:
        nodes = predictor.nodes
        slot = np.where(nodes["is_leaf"], LEAF, nodes["feature_idx"].astype(np.int64))
        value = np.where(nodes["is_leaf"], nodes["value"], nodes["num_threshold"])
        trees.append(_preorder(slot, value, nodes["left"], nodes["right"]))
    return _checked(Formula(float(model._baseline_prediction.item()), {}, tuple(trees)), model, sample)


def lower_forest(model: Any, sample: np.ndarray) -> Formula:
    """A RandomForestRegressor or ExtraTreesRegressor with one output."""
    trees = []
    for tree in (estimator.tree_ for estimator in model.estimators_):
        leaf = tree.children_left < 0
        value = np.where(leaf, tree.value[:, 0, 0] / len(model.estimators_), tree.threshold)
        trees.append(
            _preorder(np.where(leaf, LEAF, tree.feature), value, tree.children_left, tree.children_right)
        )
    return _checked(Formula(trees=tuple(trees)), model, sample)


def lower_scaled_linear(pipeline: Any, sample: np.ndarray) -> Formula:
    """A StandardScaler and a linear model with one output, folded into one sum."""
    scaler, model = pipeline
    weights = model.coef_ / scaler.scale_
    formula = Formula(float(model.intercept_ - weights @ scaler.mean_), dict(enumerate(weights.tolist())))
    return _checked(formula, pipeline, sample)


def _checked(formula: Formula, model: Any, sample: np.ndarray) -> Formula:
    rows = sample[:: len(sample) // _CHECKED_ROWS + 1]
    if not np.allclose(formula.evaluate(rows), model.predict(rows), rtol=1e-6, atol=1e-4):
        raise CheckError(
            f"The graph made from {type(model).__name__} does not predict as it does. This release of "
            "scikit-learn may store it differently: install the one in Fieldcast's constraints.txt."
        )
    return formula


def _preorder(slot: np.ndarray, value: np.ndarray, left: np.ndarray, right: np.ndarray) -> Tree:
    order, pending = [], [0]
    while pending:
        order.append(node := pending.pop())
        if slot[node] != LEAF:
            pending += [right[node], left[node]]
    position = np.zeros(len(slot), np.int64)
    position[order] = np.arange(len(order))
    return Tree(slot[order], value[order], np.where(slot[order] == LEAF, 0, position[right[order]]))


def _join(sums: list[tuple[Tree, ...]]) -> Trees:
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
