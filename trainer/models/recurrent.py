"""The compact LSTM as a graph: scaled changes in, the coming changes out. `keras_lstm` fits its weights."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.util import find_spec

import numpy as np

from fieldcast.forecaster.errors import CheckError, MissingToolError
from fieldcast.forecaster.frontend.features import Feature
from fieldcast.forecaster.frontend.front_end import FrontEnd
from fieldcast.forecaster.frontend.timeline import Beat
from fieldcast.forecaster.ir.graph import Graph, Linear
from fieldcast.forecaster.ir.lstm import INPUT_BITS, INT8_MAX, OUTPUT_BITS, Lstm
from fieldcast.trainer.problem import Problem

WINDOW, UNITS = 12, 16
_FINEST_STEP = 0.25  # counts
_CHECKED_ROWS = 500


@dataclass(frozen=True)
class Sequences:
    """One unbroken table in the network's own units; a weight of 0 leaves a target out."""

    inputs: np.ndarray
    restarts: np.ndarray
    wanted: np.ndarray
    training: np.ndarray
    validation: np.ndarray


def require_tensorflow() -> None:
    if find_spec("tensorflow") is None:
        raise MissingToolError(
            "Training an LSTM needs TensorFlow. In Fieldcast's folder, run: pip install '.[lstm]'"
        )


def features(front_end: FrontEnd) -> tuple[Feature, ...]:
    """Differences, because int8 steps over absolute temperatures are coarser than the error to beat."""
    return tuple(Feature("step", name) for name in front_end.components)


def fit_lstm(problem: Problem, progress: Callable[[float], None], *, window: int) -> Graph:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # its sums differ from run to run
    from fieldcast.trainer.models.keras_lstm import Network

    targets, inputs = problem.targets, len(problem.features)
    input_step = np.array([_step(column[targets[0].training], 0.997) for column in problem.inputs.T])
    output_step = np.array([_step(target.values[target.training], 0.99) for target in targets])
    examples = _examples(problem, input_step, output_step)
    network = Network(inputs, UNITS, len(targets), window, problem.seed)
    refit = targets[0].final is not targets[0].training
    epochs = network.fit(examples, lambda share: progress(share / (1 + refit)))
    layer = network.lowered(first=inputs)
    _check_lowering(layer, network.predict, examples)

    scaling = Linear(np.diag(1 / input_step), np.zeros(inputs))

    def graph(layer: Lstm, used: np.ndarray | float) -> Graph:
        weights = np.hstack([np.zeros((len(targets), 2 * inputs)), np.diag(output_step * used)])
        first = weights.shape[1]
        return Graph(
            inputs,
            (scaling, layer, Linear(weights, np.zeros(len(targets)))),
            tuple(range(first, first + len(targets))),
        )

    useful = _beats_persistence(problem, graph(layer.rounded(), 1))
    if refit:
        network = Network(inputs, UNITS, len(targets), window, problem.seed)
        everything = _weights(problem, [target.final for target in targets], output_step)
        network.fit(replace(examples, training=everything), lambda share: progress(share / 2), epochs)
        layer = network.lowered(first=inputs)
    return graph(layer, useful)


def _step(values: np.ndarray, share: float) -> float:
    """The counts in one int8 step, such that this share of the values is within reach."""
    return float(np.float32(max(np.quantile(np.abs(values), share) / INT8_MAX, _FINEST_STEP)))


def _examples(problem: Problem, input_step: np.ndarray, output_step: np.ndarray) -> Sequences:
    counted = problem.beats != Beat.SKIP
    wanted = np.column_stack([target.values for target in problem.targets])[counted]
    return Sequences(
        np.clip(np.rint(problem.inputs[counted] / input_step), -INT8_MAX, INT8_MAX) / 2**INPUT_BITS,
        problem.beats[counted] == Beat.RESTART,
        np.nan_to_num(wanted / output_step / 2**OUTPUT_BITS),
        _weights(problem, [target.training for target in problem.targets], output_step),
        _weights(problem, [target.validation for target in problem.targets], output_step),
    )


def _weights(problem: Problem, rows: list[np.ndarray], output_step: np.ndarray) -> np.ndarray:
    """Such that each target's loss is its error over persistence's; a nearly constant one counts for less."""
    weights = np.zeros((len(problem.inputs), len(rows)))
    for column, target, own, step in zip(weights.T, problem.targets, rows, output_step, strict=True):
        column[own] = 2**OUTPUT_BITS / max(np.abs(target.values[target.training]).mean() / step, INT8_MAX / 8)
    return weights[problem.beats != Beat.SKIP]


def _beats_persistence(problem: Problem, graph: Graph) -> np.ndarray:
    forecasts = np.rint(graph.evaluate(problem.inputs, problem.beats))
    useful = []
    for column, target in zip(forecasts.T, problem.targets, strict=True):
        wanted = target.values[target.validation]
        useful.append(np.abs(column[target.validation] - wanted).sum() < np.abs(wanted).sum())
    return np.array(useful)


def _check_lowering(layer: Lstm, predict: Callable[[np.ndarray], np.ndarray], examples: Sequences) -> None:
    inputs = examples.inputs[:_CHECKED_ROWS]
    ours = replace(layer, first=0).evaluate(inputs * 2**INPUT_BITS)
    # Not to the last digit: the node's cell and gates saturate, and Keras's do not.
    if np.median(np.abs(ours - predict(inputs) * 2**OUTPUT_BITS)) > 0.25:
        raise CheckError(
            "The graph made from the Keras LSTM does not predict as it does. Try another --seed."
        )
