"""Writes a plain model as a library, and wraps such a library for the replay app."""

from dataclasses import dataclass

import numpy as np

from fieldcast.codegen.backends import get_backend
from fieldcast.codegen.library import check_prefix
from fieldcast.codegen.rendering import comment, render
from fieldcast.forecaster.plain import PlainModel

HARNESS = "harness"


@dataclass(frozen=True)
class _Input:
    feature: int
    fill: int | str | None
    exponent: int = 0
    offset: int = 0
    bounded: bool = False


def plain_sources(model: PlainModel, title: str, prefix: str, layout: str) -> dict[str, str]:
    check_prefix(prefix)
    backend = get_backend("fixed" if model.inputs else "m2cgen")
    values = {
        "model": model,
        "title": comment(title),
        "slot_type": backend.slot_type,
        "inputs": _inputs(model),
    }
    return {
        f"src/{prefix}.h": render("plain.h.j2", prefix, **values),
        f"src/{prefix}.c": render("plain.c.j2", prefix, **values),
        f"src/{prefix}_model.c": backend.model_source(model.graph, prefix, layout),
        "examples/Predict/Predict.ino": render("plain.ino.j2", prefix, **values),
    }


def harness_sources(model_prefix: str) -> dict[str, str]:
    """For any library with the interface of plain.h.j2."""
    return {
        f"src/{HARNESS}.{end}": render(f"harness.{end}.j2", HARNESS, model_prefix=model_prefix)
        for end in "hc"
    }


def _inputs(model: PlainModel) -> list[_Input]:
    features = model.columns.tolist()
    if model.inputs is None:
        literals = (
            None if np.isnan(fill) else repr(fill).replace("inf", "INFINITY") for fill in model.fills.tolist()
        )
        return list(map(_Input, features, literals))
    fills = (None if np.isnan(fill) else int(fill) for fill in model.fill_counts)
    return list(map(_Input, features, fills, model.inputs.exponents, model.inputs.offsets, model.bounded))
