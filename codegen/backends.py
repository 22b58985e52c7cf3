"""The table of back ends."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fieldcast.codegen import fixed, floating
from fieldcast.codegen.stages import Legend
from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.ir.graph import Graph


@dataclass(frozen=True)
class Backend:
    model_source: Callable[[Graph, str, str, Legend | None, np.ndarray], str]
    refusal: Callable[[Graph], str | None] = lambda graph: None
    in_float: bool = False
    interpreted: bool = False  # by TFLite Micro

    @property
    def slot_type(self) -> str:
        return "double" if self.in_float else "int16_t"


def _no_network(graph: Graph) -> str | None:
    advice = ", or train auto with --horizon 1" * bool(graph.network)
    refusal = f"m2cgen takes only linear models and trees. Use --backend fixed{advice}."
    return refusal if graph.lstm or graph.network else None


def _windowed_lstm(graph: Graph) -> str | None:
    """CMSIS-NN drops an LSTM's state between calls, so TFLite Micro gets whole windows."""
    return (
        None if graph.lstm and graph.lstm.window else "tflm takes only the model lstm. Use --backend fixed."
    )


BACKENDS = {
    "fixed": Backend(fixed.model_source),
    "m2cgen": Backend(
        lambda graph, prefix, layout, legend, _: floating.model_source(graph, prefix, layout, legend),
        _no_network,
        in_float=True,
    ),
    "tflm": Backend(partial(fixed.model_source, interpreted=True), _windowed_lstm, interpreted=True),
}


def get_backend(name: str) -> Backend:
    if name not in BACKENDS:
        raise InputError(f"There is no back end {name!r}. Choose from {', '.join(BACKENDS)}.")
    return BACKENDS[name]
