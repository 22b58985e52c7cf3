"""Prints forecaster/ir/sigmoid.json, by running the real TFLite Micro interpreter.

Its 16-bit sigmoid and tanh interpolate in one table, which lies up to a count from the formula.
"""

import json

import numpy as np
from tflite_micro import runtime

from fieldcast.trainer.models.tflite import ModelWriter

# At this input scale a knot falls on every 128th count, and tanh returns it unchanged.
points = np.append(128 * np.arange(255), 128 * 255 - 1).astype(np.int16)
writer = ModelWriter()
source = writer.tensor("x", points.shape, "int16", 2 / (3 * 4096) * (1 + 1e-6))
result = writer.tensor("y", points.shape, "int16", 2.0**-15)
writer.operator("TANH", [source], result)
interpreter = runtime.Interpreter.from_bytes(writer.finish(source, result))
interpreter.set_input(points, 0)
interpreter.invoke()
print(json.dumps(interpreter.get_output(0).tolist()))
