"""Writes a bundle as an external component of ESPHome, around the same C as the library's."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from fieldcast.codegen.library import DEFAULT_PREFIX, library_sources, runtime_for, write_files
from fieldcast.codegen.rendering import render
from fieldcast.forecaster.bundle import Bundle
from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.frontend.device_classes import device_class
from fieldcast.forecaster.frontend.features import duration_name, reads_clock
from fieldcast.forecaster.outputs import CHANCES, HOUR, KNOWN, LEVELS, SPREAD, VALUE, Output

_FOLDER = "components/fieldcast"
_OPTIONS = ("id", "time_id", "max_age", "outputs", "setup_priority")


def write_component(bundle: Bundle, out: Path, layout: str = "auto") -> Path:
    model = bundle.forecaster
    if taken := [channel.name for channel in model.front_end.inputs if channel.name in _OPTIONS]:
        raise InputError(
            f"The component has an option {taken[0]!r}. Train with another name for that channel."
        )
    library = library_sources(bundle, "fixed", layout, DEFAULT_PREFIX)
    sources = {name: text for name, text in library.items() if name.startswith("src/")}
    # ESPHome includes every header of a component in its C++, and the runtime's are private to the library.
    sources |= {name: f"#ifndef __cplusplus\n{text}#endif\n" for name, text in runtime_for(sources).items()}
    for file in (files("fieldcast.codegen.esphome") / "component").iterdir():
        if file.is_file():
            sources[file.name] = file.read_text("utf-8")
    description = _describe(model)
    sources["model.json"] = json.dumps(description, indent=2) + "\n"
    contents = {f"{_FOLDER}/{Path(name).name}": text for name, text in sources.items()}
    contents["example.yaml"] = render("esphome/example.yaml.j2", DEFAULT_PREFIX, **description)
    return write_files(contents, out, "esphome")


def _describe(model: Forecaster) -> dict[str, Any]:
    """All that the component's schema needs to know of the model."""
    front_end = model.front_end
    needs_clock = reads_clock(model.features) or any(each.name == "rain_daily" for each in front_end.derived)
    return {
        "cadence_s": front_end.cadence_s,
        "needs_clock": needs_clock,
        "local_clock": needs_clock and front_end.utc_offset_s is None,
        "days": len(model.remembered),
        "inputs": [
            {"name": each.name, "unit": each.unit, "scale": each.scale, "offset": each.offset}
            for each in front_end.inputs
        ],
        "values": len(model.value_outputs),
        "outputs": [
            {"at": at, **_entity(output, front_end.cadence_s)}
            for at, output in enumerate(model.outputs)
            if output.kind != HOUR
        ],
        "hours": [
            {"at": at, "scale": output.channel.scale, "offset": output.channel.offset}
            for at, output in enumerate(model.outputs)
            if (output.kind, output.channel.name, output.horizon) == (HOUR, "temperature", 1)
        ],
    }


def _entity(output: Output, cadence_s: int) -> dict[str, Any]:
    """Named by the time ahead, so that a model of another cadence keeps a user's automations."""
    kind, channel, ahead = output.kind, output.channel, duration_name(output.seconds(cadence_s))
    number = ahead.rstrip("hmins")
    span, label = f"{number} {ahead.removeprefix(number)}", channel.name.replace("_", " ").capitalize()
    if kind == KNOWN:
        key, name, unit = "hours_known", "Hours known", "h"
    elif kind in CHANCES:
        key, name, unit = f"{kind}_chance_{ahead}", f"Chance of {kind} within {span}", "%"
    elif kind == VALUE:
        key, name, unit = f"{channel.name}_{ahead}", f"{label} in {span}", channel.unit
    elif kind == SPREAD:
        key, name, unit = f"{channel.name}_{ahead}_spread", f"{label} spread in {span}", channel.unit
    else:
        key, name, unit = f"{channel.name}_{kind}_{ahead}", f"{label} {kind} within {span}", channel.unit
    is_level = kind in LEVELS
    return {
        "key": key,
        "name": name,
        "unit": unit,
        "kind": kind,
        "device_class": device_class(channel.name, kind == SPREAD) if is_level or kind == SPREAD else None,
        "scale": channel.scale if is_level or kind == SPREAD else 1,
        "offset": channel.offset if is_level else 0,
    }
