"""The LSTM layer's tables for `fc-lstm.h`, and its source for TFLite Micro."""

import numpy as np

from fieldcast.codegen.rendering import render
from fieldcast.forecaster.ir.lstm import GATES, SIGMOID, Lstm

# The interpreter's own structures, with room for older releases and for CMSIS-NN's scratch buffers.
_ARENA_BASE_BYTES = 6144


def tables(layer: Lstm) -> dict[str, list[str]]:
    gates = []
    for unit in range(layer.units):
        rows = unit + layer.units * np.arange(GATES)
        gates += _group(layer.gate_bias[rows], layer.input_weights[rows], layer.recurrent_weights[rows])
    head = []
    for start in range(0, layer.size, 4):
        head += _group(layer.head_bias[start : start + 4], layer.head_weights[start : start + 4])
    return {
        "lstm_gates": gates,
        "lstm_head": head,
        "lstm_knots": [_words(row) for row in SIGMOID.reshape(-1, 8)],
    }


def arena_bytes(layer: Lstm) -> int:
    return _ARENA_BASE_BYTES + 2 * (layer.window * (layer.inputs + layer.units) + layer.size)


def interpreter_source(layer: Lstm, tflite: bytes, prefix: str) -> str:
    return render("tflm.cpp.j2", prefix, layer=layer, tflite=tflite, arena_bytes=arena_bytes(layer))


def _words(values: np.ndarray) -> str:
    return " ".join(f"FC_16({value})," for value in values)


def _group(biases: np.ndarray, *matrices: np.ndarray) -> list[str]:
    lines = [_words(np.pad(biases, (0, 4 - len(biases))))]
    for matrix in matrices:
        padded = np.pad(matrix, ((0, 4 - len(matrix)), (0, -matrix.shape[1] % 4))).astype(np.uint8)
        lines += [
            ", ".join(map(str, block.ravel())) + "," for block in np.hsplit(padded, padded.shape[1] // 4)
        ]
    return lines
