"""One fitted scikit-learn model as sums of trees or of inputs. Only this file reads its private layout."""

from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.tree import DecisionTreeRegressor

from fieldcast.forecaster.errors import CheckError, InputError
from fieldcast.forecaster.ir.graph import LEAF
from fieldcast.trainer.formulas import Formula, Tree

_CHECKED_ROWS = 500
AVERAGED = (DecisionTreeRegressor, ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor)


def tree_sums(model: Any, missing_slots: int = 0) -> tuple[float, list[list[Tree]]]:
    """The baseline and each output's trees. A split that sends NaN right reads `missing_slots` further on."""
    if isinstance(model, AVERAGED):
        members = getattr(model, "estimators_", [model])
        return 0, [
            [_plain_tree(each, at, 1 / len(members), missing_slots) for each in members]
            for at in range(model.n_outputs_)
        ]
    if isinstance(model, ensemble.GradientBoostingRegressor):
        baseline = 0 if model.init else float(model.init_.constant_.item())
        return baseline, [[_plain_tree(each, 0, model.learning_rate) for (each,) in model.estimators_]]
    trees = [_binned_tree(model, predictor.nodes, missing_slots) for (predictor,) in model._predictors]
    return float(model._baseline_prediction.item()), [trees]


def lower_trees(model: Any, sample: np.ndarray) -> Formula:
    """A regressor with one output, or the log-odds of a binary HistGradientBoostingClassifier."""
    baseline, (trees,) = tree_sums(model)
    return _checked(Formula(baseline, {}, tuple(trees)), model, sample)


def _binned_tree(model: Any, nodes: np.ndarray, missing_slots: int) -> Tree:
    if nodes["is_categorical"].any():
        raise InputError(f"{type(model).__name__} with categorical features cannot be converted.")
    slot = nodes["feature_idx"].astype(np.int64) + missing_slots * (nodes["missing_go_to_left"] == 0)
    value = np.where(nodes["is_leaf"], nodes["value"], nodes["num_threshold"])
    return _preorder(np.where(nodes["is_leaf"], LEAF, slot), value, nodes["left"], nodes["right"])


def _plain_tree(model: Any, output: int, weight: float, missing_slots: int = 0) -> Tree:
    """One output of a DecisionTreeRegressor, with its leaves times `weight`."""
    tree = model.tree_
    leaf = tree.children_left < 0
    slot = np.where(leaf, LEAF, tree.feature + missing_slots * (tree.missing_go_to_left == 0))
    value = np.where(leaf, tree.value[:, output, 0] * weight, tree.threshold)
    return _preorder(slot, value, tree.children_left, tree.children_right)


def count_nodes(model: Any) -> int:
    """Of one tree model, with a copy for each output; 0 for any other."""
    if hasattr(model, "tree_"):
        return model.tree_.node_count * model.n_outputs_
    return sum(len(predictor.nodes) for (predictor,) in getattr(model, "_predictors", ()))


def lower_scaled_linear(pipeline: Any, sample: np.ndarray) -> Formula:
    """A StandardScaler and a linear model with one output, folded into one sum."""
    scaler, model = pipeline
    weights = model.coef_ / scaler.scale_
    formula = Formula(float(model.intercept_ - weights @ scaler.mean_), dict(enumerate(weights.tolist())))
    return _checked(formula, pipeline, sample)


def _checked(formula: Formula, model: Any, sample: np.ndarray) -> Formula:
    rows = sample[:: len(sample) // _CHECKED_ROWS + 1]
    expected = getattr(model, "decision_function", model.predict)(rows)
    if not np.allclose(formula.evaluate(rows), expected, rtol=1e-6, atol=1e-4):
        raise CheckError(
            f"The graph made from {type(model).__name__} predicts otherwise. "
            "This release of scikit-learn may store it differently: install the one in constraints.txt."
        )
    return formula


def _preorder(slot: np.ndarray, value: np.ndarray, left: np.ndarray, right: np.ndarray) -> Tree:
    splits = np.flatnonzero(slot != LEAF)
    if (left[splits] == splits + 1).all() and (len(splits) < 2 or _is_depth_first(slot, right)):
        return Tree(slot, value, np.where(slot == LEAF, 0, right).astype(np.int64))
    order, pending = [], [0]
    while pending:
        order.append(node := pending.pop())
        if slot[node] != LEAF:
            pending += [right[node], left[node]]
    position = np.zeros(len(slot), np.int64)
    position[order] = np.arange(len(order))
    return Tree(slot[order], value[order], np.where(slot[order] == LEAF, 0, position[right[order]]))


def _is_depth_first(slot: np.ndarray, right: np.ndarray) -> bool:
    """Each first branch is whole, with one more leaf than splits, before its second starts."""
    splits = np.flatnonzero(slot != LEAF)
    balance = np.cumsum(np.where(slot == LEAF, -1, 1))
    return bool((balance[right[splits] - 1] == balance[splits] - 1).all())
