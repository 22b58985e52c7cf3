"""The LSTM layer, with its dense head. In integers it is TFLite Micro's int8 kernel, bit for bit.

Every scale is a power of two, so each of that kernel's 64-bit rescalings is a plain shift. Float and
integer layers hold their weights in the same counts.
"""

import json
from dataclasses import dataclass, replace
from importlib.resources import files

import numba
import numpy as np

from fieldcast.forecaster.frontend.timeline import Beat

# Fractional bits. Gates and the cell have TFLite Micro's 12.
INPUT_BITS, WEIGHT_BITS, HIDDEN_BITS, CELL_BITS, OUTPUT_BITS = 5, 6, 7, 12, 6
INT8_MAX = 127
GATES = 4  # input, forget, cell, output
# TFLite Micro's sigmoid at steps of 1/24, less one half, in 2^-16. See tools/tabulate_sigmoid.py.
SIGMOID = np.array(json.loads((files(__package__) / "sigmoid.json").read_text()), np.int64)


@dataclass(frozen=True, eq=False)
class Lstm:
    """Reads consecutive slots, clamped to 8 bits, once a reading."""

    first: int
    window: int  # readings to run over from a blank state; 0 keeps the state and runs one step
    input_weights: np.ndarray  # gates and units x inputs
    recurrent_weights: np.ndarray  # gates and units x units
    gate_bias: np.ndarray
    head_weights: np.ndarray  # results x units
    head_bias: np.ndarray

    @property
    def size(self) -> int:
        return len(self.head_bias)

    @property
    def inputs(self) -> int:
        return self.input_weights.shape[1]

    @property
    def units(self) -> int:
        return self.recurrent_weights.shape[1]

    def is_sound(self, slots: int) -> bool:
        rows = GATES * self.units
        shapes = [(rows, self.inputs), (rows, self.units), (rows,), (self.size, self.units), (self.size,)]
        fits = 0 <= self.first <= slots - self.inputs and 0 <= self.window <= 255 and self.units % 4 == 0
        return fits and [array.shape for array in self._arrays] == shapes

    def reads(self) -> np.ndarray:
        return np.arange(self.first, self.first + self.inputs)

    def renumber(self, order: np.ndarray) -> "Lstm":
        return replace(self, first=order.tolist().index(self.first))

    def rounded(self) -> "Lstm":
        kinds = ("int8", "int8", "int16", "int8", "int16")
        arrays = (
            np.clip(np.rint(array), -np.iinfo(kind).max, np.iinfo(kind).max).astype(kind)
            for array, kind in zip(self._arrays, kinds, strict=True)
        )
        return Lstm(self.first, self.window, *arrays)

    def evaluate(self, slots: np.ndarray, beats: np.ndarray | None = None) -> np.ndarray:
        """Without `beats`, the rows are one unbroken run."""
        beats = np.full(len(slots), Beat.STEP, np.uint8) if beats is None else beats
        counted = beats != Beat.SKIP
        exact = self.input_weights.dtype.kind == "i"
        input_weights, recurrent, bias, head, head_bias = (array.astype(np.float64) for array in self._arrays)
        inputs = np.clip(slots[counted, self.first : self.first + self.inputs], -INT8_MAX, INT8_MAX)
        drive = 2 * (inputs @ input_weights.T + bias)
        restarts = beats[counted] == Beat.RESTART
        hidden = _scan(
            drive, 2 * bias, restarts, np.ascontiguousarray(recurrent.T), self.window, exact, SIGMOID
        )
        sums = hidden @ head.T + head_bias
        shift = HIDDEN_BITS + WEIGHT_BITS - OUTPUT_BITS
        results = np.zeros((len(slots), self.size))
        results[counted] = _rescale(sums.astype(np.int64), shift) if exact else sums / 2**shift
        return np.clip(results, -INT8_MAX - 1, INT8_MAX)

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.input_weights, self.recurrent_weights, self.gate_bias, self.head_weights, self.head_bias


@numba.njit(cache=True)
def _rescale(value: np.ndarray, shift: int) -> np.ndarray:
    """TFLite rounds twice: the first bit half up, and the rest half away from zero."""
    return (value + (1 << (shift - 1)) + 1 - 2 * (value < 0)) >> shift


@numba.njit(cache=True, inline="always")
def _clip16(value: float) -> float:
    return min(max(value, -32768.0), 32767.0)


@numba.njit(cache=True, inline="always")
def _sigmoid(value: float, exact: bool, knots: np.ndarray) -> float:
    if not exact:
        return 32768 / (1 + np.exp(-value / 4096))
    reach = 3 * abs(int(value))
    below = knots[reach >> 9]
    rise = (below + (((knots[(reach >> 9) + 1] - below) * (reach & 511)) >> 9) + 1) >> 1
    return float(16384 - rise if value < 0 else 16384 + rise)


@numba.njit(cache=True, inline="always")
def _tanh(value: float, exact: bool, knots: np.ndarray) -> float:
    if not exact:
        return 32768 * np.tanh(value / 4096)
    reach, size = 3 * abs(int(value)), 32767
    if reach >> 8 < 255:
        below = knots[reach >> 8]
        size = below + (((knots[(reach >> 8) + 1] - below) * (reach & 255) + 128) >> 8)
    return float(-size if value < 0 else size)


@numba.njit(cache=True, inline="always")
def _product(a: float, b: float, shift: int, exact: bool) -> float:
    return float(_rescale(int(a * b), shift)) if exact else a * b / (1 << shift)  # type: ignore[arg-type]


@numba.njit(cache=True, nogil=True)
def _scan(
    drive: np.ndarray,
    idle: np.ndarray,
    restarts: np.ndarray,
    recurrent: np.ndarray,
    window: int,
    exact: bool,
    knots: np.ndarray,
) -> np.ndarray:
    """The hidden state after each row. `drive` is the inputs' share of the gates; `idle` that of no input."""
    units = len(recurrent)
    states = np.empty((len(drive), units))
    hidden, cell, gates = np.zeros(units), np.zeros(units), np.empty(GATES * units)
    start = 0
    for row in range(len(drive)):
        start = row if restarts[row] else start
        if window or restarts[row]:
            hidden[:] = 0
            cell[:] = 0
        for tick in range(row + 1 - max(window, 1), row + 1):
            gates[:] = 0
            for unit in range(units):
                for at in range(len(gates)):
                    gates[at] += recurrent[unit, at] * hidden[unit]
            for at in range(len(gates)):
                echo = np.floor((gates[at] + 1) / 2) if exact else gates[at] / 2
                gates[at] = _clip16(_clip16(drive[tick, at] if tick >= start else idle[at]) + _clip16(echo))
            for unit in range(units):
                kept = _product(_sigmoid(gates[units + unit], exact, knots), cell[unit], 15, exact)
                news = _tanh(gates[2 * units + unit], exact, knots)
                cell[unit] = _clip16(kept + _product(_sigmoid(gates[unit], exact, knots), news, 18, exact))
                shown = _sigmoid(gates[3 * units + unit], exact, knots)
                hidden[unit] = min(_product(shown, _tanh(cell[unit], exact, knots), 23, exact), INT8_MAX)
        states[row] = hidden
    return states
