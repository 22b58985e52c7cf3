"""The table of back ends."""

from collections.abc import Callable
from dataclasses import dataclass

from fieldcast.codegen import fixed, floating
from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.graph import Graph


@dataclass(frozen=True)
class Backend:
    model_source: Callable[[Graph, str, str], str]
    in_float: bool = False

    @property
    def slot_type(self) -> str:
        return "double" if self.in_float else "int16_t"


BACKENDS = {"fixed": Backend(fixed.model_source), "m2cgen": Backend(floating.model_source, in_float=True)}


def get_backend(name: str) -> Backend:
    if name not in BACKENDS:
        raise InputError(f"There is no back end {name!r}. Choose from {', '.join(BACKENDS)}.")
    return BACKENDS[name]
