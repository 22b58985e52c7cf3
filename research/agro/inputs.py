"""The proxy's inputs: their units and ranges, and where each comes from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend.channels import Channel
from fieldcast.pipeline.settings.agro import Input, Layer
from fieldcast.pipeline.settings.table import Settings
from fieldcast.reader.records import InspectedLog
from fieldcast.research.agro.layers import coding_of, local_times, read_layer

INPUTS: dict[Input, Channel] = {
    "ndvi": Channel("ndvi", "", -1, 1, 10_000),
    "soil_moisture": Channel("soil_moisture", "m³/m³", 0, 1, 10_000),
    "lst": Channel("lst", "°C", -100, 100, 100),
    "precipitable_water": Channel("precipitable_water", "cm", 0, 10, 1000),
}
_KELVIN_RANGE, _FREEZING_K = (170, 380), 273.15


@dataclass(frozen=True, eq=False)
class Observed:
    values: pd.Series  # by time; NaN where missing or impossible
    source: str
    in_log: bool


def observe(log: InspectedLog | None, settings: Settings, notes: list[str]) -> dict[Layer, Observed]:
    """Each input that a layer or the log gives, and any measured `yield`."""
    found: dict[Layer, Observed] = {}
    names: tuple[Layer, ...] = (*INPUTS, "red", "nir", "yield")
    for name in names:
        if log and name in log.values:
            if name in settings.layer:
                raise InputError(f"{name} is both a column of the log and a layer. Give one of them.")
            values = pd.Series(coding_of(name, settings).decode(log.values[name]), local_times(log))
            found[name] = Observed(values, f"the log's column {log.summary.channels[name].column}", True)
        elif name in settings.layer:
            values = read_layer(name, settings, settings.log, notes)
            found[name] = Observed(values, settings.layer[name].name, False)
    if "red" in found or "nir" in found:
        if "ndvi" in found or not {"red", "nir"} <= found.keys():
            raise InputError("Give either ndvi, or both red and nir.")
        found["ndvi"] = _ndvi(found.pop("red"), found.pop("nir"))
    for name, channel in INPUTS.items():
        if name in settings.constant:
            if name in found:
                raise InputError(f"{name} comes from {found[name].source}, so it takes no constant.")
            if not channel.low <= settings.constant[name] <= channel.high:
                raise InputError(f"The constant for {name} must lie {_span(channel)}.")
        elif each := found.get(name):
            found[name] = Observed(_possible(each.values, channel, notes), each.source, each.in_log)
    return found


def _ndvi(red: Observed, nir: Observed) -> Observed:
    low, high = (band.values.where(band.values >= 0).groupby(level=0).mean() for band in (red, nir))
    if low.index.intersection(high.index).empty:
        raise InputError("red and nir have no date in common, so they give no NDVI.")
    source = "red and nir from " + " and ".join(dict.fromkeys([red.source, nir.source]))
    return Observed((high - low) / (high + low), source, red.in_log and nir.in_log)


def _possible(values: pd.Series, channel: Channel, notes: list[str]) -> pd.Series:
    name = channel.name
    if name == "lst" and _KELVIN_RANGE[0] < values.median() < _KELVIN_RANGE[1]:
        values = values - _FREEZING_K
        notes.append("lst is taken as kelvin, and converted to °C.")
    kept = pd.Series(channel.in_range(values.to_numpy()), values.index)
    impossible = values[np.isnan(kept.to_numpy())].dropna()
    if len(impossible) > values.count() / 2:
        raise InputError(
            f"{name} is around {impossible.median():g}, and must lie {_span(channel)}. Add --scale "
            f"{name}=FACTOR (MODIS stores NDVI at 0.0001 and LST at 0.02), or --nodata {name}=CODE."
        )
    if len(impossible):
        notes.append(f"{len(impossible):,} value(s) of {name} do not lie {_span(channel)}, and are left out.")
    return kept


def _span(channel: Channel) -> str:
    return f"from {channel.low:g} to {channel.high:g} {channel.unit}".strip()
