"""Fieldcast turns a weather station's log into measured forecasting firmware.

Only the names in `__all__` are public. They load on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fieldcast.forecaster.errors import CheckError, FieldcastError, InputError, MissingToolError

if TYPE_CHECKING:
    from fieldcast.api import (
        Bundle,
        Report,
        agro,
        build,
        convert,
        degrade,
        doctor,
        export,
        flash,
        inspect,
        load_bundle,
        predict,
        replay,
        run,
        simulate,
        study,
        train,
    )

__all__ = [
    "Bundle",
    "CheckError",
    "FieldcastError",
    "InputError",
    "MissingToolError",
    "Report",
    "agro",
    "build",
    "convert",
    "degrade",
    "doctor",
    "export",
    "flash",
    "inspect",
    "load_bundle",
    "predict",
    "replay",
    "run",
    "simulate",
    "study",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'fieldcast' has no attribute {name!r}")
    return getattr(import_module("fieldcast.api"), name)


def __dir__() -> list[str]:
    return __all__
