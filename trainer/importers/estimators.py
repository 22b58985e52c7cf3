"""Any supported scikit-learn regressor as one graph. Scalers and linear steps fold into what reads them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import (
    compose,
    cross_decomposition,
    dummy,
    ensemble,
    impute,
    multioutput,
    neural_network,
    pipeline,
    preprocessing,
    svm,
)
from sklearn.linear_model._base import LinearModel

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.ir.graph import LEAF, Graph, Layer, Linear
from fieldcast.forecaster.ir.kernel import Kernel
from fieldcast.forecaster.plain import PlainModel, round_number
from fieldcast.trainer.formulas import Tree, join_trees
from fieldcast.trainer.importers.sums import AVERAGED, count_nodes, tree_sums

_SCALERS = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)
_LINEAR = (LinearModel, svm.LinearSVR, cross_decomposition.PLSRegression, dummy.DummyRegressor)
_LINKED_LOSSES = ("poisson", "gamma")  # their predictions pass through exp


@dataclass(frozen=True)
class _Values:
    """Some values, each a weighted sum of the slots so far."""

    weights: np.ndarray
    bias: np.ndarray

    def over(self, slots: int) -> np.ndarray:
        return np.pad(self.weights, ((0, 0), (0, slots - self.weights.shape[1])))

    def mapped(self, matrix: np.ndarray, bias: np.ndarray) -> "_Values":
        return _Values(matrix @ self.weights, matrix @ self.bias + bias)


class _Builder:
    """The graph's inputs are each feature with NaN below all thresholds, then each with NaN above them."""

    def __init__(self, gappy: np.ndarray) -> None:
        self._features = len(gappy)
        self._fills = np.where(gappy, -np.inf, np.nan)
        self._layers: list[Layer] = []
        self._slots = 2 * self._features
        self._raw = _Values(np.eye(self._features, self._slots), np.zeros(self._features))

    def build(self, estimator: Any) -> PlainModel:
        results = self._lower(estimator, self._raw)
        first = self._slots
        self._materialise(results)
        graph = Graph(2 * self._features, tuple(self._layers), tuple(range(first, self._slots)))
        graph, kept = graph.without_unread_inputs()
        return PlainModel(
            self._features, kept % self._features, np.append(self._fills, -self._fills)[kept], graph
        )

    def _add(self, layer: Layer) -> _Values:
        self._layers.append(layer)
        self._slots += layer.size
        return _Values(np.eye(layer.size, self._slots, self._slots - layer.size), np.zeros(layer.size))

    def _materialise(self, values: _Values, rectified: bool = False) -> _Values:
        return self._add(Linear(values.over(self._slots), values.bias, rectified=rectified))

    def _stack(self, parts: list[_Values]) -> _Values:
        return _Values(
            np.vstack([part.over(self._slots) for part in parts]),
            np.concatenate([part.bias for part in parts]),
        )

    def _lower(self, model: Any, x: _Values) -> _Values:
        if isinstance(model, pipeline.Pipeline):
            for at, step in enumerate(_steps(model)):
                x = (
                    self._impute(step, x)
                    if at == 0 and isinstance(step, impute.SimpleImputer)
                    else self._lower(step, x)
                )
            return x
        if isinstance(model, _SCALERS) and not getattr(model, "clip", False):
            return _probed(model.transform, x)
        if isinstance(model, _LINEAR) or type(model).__name__ == "SGDRegressor":
            return _probed(model.predict, x)
        if isinstance(model, compose.TransformedTargetRegressor) and isinstance(model.transformer_, _SCALERS):
            return _probed(model.transformer_.inverse_transform, self._lower(model.regressor_, x))
        if isinstance(model, multioutput.MultiOutputRegressor):
            return self._stack([self._lower(each, x) for each in model.estimators_])
        if isinstance(model, ensemble.StackingRegressor):
            parts = [self._lower(each, x) for each in model.estimators_]
            return self._lower(model.final_estimator_, self._stack(parts + [x] * model.passthrough))
        if isinstance(model, neural_network.MLPRegressor):
            return self._network(model, x)
        if isinstance(model, svm.SVR | svm.NuSVR):
            return self._support_vectors(model, x)
        return self._trees(model, x)

    def _impute(self, imputer: Any, x: _Values) -> _Values:
        if (
            x is not self._raw
            or self._layers
            or imputer.add_indicator
            or not np.isnan(imputer.missing_values)
        ):
            raise _unsupported(
                imputer, "other than as the very first step, for NaN, and without an indicator"
            )
        self._fills = imputer.statistics_.astype(float)
        kept = ~np.isnan(self._fills)
        return _Values(x.weights[kept], x.bias[kept])

    def _network(self, model: Any, x: _Values) -> _Values:
        if model.activation not in ("relu", "identity") or model.out_activation_ != "identity":
            raise _unsupported(
                model, f"with the activation {model.activation} and the output {model.out_activation_}"
            )
        for at, (weights, bias) in enumerate(zip(model.coefs_, model.intercepts_, strict=True), 1):
            x = x.mapped(weights.T, bias)
            if at < len(model.coefs_) and model.activation == "relu":
                x = self._materialise(x, rectified=True)
        return x

    def _support_vectors(self, model: Any, x: _Values) -> _Values:
        if model.kernel == "linear":
            return _probed(model.predict, x)
        if model.kernel != "rbf":
            raise _unsupported(model, f"with the kernel {model.kernel}")
        first = self._slots
        self._materialise(x)
        bumps = self._add(Kernel(first, float(model._gamma), model.support_vectors_, model.dual_coef_[0]))
        return replace(bumps, bias=model.intercept_)

    def _trees(self, model: Any, x: _Values) -> _Values:
        baseline, sums = _supported_sums(model, len(x.bias))
        if (np.count_nonzero(x.weights, axis=1) != 1).any() or (x.weights < 0).any():
            x = self._materialise(x)
        slot, gain = x.weights.argmax(axis=1), x.weights.max(axis=1)
        has_twin = np.append(self._fills == -np.inf, np.zeros(self._slots, bool))[slot]
        slots = np.concatenate([slot, slot + self._features * has_twin, [LEAF]])

        def placed(own: Tree) -> Tree:
            feature = own.slot % len(slot)
            thresholds = (own.value - x.bias[feature]) / gain[feature]
            return Tree(slots[own.slot], np.where(own.slot == LEAF, own.value, thresholds), own.right)

        summed = self._add(join_trees([tuple(map(placed, trees)) for trees in sums]))
        return replace(summed, bias=np.full(len(sums), baseline))


def _supported_sums(model: Any, inputs: int) -> tuple[float, list[list[Tree]]]:
    """Refuses a model that is more than the sum of its trees."""
    boosted = isinstance(model, ensemble.GradientBoostingRegressor)
    if isinstance(model, AVERAGED) or (boosted and model.init in (None, "zero")):
        return tree_sums(model, inputs)
    if isinstance(model, ensemble.HistGradientBoostingRegressor):
        if model.loss in _LINKED_LOSSES:
            raise _unsupported(model, f"with the loss {model.loss}")
        baseline, (trees,) = tree_sums(model, inputs)
        return baseline, [[_for_float32(each) for each in trees]]
    raise _unsupported(model, "with these settings" if boosted or isinstance(model, _SCALERS) else "")


def _for_float32(own: Tree) -> Tree:
    """These trees compare doubles. A round number on a threshold must go the same way once it is a float."""
    likely, limits = round_number(own.value), own.value.astype(np.float32)
    below = np.nextafter(likely.astype(np.float32), -np.inf)
    limits = np.where(likely > own.value, np.minimum(limits, below), limits)
    return replace(own, value=np.where(own.slot == LEAF, own.value, limits))


def _probed(function: Callable[[np.ndarray], np.ndarray], x: _Values) -> _Values:
    """Reads an affine function off its own answers. A long stride keeps rounding out of the slopes."""
    count, stride = len(x.bias), 2.0**20
    answers = np.asarray(function(stride * np.eye(count + 1, count)), float).reshape(count + 1, -1)
    return x.mapped((answers[:-1] - answers[-1]).T / stride, answers[-1])


def _steps(model: Any) -> list[Any]:
    return [step for _, step in model.steps if step not in (None, "passthrough")]


def _unsupported(model: Any, detail: str) -> InputError:
    return InputError(
        f"{type(model).__name__} {detail}".strip()
        + " cannot be converted. Supported: scalers, SimpleImputer, "
        "linear models, PLS, trees, forests, both gradient boostings, MLPRegressor, SVR, and pipelines and "
        "stacks of these."
    )


def _parts(model: Any) -> Iterator[Any]:
    yield model
    inner = _steps(model) if isinstance(model, pipeline.Pipeline) else []
    inner += [getattr(model, name) for name in ("regressor_", "final_estimator_") if hasattr(model, name)]
    members = getattr(model, "estimators_", [])
    for part in [*inner, *(members.ravel() if isinstance(members, np.ndarray) else members)]:
        yield from _parts(part)


def least_bytes(estimator: Any) -> int:
    """A lower bound on the flash that its trees and support vectors take, found without converting it."""
    parts = list(_parts(estimator))
    bumps = [
        part.support_vectors_.size
        for part in parts
        if getattr(part, "kernel", None) == "rbf" and hasattr(part, "dual_coef_")
    ]
    return int(2.5 * sum(map(count_nodes, parts))) + 4 * sum(bumps)


def lower_estimator(estimator: Any, gappy: np.ndarray) -> PlainModel:
    """`gappy` marks the features that may be NaN."""
    return _Builder(gappy).build(estimator)
