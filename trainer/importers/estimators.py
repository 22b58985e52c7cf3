"""Any supported estimator as a plain model. Scalers and linear steps fold into what reads them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import (
    compose,
    cross_decomposition,
    discriminant_analysis,
    dummy,
    ensemble,
    impute,
    linear_model,
    multioutput,
    naive_bayes,
    neural_network,
    pipeline,
    preprocessing,
    svm,
)
from sklearn.linear_model._base import LinearClassifierMixin, LinearModel

from fieldcast.forecaster.convertible import MAX_CLASSES, Convertible, holds_int16
from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.ir.dense import Gaussians, Squashed, Totals
from fieldcast.forecaster.ir.graph import LEAF, Graph, Layer, Linear
from fieldcast.forecaster.ir.kernel import Kernel
from fieldcast.forecaster.plain import MIDDLE, Coding, FloatModel, Link, PlainModel, with_parts
from fieldcast.trainer.formulas import Tree, join_trees
from fieldcast.trainer.importers.ensembles import is_tree_model
from fieldcast.trainer.importers.networks import Affine, Bend, is_keras, keras_steps, perceptron_steps
from fieldcast.trainer.importers.sums import AVERAGED, count_nodes, tree_sums
from fieldcast.trainer.importers.trees import tree_model

_SCALERS = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)
_LINEAR = (LinearModel, svm.LinearSVR, cross_decomposition.PLSRegression, dummy.DummyRegressor)
_SOFTMAX = (linear_model.LogisticRegression, discriminant_analysis.LinearDiscriminantAnalysis)
_MAX_OUTPUTS, _MAX_INPUTS = 255, 4000  # of a model, and of one sum
_MAX_BAYES_FEATURES, _MAX_BAYES_TERMS = 500, 6000  # so that a score has 32 bits, and their table fits an AVR
_LINKED_LOSSES = ("poisson", "gamma")  # their predictions pass through exp


@dataclass(frozen=True)
class _Values:
    """Some values, each a weighted sum of the slots so far."""

    weights: np.ndarray
    bias: np.ndarray
    steps: tuple | None = None  # the preprocessing that made them from the features, if that is all

    def over(self, slots: int) -> np.ndarray:
        return np.pad(self.weights, ((0, 0), (0, slots - self.weights.shape[1])))

    def mapped(self, matrix: np.ndarray, bias: np.ndarray) -> "_Values":
        return _Values(matrix @ self.weights, matrix @ self.bias + bias)


class _Builder:
    """Walks an estimator, and collects layers over the inputs: the features, then `spare` others."""

    def __init__(self, sample: np.ndarray, spare: int) -> None:
        self._features = sample.shape[1]
        self._fills = np.full(self._features, np.nan)
        self._layers: list[Layer] = []
        self._slots = self._features + spare
        self._raw = _Values(np.eye(self._features, self._slots), np.zeros(self._features), ())

    def _graph(self, results: _Values) -> Graph:
        first = self._slots
        self._materialise(results)
        inputs = self._raw.weights.shape[1]
        return Graph(inputs, tuple(self._layers), tuple(range(first, self._slots)))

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

    def _prepared(self, model: Any, x: _Values) -> tuple[Any, _Values]:
        """A pipeline's last step, and what that reads."""
        while isinstance(model, pipeline.Pipeline):
            *steps, model = _steps(model)
            for step in steps:
                x = self._lower(step, x)
        return model, x

    def _lower(self, model: Any, x: _Values) -> _Values:
        model, x = self._prepared(model, x)
        steps = None if x.steps is None else (*x.steps, model)
        if isinstance(model, impute.SimpleImputer):
            return replace(self._impute(model, x), steps=steps)
        if isinstance(model, _SCALERS) and not getattr(model, "clip", False):
            return replace(_probed(model.transform, x), steps=steps)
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
            return self._network(perceptron_steps(model), x)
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

    def _network(self, steps: list[Affine | Bend], x: _Values) -> _Values:
        for step in steps:
            x = x.mapped(step.matrix, step.bias) if isinstance(step, Affine) else self._bent(step, x)
        return x

    def _bent(self, bend: Bend, x: _Values) -> _Values:
        same, zero = np.eye(len(x.bias)), np.zeros(len(x.bias))
        if bend.name == "tanh":
            return self._add(Squashed(x.over(self._slots), x.bias))
        if bend.name == "sigmoid":
            return self._bent(Bend("tanh"), x.mapped(same / 2, zero)).mapped(same / 2, zero + 0.5)
        if bend.name != "relu":
            raise InputError(f"A network with {bend.name} before its last layer cannot be converted.")
        if not bend.leak:
            return self._materialise(x, rectified=True)
        halves = self._materialise(self._stack([x, x.mapped(-same, zero)]), rectified=True)
        return halves.mapped(np.hstack([same, -bend.leak * same]), zero)

    def _support_vectors(self, model: Any, x: _Values) -> _Values:
        if model.kernel == "linear":
            return _probed(model.predict, x)
        if model.kernel != "rbf":
            raise _unsupported(model, f"with the kernel {model.kernel}")
        return self._bumps(model, x)

    def _bumps(self, model: Any, x: _Values) -> _Values:
        raise InputError('An SVR with the kernel rbf has no integer form. Use backend="m2cgen".')

    def _trees(self, model: Any, x: _Values) -> _Values:
        raise NotImplementedError


class _IntegerBuilder(_Builder):
    """Trees in a stack stay models of their own, whose outputs are further inputs."""

    def __init__(self, sample: np.ndarray, tolerance: float) -> None:
        super().__init__(sample, _MAX_OUTPUTS)
        self._sample, self._tolerance = sample, tolerance
        self._parts: list[Convertible] = []
        self._inputs = self._features

    def build(self, estimator: Any) -> Convertible:
        model, x = self._prepared(estimator, self._raw)
        if is_tree_model(model):
            return self._tree_model(model, x)
        classes, steps = tuple(np.asarray(getattr(model, "classes_", ())).tolist()), None
        if is_keras(model):
            steps = keras_steps(model)
            width = model.output_shape[-1]
            if (
                steps[-1:]
                and isinstance(steps[-1], Bend)
                and steps[-1].name == ("softmax", "sigmoid")[width == 1]
            ):
                classes = tuple(range(max(width, 2)))
        elif isinstance(model, neural_network.MLPClassifier):
            steps = perceptron_steps(model)
        if steps is not None:
            results = self._network(steps[: -1 if classes else None], x)
        elif isinstance(model, naive_bayes.GaussianNB):
            return self._model(
                x.mapped(np.ones((1, len(x.bias))), np.zeros(1)), classes, "softmax", _gaussians(model, x)
            )
        elif isinstance(model, LinearClassifierMixin):
            results = _probed(model.decision_function, x)
        else:
            results, classes = self._lower(model, x), ()
        if len(classes) == 1 or (classes and _has_many_labels(model)):
            raise _unsupported(model, "with one class, or with several labels for a row,")
        return self._model(results, classes, _link(model) if classes and steps is None else "softmax")

    def _model(
        self, results: _Values, classes: tuple, link: Link, bayes: Gaussians | None = None
    ) -> PlainModel:
        graph = self._graph(results).reading(np.arange(self._inputs))
        *layers, last = (layer for layer in graph.layers if isinstance(layer, Linear))
        if len(classes) > MAX_CLASSES or last.size > _MAX_OUTPUTS or graph.first_slots[-2] > _MAX_INPUTS:
            raise InputError(
                f"A model can have {_MAX_OUTPUTS} outputs or classes, and {_MAX_INPUTS:,} features and units."
            )
        read = np.isin(np.arange(self._inputs), np.concatenate([layer.reads() for layer in graph.layers]))
        values = with_parts(self._sample, tuple(self._parts))
        fills = np.pad(self._fills, (0, self._inputs - self._features), constant_values=np.nan)
        fills[~read & np.isnan(values).any(axis=0)] = 0
        values = np.where(np.isnan(values), fills, values)
        if not np.isfinite(values).all():
            raise InputError("The sample has an infinity, or NaN in a feature that no imputer fills.")
        whole = holds_int16(self._sample) and not self._parts
        coding = Coding.covering(values, read, whole)
        fills[np.abs(coding.counts(fills)) >= MIDDLE] = np.nan
        slots, hidden = coding.slots(values), []
        for layer in layers:
            integers, slots = slots.with_layer(layer)
            hidden.append(integers)
        end = bayes.in_integers(slots) if bayes else Totals.fitting(last, slots, bool(classes))
        return PlainModel(
            self._features, coding, fills, tuple(hidden), end, classes, link, whole, tuple(self._parts)
        )

    def _tree_model(self, model: Any, x: _Values) -> Convertible:
        if x.steps is None:
            raise InputError('Trees that read other models have no exact form. Use backend="m2cgen".')
        return tree_model(list(x.steps), model, self._sample, self._tolerance)

    def _trees(self, model: Any, x: _Values) -> _Values:
        if not is_tree_model(model):
            raise _unsupported(model, "with these settings" if isinstance(model, _SCALERS) else "")
        self._parts.append(self._tree_model(model, x))
        first, count = self._inputs, self._parts[-1].predict(self._sample[:1]).shape[1]
        self._inputs += count
        if self._inputs > self._features + _MAX_OUTPUTS:
            raise InputError(f"The trees of a stack can have {_MAX_OUTPUTS} outputs.")
        return _Values(np.eye(count, self._slots, first), np.zeros(count))


class _FloatBuilder(_Builder):
    """The graph's inputs are each feature with NaN below all thresholds, then each with NaN above them."""

    def __init__(self, sample: np.ndarray) -> None:
        super().__init__(sample, sample.shape[1])
        self._fills[np.isnan(sample).any(axis=0)] = -np.inf

    def build(self, estimator: Any) -> FloatModel:
        if is_keras(estimator) or hasattr(estimator, "classes_"):
            raise InputError(
                'The back end m2cgen takes only scikit-learn\'s regressors. Use backend="fixed".'
            )
        graph, kept = self._graph(self._lower(estimator, self._raw)).without_unread_inputs()
        if any(isinstance(layer, Squashed) for layer in graph.layers):
            raise InputError('The back end m2cgen takes no tanh or logistic units. Use backend="fixed".')
        return FloatModel(
            self._features, kept % self._features, np.append(self._fills, -self._fills)[kept], graph
        )

    def _bumps(self, model: Any, x: _Values) -> _Values:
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


def _has_many_labels(model: Any) -> bool:
    return getattr(getattr(model, "_label_binarizer", None), "y_type_", "").startswith("multilabel")


def _link(model: Any) -> Link:
    if isinstance(model, _SOFTMAX):
        return "softmax"
    if not hasattr(model, "predict_proba"):
        return "choice"
    if getattr(model, "loss", "") != "log_loss":
        raise _unsupported(model, f"with the loss {getattr(model, 'loss', 'that it has')}")
    return "sigmoids" if len(model.classes_) > 2 else "softmax"


def _gaussians(model: Any, x: _Values) -> Gaussians:
    """Over the features before their scaling. One that is alike in every class says nothing."""
    features = x.weights.shape[1] - _MAX_OUTPUTS
    if x.steps is None or features > _MAX_BAYES_FEATURES or features * len(model.var_) > _MAX_BAYES_TERMS:
        raise _unsupported(model, f"with over {_MAX_BAYES_FEATURES} features, or {_MAX_BAYES_TERMS:,} means,")
    if len(model.classes_) < 2 or not (model.var_ > 0).all():
        raise _unsupported(model, "with one class, or with a variance of zero,")
    own, gain = np.abs(x.weights).argmax(axis=1), x.weights.sum(axis=1)
    telling = (np.ptp(model.theta_, axis=0) > 0) | (np.ptp(model.var_, axis=0) > 0)
    means, gains = np.zeros((2, len(model.var_), features))
    means[:, own], gains[:, own] = (
        (model.theta_ - x.bias) / gain,
        telling * np.abs(gain) / np.sqrt(model.var_),
    )
    priors = np.log(np.maximum(model.class_prior_, 1e-300))
    return Gaussians(means, gains, priors - np.log(model.var_).sum(axis=1) / 2)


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
    likely = np.array([float(f"{value:.5e}") for value in own.value.tolist()])
    limits = own.value.astype(np.float32)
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
        "linear models and classifiers, PLS, GaussianNB, trees, forests, boosting, XGBoost, LightGBM, MLPs, "
        "dense Keras models, SVR, pipelines of these, and stacks of the regressors."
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


def plain_model(estimator: Any, sample: np.ndarray, tolerance: float, backend: str) -> Convertible:
    builder = _FloatBuilder(sample) if backend == "m2cgen" else _IntegerBuilder(sample, tolerance)
    return builder.build(estimator)
