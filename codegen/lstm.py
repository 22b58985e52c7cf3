"""The LSTM layer's tables for `fc-lstm.h`, and its source for TFLite Micro."""

import numpy as np

from fieldcast.codegen.rendering import render
from fieldcast.forecaster.ir.lstm import GATES, SIGMOID, Lstm

# The interpreter's own structures, with room for older releases and for CMSIS-NN's scratch buffers.
_ARENA_BASE_BYTES = 6144


def tables(layer: Lstm) -> dict[str, list[str]]:
    by_unit = np.arange(GATES * layer.units).reshape(GATES, -1).T.ravel()
    knots = np.column_stack([SIGMOID[:-1], np.diff(SIGMOID)])
    return {
        "lstm_gates": _groups(layer.input_weights[by_unit], layer.gate_bias[by_unit]),
        "lstm_recurrent": _groups(layer.recurrent_weights[by_unit]),
        "lstm_head": _groups(layer.head_weights, layer.head_bias),
        "lstm_knots": [_words(row) for row in knots.reshape(-1, 6)],
    }


def arena_bytes(layer: Lstm) -> int:
    return _ARENA_BASE_BYTES + 2 * (layer.window * (layer.inputs + layer.units) + layer.size)


def interpreter_source(layer: Lstm, tflite: bytes, prefix: str) -> str:
    return render("tflm.cpp.j2", prefix, layer=layer, tflite=tflite, arena_bytes=arena_bytes(layer))


def _words(values: np.ndarray) -> str:
    return " ".join(f"FC_16({value})," for value in values)


def _groups(weights: np.ndarray, biases: np.ndarray | None = None) -> list[str]:
    lines, padding, paired = [], (0, -len(weights) % 4), weights.shape[1] // 2 * 2
    for start in range(0, len(weights), 4):
        if biases is not None:
            lines.append(_words(np.pad(biases, padding)[start : start + 4]))
        rows = np.pad(weights, (padding, (0, 0)))[start : start + 4].astype(np.uint8)
        pairs = rows[:, :paired].reshape(2, 2, -1, 2).transpose(2, 0, 3, 1)
        lines.append(" ".join(f"{weight}," for weight in (*pairs.ravel(), *rows[:, paired:].ravel())))
    return lines
