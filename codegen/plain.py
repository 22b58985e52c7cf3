"""Writes a plain model as a library, and wraps such a library for the replay app."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldcast.codegen.backends import get_backend
from fieldcast.codegen.library import check_prefix
from fieldcast.codegen.rendering import comment, render
from fieldcast.codegen.stages import Program
from fieldcast.forecaster.frontend.features import Meaning
from fieldcast.forecaster.plain import Coding, PlainModel

HARNESS = "harness"


@dataclass(frozen=True)
class _Input:
    feature: int
    fill: int | str | None
    exponent: int = 0
    offset: int = 0
    bounded: bool = False


def plain_sources(
    model: PlainModel,
    title: str,
    prefix: str,
    layout: str,
    columns: Sequence[str] = (),
    distance: float | None = None,
) -> dict[str, str]:
    """`columns` names the features; `distance` is from the estimator, as a share of its spread."""
    check_prefix(prefix)
    backend = get_backend("fixed" if model.inputs else "m2cgen")
    inputs = [f"feature_{at}_{columns[at][:40] if columns else ''}" for at in model.columns]
    outputs = [f"output_{at}" for at in range(len(model.graph.outputs))]
    legend = _meanings(inputs, model.inputs), _meanings(outputs, model.outputs)
    values = {
        "program": Program(model.graph, legend),
        "distance": distance,
        "model": model,
        "title": comment(title),
        "slot_type": backend.slot_type,
        "inputs": _inputs(model),
    }
    return {
        f"src/{prefix}.h": render("plain.h.j2", prefix, **values),
        f"src/{prefix}.c": render("plain.c.j2", prefix, **values),
        f"src/{prefix}_model.c": backend.model_source(model.graph, prefix, layout, legend),
        "examples/Predict/Predict.ino": render("plain.ino.j2", prefix, **values),
    }


def harness_sources(model_prefix: str) -> dict[str, str]:
    """For any library with the interface of plain.h.j2."""
    return {
        f"src/{HARNESS}.{end}": render(f"harness.{end}.j2", HARNESS, model_prefix=model_prefix)
        for end in "hc"
    }


def _meanings(names: list[str], coding: Coding | None) -> list[Meaning]:
    if coding is None:
        return list(map(Meaning, names))
    parts = zip(names, 2.0**coding.exponents, coding.offsets, strict=True)
    return [Meaning(name, "", scale, offset / scale) for name, scale, offset in parts]


def _inputs(model: PlainModel) -> list[_Input]:
    features = model.columns.tolist()
    if model.inputs is None:
        literals = (
            None if np.isnan(fill) else repr(fill).replace("inf", "INFINITY") for fill in model.fills.tolist()
        )
        return list(map(_Input, features, literals))
    fills = (None if np.isnan(fill) else int(fill) for fill in model.fill_counts)
    return list(map(_Input, features, fills, model.inputs.exponents, model.inputs.offsets, model.bounded))
