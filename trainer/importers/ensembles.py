"""Reads the trees of scikit-learn, XGBoost and LightGBM as they stand, without importing the last two."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.tree import BaseDecisionTree

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.trees import NEAR_ZERO, Branch, Grove, Split

_AVERAGED = (
    BaseDecisionTree,
    ensemble.RandomForestRegressor,
    ensemble.RandomForestClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.ExtraTreesClassifier,
)
_BOOSTED = (ensemble.GradientBoostingRegressor, ensemble.GradientBoostingClassifier)
_BINNED = (ensemble.HistGradientBoostingRegressor, ensemble.HistGradientBoostingClassifier)
_XGBOOST_VALUES = ("squarederror", "squaredlogerror", "pseudohubererror", "absoluteerror", "quantileerror")
_XGBOOST_LOGITS = ("binary:logistic", "multi:softprob", "multi:softmax")
_LIGHTGBM_VALUES = ("regression", "regression_l1", "huber", "fair", "quantile", "mape")


def _as_float32(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32)


@dataclass(frozen=True)
class Ensemble:
    """A split's threshold is on what `seen` makes of a feature. A vote's leaves hold every class's share."""

    kind: Literal["value", "logit", "vote"]
    groves: tuple[Grove, ...]
    baseline: np.ndarray | float = 0.0
    seen: Callable[[np.ndarray], np.ndarray] = _as_float32
    refuses_nan: bool = False


def is_tree_model(estimator: Any) -> bool:
    return _reader(estimator) is not None


def read_ensemble(estimator: Any) -> Ensemble:
    reader = _reader(estimator)
    assert reader is not None
    return reader(estimator)


def _reader(estimator: Any) -> Callable[[Any], Ensemble] | None:
    for kinds, reader in ((_AVERAGED, _averaged), (_BOOSTED, _boosted), (_BINNED, _binned)):
        if isinstance(estimator, kinds):
            return reader
    libraries = {kind.__module__.partition(".")[0] for kind in type(estimator).__mro__}
    return _xgboost if "xgboost" in libraries else _lightgbm if "lightgbm" in libraries else None


def refusal(model: Any, detail: str) -> InputError:
    return InputError(f"{type(model).__name__} with {detail} cannot be converted.")


def _linked(leaves: np.ndarray, *columns: Any) -> Branch:
    """From a table of nodes: feature, threshold, left, right, missing_left. A leaf's left is not above 0."""
    nodes, values = list(zip(*(np.asarray(each).tolist() for each in columns), strict=True)), leaves.tolist()

    def branch(at: int) -> Branch:
        feature, threshold, left, right, missing_left = nodes[at]
        if left <= 0:
            return tuple(values[at])
        return Split(feature, threshold, branch(left), branch(right), bool(missing_left))

    return branch(0)


def _plain(member: Any, weight: float) -> Branch:
    tree = member.tree_
    leaves = weight * tree.value.reshape(tree.node_count, -1)
    return _linked(
        leaves, tree.feature, tree.threshold, tree.children_left, tree.children_right, tree.missing_go_to_left
    )


def _averaged(model: Any) -> Ensemble:
    members, votes = getattr(model, "estimators_", [model]), is_classifier(model)
    if votes and (model.n_outputs_ > 1 or model.n_classes_ < 2):
        raise refusal(model, "several targets, or only one class,")
    grove = tuple(_plain(each, 1 / len(members)) for each in members)
    takes_nan = members[0]._support_missing_values(np.zeros((1, 1)))
    return Ensemble("vote" if votes else "value", (grove,), refuses_nan=not takes_nan)


def _boosted(model: Any) -> Ensemble:
    if model.init not in (None, "zero"):
        raise refusal(model, "an init estimator")
    gain = 2 if model.loss == "exponential" else 1
    groves = tuple(
        tuple(_plain(each, gain * model.learning_rate) for each in own) for own in model.estimators_.T
    )
    baseline = gain * model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0]
    return Ensemble("logit" if is_classifier(model) else "value", groves, baseline, refuses_nan=True)


def _binned(model: Any) -> Ensemble:
    if model.is_categorical_ is not None:
        raise refusal(model, "categorical features")
    if model.loss in ("poisson", "gamma") or not isinstance(model.loss, str):
        raise refusal(model, f"the loss {model.loss}")
    fields = ("feature_idx", "num_threshold", "left", "right", "missing_go_to_left")
    groves = tuple(
        tuple(_linked(each.nodes["value"][:, None], *(each.nodes[field] for field in fields)) for each in own)
        for own in zip(*model._predictors, strict=True)
    )
    kind: Any = "logit" if is_classifier(model) else "value"
    return Ensemble(kind, groves, model._baseline_prediction.ravel(), np.asarray)


def _xgboost(model: Any) -> Ensemble:
    booster = model
    if hasattr(model, "get_booster"):
        booster = model.get_booster()
        if model.missing is not None and not np.isnan(model.missing):
            raise refusal(model, "a missing value other than NaN")
    learner = json.loads(booster.save_raw("json"))["learner"]
    objective, settings = learner["objective"]["name"], learner["learner_model_param"]
    if (name := learner["gradient_booster"]["name"]) != "gbtree":
        raise refusal(model, f"the booster {name}")
    logits = objective in _XGBOOST_LOGITS
    if not logits and objective.removeprefix("reg:") not in _XGBOOST_VALUES:
        raise refusal(model, f"the objective {objective}")
    if logits and int(settings["num_target"]) > 1:
        raise refusal(model, "several targets")
    dump = learner["gradient_booster"]["model"]
    trees = dump["trees"]
    if booster is not model and booster.attr("best_iteration"):  # a bare booster predicts with every tree
        trees = trees[: dump["iteration_indptr"][model.best_iteration + 1]]
    groves: dict[int, Grove] = {}
    for tree, group in zip(trees, dump["tree_info"], strict=False):
        if any(tree["split_type"]):
            raise refusal(model, "categorical splits")
        if int(tree["tree_param"]["size_leaf_vector"]) > 1:
            raise refusal(model, "several outputs in one tree")
        values = np.array(tree["split_conditions"], np.float32)
        below = np.nextafter(values, np.float32(-np.inf))  # XGBoost goes left strictly below its threshold
        wiring = (tree[field] for field in ("left_children", "right_children", "default_left"))
        groves[group] = (
            *groves.get(group, ()),
            _linked(values[:, None], tree["split_indices"], below, *wiring),
        )
    baseline = np.array(json.loads(settings["base_score"]), float)
    if objective == "binary:logistic":
        baseline = np.log(baseline / (1 - baseline))
    return Ensemble("logit" if logits else "value", tuple(groves[at] for at in sorted(groves)), baseline)


def _lightgbm(model: Any) -> Ensemble:
    dump = getattr(model, "booster_", model).dump_model()
    objective, *options = dump.get("objective", "custom").split()
    logits = objective in ("binary", "multiclass")
    if not logits and (objective not in _LIGHTGBM_VALUES or options):
        raise refusal(model, f"the objective {' '.join([objective, *options])}")
    count, trees = dump["num_tree_per_iteration"], dump["tree_info"]
    gain = float(options[0].removeprefix("sigmoid:")) if objective == "binary" else 1.0
    if dump["average_output"]:
        gain /= len(trees) // count

    def branch(node: dict[str, Any]) -> Branch:
        if "leaf_const" in node:
            raise refusal(model, "linear trees")
        if "leaf_value" in node:
            return (gain * node["leaf_value"],)
        if node["decision_type"] != "<=":
            raise refusal(model, "categorical splits")
        threshold, missing = node["threshold"], node["missing_type"]
        return Split(
            node["split_feature"],
            threshold if abs(threshold) < 1e300 else threshold * np.inf,  # as the dump writes an infinity
            branch(node["left_child"]),
            branch(node["right_child"]),
            threshold >= 0 if missing == "None" else node["default_left"],  # there, NaN is taken for 0
            missing == "Zero",
        )

    groves = tuple(tuple(branch(each["tree_structure"]) for each in trees[at::count]) for at in range(count))
    return Ensemble(
        "logit" if logits else "value", groves, seen=lambda x: np.where(abs(x) <= NEAR_ZERO, 0, x)
    )
