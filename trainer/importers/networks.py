"""scikit-learn's and Keras's networks as lists of steps, without importing Keras."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fieldcast.forecaster.errors import InputError

_IDLE = ("InputLayer", "Flatten", "Identity", "Dropout", "AlphaDropout", "GaussianDropout", "GaussianNoise")
_ACTIVATIONS = ("linear", "relu", "leaky_relu", "tanh", "sigmoid", "softmax")


@dataclass(frozen=True)
class Affine:
    matrix: np.ndarray  # results x inputs
    bias: np.ndarray


@dataclass(frozen=True)
class Bend:
    """An activation."""

    name: str
    leak: float = 0  # a rectifier's slope below zero


def is_keras(model: Any) -> bool:
    return any(kind.__module__.startswith("keras.") for kind in type(model).__mro__)


def perceptron_steps(model: Any) -> list[Affine | Bend]:
    names = [model.activation] * (len(model.coefs_) - 1) + [model.out_activation_]
    steps: list[Affine | Bend] = []
    for weights, bias, name in zip(model.coefs_, model.intercepts_, names, strict=True):
        steps.append(Affine(weights.T.astype(float), bias.astype(float)))
        steps += _bends({"identity": "linear", "logistic": "sigmoid"}.get(name, name), model)
    return steps


def keras_steps(model: Any) -> list[Affine | Bend]:
    shapes = [getattr(model, name, None) for name in ("input_shape", "output_shape")]
    if not all(isinstance(shape, tuple) and len(shape) == 2 for shape in shapes):
        raise InputError("A Keras model must be built, take one row of features and give one row of outputs.")
    # A functional model lists every operation, also those that are not layers. In a chain, each runs once.
    chain = getattr(model, "operations", model.layers)
    if type(model).__name__ != "Sequential" and any(
        len(nodes) > 1 for nodes in model._nodes_by_depth.values()
    ):
        raise InputError("A Keras model with branches cannot be converted: its layers must form one chain.")
    if type(model).__name__ != "Sequential" and len(model._nodes_by_depth) != len(chain):
        raise InputError("A Keras model that uses a layer twice cannot be converted.")
    return [step for layer in chain for step in _layer_steps(layer)]


def _layer_steps(layer: Any) -> Iterator[Affine | Bend]:
    kind = type(layer).__name__ if type(layer).__module__.startswith("keras.") else ""
    if kind in ("Sequential", "Functional"):
        yield from keras_steps(layer)
    elif kind == "Dense" and not layer.quantization_mode:
        yield Affine(
            _numbers(layer.kernel).T, _numbers(layer.bias) if layer.use_bias else np.zeros(layer.units)
        )
        yield from _bends(layer.activation, layer)
    elif kind == "Activation":
        yield from _bends(layer.activation, layer)
    elif kind == "Softmax":
        yield Bend("softmax")
    elif kind == "LeakyReLU" or (kind == "ReLU" and layer.max_value is None and not layer.threshold):
        yield Bend("relu", float(layer.negative_slope))
    elif kind in ("Normalization", "BatchNormalization", "Rescaling"):
        yield _scaling(layer, kind)
    elif kind not in _IDLE:
        raise InputError(
            f"The Keras layer {type(layer).__name__} cannot be converted as it is set. Supported: Dense, "
            "Normalization, BatchNormalization, Rescaling, Dropout and plain activations."
        )


def _scaling(layer: Any, kind: str) -> Affine:
    if kind == "Rescaling":
        gain, bias = _numbers(layer.scale), _numbers(layer.offset)
    elif kind == "Normalization":
        mean, spread = _numbers(layer.mean), np.maximum(np.sqrt(_numbers(layer.variance)), 1e-7)
        gain, bias = (spread, mean) if layer.invert else (1 / spread, -mean / spread)
    else:
        gain = (_numbers(layer.gamma) if layer.scale else 1) / np.sqrt(
            _numbers(layer.moving_variance) + layer.epsilon
        )
        bias = (_numbers(layer.beta) if layer.center else 0) - gain * _numbers(layer.moving_mean)
    ones = np.ones(layer.output.shape[-1])
    return Affine(np.diag(gain.ravel() * ones), bias.ravel() * ones)


def _bends(activation: Any, owner: Any) -> list[Bend]:
    stock = getattr(activation, "__module__", "").startswith("keras.")
    name = getattr(activation, "__name__", activation) if stock else activation
    if name not in _ACTIVATIONS:
        raise InputError(
            f"{type(owner).__name__} with the activation {getattr(name, '__name__', name)} cannot be "
            f"converted. Supported: {', '.join(_ACTIVATIONS)}."
        )
    return [] if name == "linear" else [Bend("relu", 0.2) if name == "leaky_relu" else Bend(name)]


def _numbers(tensor: Any) -> np.ndarray:
    return np.asarray(tensor.numpy() if hasattr(tensor, "numpy") else tensor, float)
