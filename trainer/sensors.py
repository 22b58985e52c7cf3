"""Chooses a log's channels, and sets up the node's front end from the training readings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend.channels import CHANNELS, Channel
from fieldcast.forecaster.frontend.cleaning import Status, clean
from fieldcast.forecaster.frontend.front_end import DERIVED_FROM, FrontEnd
from fieldcast.forecaster.station_log import StationLog

MIN_READINGS = 100
MAX_CHANNELS = 16
MAX_CADENCE_S = 31 * 86400
_DEW_POINT_FORMULA_RANGE = (-100, 80)
_USER_COUNTS = 30000
_GLITCH_SHARE = 0.0005
_UNFLAGGED = (
    "wind_direction",
    "rain_rate",
    "rain_daily",
)  # any direction is ordinary; so is any shower, after one

Limits = Mapping[str, tuple[float, float]]


def plan_front_end(
    log: StationLog, training: slice, wanted: Sequence[str], limits: Limits, rain_day_start_s: int
) -> tuple[FrontEnd, list[str]]:
    """The front end for the wanted channels (by default, all there can be), and notes for the user."""
    if log.cadence_s > MAX_CADENCE_S:
        raise InputError("The readings are more than 31 days apart; that is the longest cadence.")
    _check_limits(limits, log.values)
    usable, notes = {}, []
    for name, values in log.values.items():
        if channel := _fit_channel(name, values[training], limits):
            usable[name] = channel
        elif not wanted:
            notes.append(f"{name} is left out: it has under {MIN_READINGS} possible readings to train on.")
    derivable = [
        name for name, parts in DERIVED_FROM.items() if name not in usable and set(parts) <= set(usable)
    ]
    if absent := [name for name in wanted if name not in usable and name not in derivable]:
        raise InputError(
            f"The log has under {MIN_READINGS} possible readings of {', '.join(absent)} to train on. "
            f"It can forecast: {', '.join([*usable, *derivable]) or 'nothing'}."
        )
    derived = [name for name in derivable if not wanted or name in wanted]
    needed = {*(wanted or usable), *(part for name in derived for part in DERIVED_FROM[name])}
    inputs = tuple(channel for name, channel in usable.items() if name in needed)
    if not inputs:
        raise InputError(f"Too little data: no channel has {MIN_READINGS} possible readings to train on.")
    if len(inputs) > MAX_CHANNELS:
        raise InputError(f"A forecaster takes at most {MAX_CHANNELS} channels. Choose some with --channel.")
    notes += [f"{name} is derived from {' and '.join(DERIVED_FROM[name])}." for name in derived]
    front_end = FrontEnd(
        log.cadence_s,
        inputs,
        tuple(_limited(CHANNELS[name], limits) for name in derived),
        {},
        utc_offset_s=log.utc_offset_s,
        rain_day_start_s=rain_day_start_s,
    )
    return _with_statistics(front_end, log, training), notes


def with_limits(front_end: FrontEnd, limits: Limits) -> FrontEnd:
    _check_limits(limits, front_end.channels)
    return replace(front_end, inputs=tuple(_limited(channel, limits) for channel in front_end.inputs))


def _check_limits(limits: Limits, names: Iterable[str]) -> None:
    for name, (low, high) in limits.items():
        if name not in {*CHANNELS, *names} or name == "wind_direction":
            raise InputError(f"Limits cannot be set for {name!r}.")
        coldest, hottest = _DEW_POINT_FORMULA_RANGE
        outer = {"temperature": (coldest, hottest), "humidity": (0, 100), "rain_rate": (0, np.inf)}.get(name)
        if outer and not outer[0] <= low < high <= outer[1]:
            raise InputError(f"The limits of {name} must rise, and lie within {outer[0]} to {outer[1]}.")


def _limited(channel: Channel, limits: Limits) -> Channel:
    low, high = limits.get(channel.name, (channel.low, channel.high))
    return replace(channel, low=low, high=high)


def _fit_channel(name: str, values: np.ndarray, limits: Limits) -> Channel | None:
    if np.count_nonzero(np.isfinite(values)) < MIN_READINGS:
        return None
    channel = _limited(CHANNELS[name], limits) if name in CHANNELS else _user_channel(name, values, limits)
    good = channel.in_range(values)
    good = good[~np.isnan(good)]
    if len(good) < MIN_READINGS:
        return None
    if channel.spike is None:
        return channel
    # Slow cadences and restless sites make large steps ordinary.
    return replace(
        channel, spike=round(max(channel.spike, 2 * float(np.quantile(np.abs(np.diff(good)), 0.999))), 2)
    )


def _user_channel(name: str, values: np.ndarray, limits: Limits) -> Channel:
    """Without limits, it may go past the range seen in training by twice that range on either side."""
    least, greatest = np.quantile(values[np.isfinite(values)], [0, 1]).tolist()
    margin = 2 * ((greatest - least) or abs(greatest) or 1)
    low, high = limits.get(name, (least - margin, greatest + margin))
    if not low < high:
        raise InputError(f"The limits of {name} must rise.")
    scale = 10.0 ** int(np.floor(np.log10(2 * _USER_COUNTS / (high - low))))
    offset = 0 if max(-low, high) * scale < _USER_COUNTS else round((low + high) / 2 * scale) / scale
    return Channel(name, "", low, high, scale, offset)


def _with_statistics(front_end: FrontEnd, log: StationLog, training: slice) -> FrontEnd:
    unfilled = replace(front_end, fills=dict.fromkeys(front_end.components, 0))
    signals = clean(unfilled, log.times[training], front_end.encode(log.values)[training])
    fills, familiar = {}, {}
    for name, component in front_end.components.items():
        valid = signals.values[name][signals.tracks[component.channel].status != Status.INVALID]
        fills[name] = round(valid.mean()) if len(valid) else component.low
        if component.channel not in _UNFLAGGED or (name == "rain_rate" and not valid.any()):
            least, greatest = np.quantile(valid, [_GLITCH_SHARE, 1 - _GLITCH_SHARE]) if len(valid) else (0, 0)
            margin = (greatest - least) / 2
            familiar[name] = (
                max(round(least - margin), component.low),
                min(round(greatest + margin), component.high),
            )
    # A bound that the possible range already sets needs no check.
    parts = front_end.components
    inputs = {channel.name for channel in front_end.inputs}
    familiar = {
        name: span
        for name, span in familiar.items()
        if name in inputs and span != (parts[name].low, parts[name].high)
    }
    return replace(front_end, fills=fills, familiar=familiar)
