"""A forecaster as JSON and named arrays, and back."""

from collections.abc import Callable
from dataclasses import asdict, fields, is_dataclass
from itertools import product
from types import UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

import numpy as np
from pydantic import TypeAdapter

from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.frontend.features import Feature
from fieldcast.forecaster.frontend.front_end import FrontEnd
from fieldcast.forecaster.ir.graph import Graph, Group, Linear, Switch, Trees
from fieldcast.forecaster.ir.lstm import Lstm
from fieldcast.forecaster.ir.network import Network
from fieldcast.forecaster.outputs import arrange, list_outputs

_KINDS = {kind.__name__.lower(): kind for kind in (Graph, Group, Linear, Lstm, Network, Switch, Trees)}
_Request = tuple[str, str, int, Literal[1, 2]]
_FIELD_TYPES = {kind: get_type_hints(kind) for kind in _KINDS.values()}


def describe(model: Forecaster, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    """Its arrays go into `arrays`."""
    return {
        "front_end": TypeAdapter(FrontEnd).dump_python(model.front_end, mode="json"),
        "features": [asdict(feature) for feature in model.features],
        "outputs": [output.request for output in model.outputs],
        "predicts_change": model.predicts_change,
        "day_ahead": model.day_ahead,
        "frost_below": float(model.frost_below),  # 0 and 0.0 must give one hash
        "float_graph": _describe(model.float_graph, "float", arrays),
        "integer_graph": _describe(model.integer_graph, "integer", arrays),
    }


def rebuild(index: dict[str, Any], array: Callable[[str], np.ndarray]) -> Forecaster:
    front_end = TypeAdapter(FrontEnd).validate_python(index["front_end"])
    if "horizons" in index:  # format 1 has every channel at every horizon
        horizons = TypeAdapter(tuple[int, ...]).validate_python(index["horizons"])
        outputs = list_outputs(front_end, product(front_end.channels, horizons), bool(index["with_risks"]))
    else:
        outputs = arrange(front_end, TypeAdapter(list[_Request]).validate_python(index["outputs"]))
    return Forecaster(
        front_end,
        TypeAdapter(tuple[Feature, ...]).validate_python(index["features"]),
        outputs,
        bool(index["predicts_change"]),
        _rebuild(index["float_graph"], Graph, array),
        _rebuild(index["integer_graph"], Graph, array),
        bool(index.get("day_ahead")),
        float(index.get("frost_below", 0)),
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


def _rebuild(entry: Any, wanted: Any, array: Callable[[str], np.ndarray]) -> Any:
    """`wanted` is the annotation of the field that the entry is for."""
    if isinstance(entry, list) and get_origin(wanted) is tuple:
        return tuple(_rebuild(item, get_args(wanted)[0], array) for item in entry)
    if isinstance(entry, dict):
        kind = _KINDS[entry["kind"]]
        types = _FIELD_TYPES[kind]
        entry = kind(**{key: _rebuild(entry[key], types[key], array) for key in entry if key != "kind"})
    elif isinstance(entry, str):
        entry = array(entry)
    if type(entry) not in (get_args(wanted) if isinstance(wanted, UnionType) else (wanted,)):
        raise TypeError(f"a graph has a misplaced {type(entry).__name__}")
    return entry
