"""Lays out the node's state, and emits everything around the model: header, step and example."""

import re
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from fieldcast.forecaster import promises
from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.frontend import cleaning, features, intmath, memory, monitor, timeline
from fieldcast.forecaster.frontend.channels import INT16_MAX, Channel
from fieldcast.forecaster.frontend.features import KINDS, Feature, reads_clock
from fieldcast.forecaster.frontend.front_end import DAY_S, Component, components_of, spike_limit
from fieldcast.forecaster.frontend.monitor import Monitor
from fieldcast.forecaster.outputs import CHANCES, LEVELS, UNTAUGHT

_CONSTANTS = {
    "intmath": intmath,
    "monitor": monitor,
    "KINDS": KINDS,
    "spike_limit": spike_limit,
    "DAY_S": DAY_S,
    "UNTAUGHT": UNTAUGHT,
    "LEVELS": LEVELS,
    "day_constants": {
        name: int(value)
        for scope in (vars(memory), memory.Recall.__members__, vars(promises))
        for name, value in scope.items()
        if re.fullmatch("[A-Z][A-Z_]+", name)
        and isinstance(value, int)
        and name not in ("INT16_MAX", "MISSING", "TIME_MASK")
    },
    "UNROLLED_DEPTH": 7,
    "UNROLLED_LEVELS": 8,  # more are decoded from a table, which is slower but smaller
    **{name: getattr(cleaning, name) for name in ("EARLIEST_CLOCK", "MAX_HELD", "WARM_UP", "Status")},
    **{name: getattr(timeline, name) for name in ("MAX_BRIDGED", "Event")},
    **{
        name: getattr(features, name)
        for name in (
            "AVERAGE_GAIN",
            "DAY_ANGLE_FACTOR",
            "MAX_AVERAGE",
            "MAX_SPREAD",
            "MAX_STEP",
            "mean_factor",
            "std_factor",
        )
    },
}


@dataclass(frozen=True)
class _Part:
    """What the node keeps of one component."""

    component: Component
    prefix: str  # of its members, within the channel's struct
    depth: int
    kept: list[Feature]
    fill: int
    monitor: Monitor | None

    @property
    def wide(self) -> bool:
        """Its differences may not fit 16 bits."""
        return self.component.high - self.component.low > INT16_MAX

    @property
    def narrow(self) -> bool:
        """Neither its steps nor its moving averages, with their rounding, can reach their limits."""
        return self.component.high - self.component.low <= features.MAX_STEP - features.AVERAGE_GAIN


@dataclass(frozen=True)
class _Signal:
    channel: Channel
    parts: list[_Part]
    familiar: tuple[int, int]

    @property
    def limits(self) -> tuple[int, ...]:
        """An input's row in the table of `cleaning.j2`."""
        channel = self.channel
        bounds = (channel.low, channel.high + channel.overshoot, channel.high)
        return (*map(channel.count, bounds), spike_limit(channel), *self.familiar)

    @property
    def ordinary(self) -> tuple[int, int]:
        """The readings that raise no flag, and whose jumps cannot wrap around in 16 bits."""
        low, _, high, jump, least, greatest = self.limits
        return max(low, least, jump - INT16_MAX), min(high, greatest, INT16_MAX - jump)


def template_values(model: Forecaster, in_float: bool) -> dict[str, Any]:
    front_end = model.front_end
    signals = {
        name: _Signal(
            channel,
            [_lay_out(model, channel, component) for component in components_of(channel)],
            front_end.familiar.get(name, (-INT16_MAX, INT16_MAX)),
        )
        for name, channel in front_end.channels.items()
    }
    derived = [channel.name for channel in front_end.derived]
    watches = model.watches(in_float)
    return {
        **_CONSTANTS,
        "front_end": front_end,
        "derived": derived,
        "has_clock": reads_clock(model.features),
        "follows_day": reads_clock(model.features) or "rain_daily" in derived,
        "monitored": any(part.monitor for signal in signals.values() for part in signal.parts),
        "with_risks": model.with_risks,
        "chances": [output for output in model.outputs if output.kind in CHANCES],
        "index_type": "uint8_t" if len(model.outputs) < 256 else "uint16_t",
        "remembered": model.remembered,
        "watches": watches,
        "watch_counts": sum(3 + 2 * watch.depth for watch in watches),
        "counts_hours": bool(model.remembered or watches),
        "slow_runs": _runs_of(model.slow_to_warm),
        "bounds": model.bounds,
        "frost_below": model.frost_below,
        "has_direction": any(channel.circular for channel in front_end.inputs),
        "signals": signals,
        "parts": {part.component.name: part for signal in signals.values() for part in signal.parts},
        "features": model.features,
        "feature_runs": _feature_runs(model),
        "outputs": model.outputs,
        "lstm": model.integer_graph.lstm,
        "predicts_change": model.predicts_change,
    }


def _runs_of(places: list[int]) -> list[tuple[int, int]]:
    """The first and last of each run of consecutive places."""
    firsts = (at for at in places if at - 1 not in places)
    return list(zip(firsts, (at for at in places if at + 1 not in places), strict=True))


def _feature_runs(model: Forecaster) -> list[tuple[str, list[int]]]:
    """The places of neighbouring features of one channel, or of the clock. The memory's are left out."""

    def channel_at(at: int) -> str | None:
        feature = model.features[at]
        if KINDS[feature.kind].source == "memory":
            return None
        return feature.component and model.front_end.components[feature.component].channel

    runs = groupby(range(len(model.features)), channel_at)
    return [(channel, list(places)) for channel, places in runs if channel is not None]


def _lay_out(model: Forecaster, channel: Channel, component: Component) -> _Part:
    own = [feature for feature in model.features if feature.component == component.name]
    for_median = 2 if channel in model.front_end.inputs and spike_limit(channel) else 1
    return _Part(
        component,
        f"{component.name[-3:]}_" if channel.circular else "",
        max([for_median, *(feature.depth for feature in own)]),
        [feature for feature in own if KINDS[feature.kind].source == "average"],
        model.front_end.fills[component.name],
        model.front_end.monitors[component.name]
        if any(KINDS[each.kind].source == "monitor" for each in own)
        else None,
    )
