"""Writes an integer LSTM layer as a fused int8 TFLite model.

Keras's own converter would give a WHILE loop that it cannot quantise, or ten times the size unrolled.
"""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from tensorflow.lite.python import schema_py_generated as schema

from fieldcast.forecaster.ir.lstm import (
    CELL_BITS,
    GATES,
    HIDDEN_BITS,
    INPUT_BITS,
    OUTPUT_BITS,
    WEIGHT_BITS,
    Lstm,
)

_ABSENT = -1
_BUFFER_ALIGNMENT = 16


class _AlignedBuffer(schema.BufferT):
    def Pack(self, builder: flatbuffers.Builder) -> int:
        if self.data is not None:
            builder.Prep(_BUFFER_ALIGNMENT, len(self.data))
        return super().Pack(builder)


def _made(kind: Any, **members: Any) -> Any:
    made = kind()
    vars(made).update(members)
    return made


class ModelWriter:
    """One subgraph of tensors with symmetric scales."""

    def __init__(self) -> None:
        self._tensors: list[Any] = []
        self._buffers = [_AlignedBuffer()]
        self._operators: list[Any] = []
        self._codes: list[Any] = []

    def tensor(self, name: str, shape: Sequence[int], kind: str, scale: float | None, **members: Any) -> int:
        scales = _made(schema.QuantizationParametersT, scale=[scale], zeroPoint=[0]) if scale else None
        members |= {"type": getattr(schema.TensorType, kind.upper()), "quantization": scales}
        self._tensors.append(_made(schema.TensorT, name=name, shape=list(shape), **members))
        return len(self._tensors) - 1

    def constant(self, name: str, values: np.ndarray, scale: float | None = None) -> int:
        self._buffers.append(_made(_AlignedBuffer, data=np.frombuffer(values.tobytes(), np.uint8)))
        return self.tensor(name, values.shape, values.dtype.name, scale, buffer=len(self._buffers) - 1)

    def operator(
        self, name: str, inputs: list[int], output: int, options: Any = None, **members: Any
    ) -> None:
        code = getattr(schema.BuiltinOperator, name)
        if options is not None:
            kind = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
            members |= {"builtinOptionsType": kind, "builtinOptions": options}
        operator = _made(
            schema.OperatorT, opcodeIndex=len(self._codes), inputs=inputs, outputs=[output], **members
        )
        self._operators.append(operator)
        self._codes.append(_made(schema.OperatorCodeT, builtinCode=code, deprecatedBuiltinCode=code))

    def finish(self, source: int, result: int) -> bytes:
        graph = _made(
            schema.SubGraphT,
            tensors=self._tensors,
            operators=self._operators,
            inputs=[source],
            outputs=[result],
        )
        model = _made(
            schema.ModelT, version=3, operatorCodes=self._codes, subgraphs=[graph], buffers=self._buffers
        )
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def to_tflite(layer: Lstm) -> bytes:
    """A streaming layer becomes a model of one step, whose state the interpreter must keep."""
    writer, steps, units = ModelWriter(), max(layer.window, 1), layer.units
    x_scale, w_scale, h_scale = 2.0**-INPUT_BITS, 2.0**-WEIGHT_BITS, 2.0**-HIDDEN_BITS

    def gates(name: str, values: np.ndarray, scale: float) -> list[int]:
        return [
            writer.constant(name + gate, part, scale)
            for gate, part in zip("ifco", np.split(values, GATES), strict=True)
        ]

    source = writer.tensor("changes", (1, steps, layer.inputs), "int8", x_scale)
    inputs = [
        source,
        *gates("w", layer.input_weights, w_scale),
        *gates("r", layer.recurrent_weights, w_scale),
        *[_ABSENT] * 3,  # peepholes
        *gates("b", layer.gate_bias.astype(np.int32), x_scale * w_scale),
        *[_ABSENT] * 2,  # projection
        writer.tensor("h", (1, units), "int8", h_scale, isVariable=True),
        writer.tensor("c", (1, units), "int16", 2.0**-CELL_BITS, isVariable=True),
        *[_ABSENT] * 4,  # layer normalisation
    ]
    inner = [writer.tensor(f"t{at}", (0,), "int16", 2.0**-CELL_BITS) for at in range(GATES)]
    inner.append(writer.tensor("th", (0,), "int8", h_scale))
    states = writer.tensor("states", (1, steps, units), "int8", h_scale)
    options = _made(
        schema.UnidirectionalSequenceLSTMOptionsT, fusedActivationFunction=schema.ActivationFunctionType.TANH
    )
    writer.operator("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, states, options, intermediates=inner)

    cut = {"begin": [0, steps - 1, 0], "end": [1, steps, units], "stride": [1, 1, 1]}
    bounds = [writer.constant(name, np.array(values, np.int32)) for name, values in cut.items()]
    last = writer.tensor("last", (1, units), "int8", h_scale)
    writer.operator(
        "STRIDED_SLICE", [states, *bounds], last, _made(schema.StridedSliceOptionsT, shrinkAxisMask=2)
    )

    head = writer.constant("wy", layer.head_weights, w_scale)
    bias = writer.constant("by", layer.head_bias.astype(np.int32), h_scale * w_scale)
    result = writer.tensor("forecast", (1, layer.size), "int8", 2.0**-OUTPUT_BITS)
    writer.operator("FULLY_CONNECTED", [last, head, bias], result, schema.FullyConnectedOptionsT())
    return writer.finish(source, result)
