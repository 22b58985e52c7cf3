"""The table of back ends."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from fieldcast.codegen import fixed, floating
from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.graph import Graph


@dataclass(frozen=True)
class Backend:
    model_source: Callable[[Graph, str, str], str]
    takes: Callable[[Graph], bool] = lambda graph: True
    takes_only: str = ""
    in_float: bool = False
    interpreted: bool = False  # by TFLite Micro

    @property
    def slot_type(self) -> str:
        return "double" if self.in_float else "int16_t"


BACKENDS = {
    "fixed": Backend(fixed.model_source),
    "m2cgen": Backend(
        floating.model_source, lambda graph: not graph.lstm, "linear models and trees", in_float=True
    ),
    # CMSIS-NN drops an LSTM's state between calls, so TFLite Micro gets whole windows.
    "tflm": Backend(
        partial(fixed.model_source, interpreted=True),
        lambda graph: bool(graph.lstm and graph.lstm.window),
        "the model lstm",
        interpreted=True,
    ),
}


def get_backend(name: str) -> Backend:
    if name not in BACKENDS:
        raise InputError(f"There is no back end {name!r}. Choose from {', '.join(BACKENDS)}.")
    return BACKENDS[name]
