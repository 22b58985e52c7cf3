"""Writes a plain model as a library."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from fieldcast.codegen import floating
from fieldcast.codegen.dense import dense_source
from fieldcast.codegen.library import check_prefix
from fieldcast.codegen.rendering import comment, render
from fieldcast.codegen.stages import Program
from fieldcast.codegen.trees import tree_sources
from fieldcast.forecaster.convertible import Convertible
from fieldcast.forecaster.frontend.features import Meaning
from fieldcast.forecaster.plain import FloatModel, PlainModel
from fieldcast.forecaster.trees import TreeModel


def plain_sources(
    model: Convertible,
    title: str,
    prefix: str,
    layout: str,
    columns: Sequence[str] = (),
    distance: float | None = None,
) -> dict[str, str]:
    """`columns` names the features; `distance` is from the estimator, as a share of its spread."""
    check_prefix(prefix)
    sources = _library(model, title, prefix, layout, columns, distance)
    classes = [comment(str(label)) for label in model.classes]
    example = render("plain.ino.j2", prefix, model=model, classes=classes)
    return sources | {"examples/Predict/Predict.ino": example}


def _library(
    model: Convertible, title: str, prefix: str, layout: str, columns: Sequence[str], distance: float | None
) -> dict[str, str]:
    outputs = _output_count(model)
    constants = {"FEATURE": _constants(columns), "CLASS": _constants(model.classes)}
    values = {"title": comment(title), "distance": distance, "outputs": outputs, "constants": constants}
    sources = {f"src/{prefix}.h": render("plain.h.j2", prefix, model=model, **values)}
    if isinstance(model, FloatModel):
        return sources | _float_sources(model, prefix, layout, columns)
    if isinstance(model, TreeModel):
        return sources | tree_sources(model, prefix, layout)
    assert isinstance(model, PlainModel)
    names = [comment(str(name)) for name in columns] or [f"feature {at}" for at in range(model.features)]
    parts = []
    for number, part in enumerate(model.parts, 1):
        own = f"{prefix}_part{number}"
        parts.append({"prefix": own, "first": len(names)})
        names += [f"from part {number}"] * _output_count(part)
        sources |= _library(part, f"Trees that {prefix}.c reads.", own, layout, columns, None)
    return sources | {f"src/{prefix}.c": dense_source(model, prefix, names, parts)}


def _output_count(model: Convertible) -> int:
    return model.predict(np.zeros((1, model.features))).shape[1]


def _constants(labels: Iterable[object]) -> dict[str, str]:
    """From the end of each one's name in C, which no other shares, to its text."""
    named: dict[str, str] = {}
    for at, text in enumerate(map(str, labels)):
        plain = unicodedata.normalize("NFKD", re.sub(r"^-(?=\d)", "minus ", text)).encode("ascii", "ignore")
        name = "_".join(re.findall("[A-Z0-9]+", plain.decode().upper()[:40])) or str(at)
        while name in named:
            name += f"_{at}"
        named[name] = comment(text)[:60]
    return named


def _float_sources(model: FloatModel, prefix: str, layout: str, columns: Sequence[str]) -> dict[str, str]:
    inputs = [Meaning(f"feature_{at}_{str(columns[at])[:40] if columns else ''}") for at in model.columns]
    legend = inputs, [Meaning(f"output_{at}") for at in range(len(model.graph.outputs))]
    fills = [
        None if np.isnan(fill) else repr(fill).replace("inf", "INFINITY") for fill in model.fills.tolist()
    ]
    return {
        f"src/{prefix}.c": render(
            "plain.c.j2", prefix, program=Program(model.graph, legend), model=model, fills=fills
        ),
        f"src/{prefix}_model.c": floating.model_source(model.graph, prefix, layout, legend),
    }
