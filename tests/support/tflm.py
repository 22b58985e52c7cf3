"""The real TFLite Micro interpreter, as the oracle."""

import numpy as np
from tflite_micro import runtime

from fieldcast.codegen.lstm import arena_bytes

EMULATED = ("mega2560", "uno", "rv32imac", "lx106", "cortex-m4", "cortex-m0", "rv32imc")


def interpret(tflite, layer, slots):
    """The layer's results for one unbroken run of slots, in the arena that the generated library has."""
    interpreter = runtime.Interpreter.from_bytes(tflite, arena_size=arena_bytes(layer))
    steps = max(layer.window, 1)
    inputs = np.clip(slots[:, layer.first : layer.first + layer.inputs], -127, 127).astype(np.int8)
    inputs = np.pad(inputs, ((steps - 1, 0), (0, 0)))
    results = []
    for row in range(len(slots)):
        if layer.window:
            interpreter.reset()
        interpreter.set_input(inputs[None, row : row + steps], 0)
        interpreter.invoke()
        results.append(interpreter.get_output(0)[0].copy())
    return np.array(results)
