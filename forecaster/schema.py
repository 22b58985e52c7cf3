"""A forecaster as JSON and named arrays, and back."""

from collections.abc import Callable
from dataclasses import asdict, fields, is_dataclass
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from fieldcast.forecaster.features import Feature
from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.frontend import FrontEnd
from fieldcast.forecaster.graph import Graph, Group, Linear, Switch, Trees
from fieldcast.forecaster.lstm import Lstm

_KINDS = {kind.__name__.lower(): kind for kind in (Graph, Group, Linear, Lstm, Switch, Trees)}


def describe(model: Forecaster, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    """Its arrays go into `arrays`."""
    return {
        "front_end": TypeAdapter(FrontEnd).dump_python(model.front_end, mode="json"),
        "features": [asdict(feature) for feature in model.features],
        "horizons": model.horizons,
        "predicts_change": model.predicts_change,
        "with_risks": model.with_risks,
        "float_graph": _describe(model.float_graph, "float", arrays),
        "integer_graph": _describe(model.integer_graph, "integer", arrays),
    }


def rebuild(index: dict[str, Any], array: Callable[[str], np.ndarray]) -> Forecaster:
    return Forecaster(
        TypeAdapter(FrontEnd).validate_python(index["front_end"]),
        TypeAdapter(tuple[Feature, ...]).validate_python(index["features"]),
        TypeAdapter(tuple[int, ...]).validate_python(index["horizons"]),
        bool(index["predicts_change"]),
        _rebuild(index["float_graph"], array),
        _rebuild(index["integer_graph"], array),
        bool(index["with_risks"]),
    )


def _describe(part: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(part, np.ndarray):
        arrays[name] = part
        return name
    if isinstance(part, tuple):
        return [_describe(item, f"{name}/{at}", arrays) for at, item in enumerate(part)]
    if is_dataclass(part):
        members = {
            each.name: _describe(getattr(part, each.name), f"{name}/{each.name}", arrays)
            for each in fields(part)
        }
        return {"kind": type(part).__name__.lower(), **members}
    return part


def _rebuild(entry: Any, array: Callable[[str], np.ndarray]) -> Any:
    if isinstance(entry, str):
        return array(entry)
    if isinstance(entry, list):
        return tuple(_rebuild(item, array) for item in entry)
    if isinstance(entry, dict):
        return _KINDS[entry["kind"]](
            **{key: _rebuild(item, array) for key, item in entry.items() if key != "kind"}
        )
    return entry
