"""The geometry of the page's SVG charts, in percent of their width and height."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

import numpy as np

from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.forecaster.outputs import CHANCES
from fieldcast.gateway.web.skill import Series, is_circular

MAX_POINTS = 1200
_TICK_STEPS_S = (600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 86400, 2 * 86400, 7 * 86400)


@dataclass(frozen=True)
class Chart:
    readings: str  # SVG paths
    forecasts: str
    band: str
    levels: list[tuple[float, str]]
    times: list[tuple[float, str]]
    limit: float | None


def draw(
    quantity: str, readings: Series, forecasts: Series, zone: tzinfo | None, limit: float | None = None
) -> Chart:
    """`limit` is a level to mark, if the chart reaches it."""
    as_dots = is_circular(quantity)
    spreads = np.nan_to_num(forecasts.spreads) if forecasts.spreads is not None else np.zeros(0)
    times = np.concatenate([readings.times, forecasts.times])
    values = np.concatenate([readings.values, forecasts.values - spreads, forecasts.values + spreads])
    first, last = times.min(), max(times.max(), times.min() + _TICK_STEPS_S[0])
    levels = _levels(quantity, values.min(), values.max())

    def across(at: np.ndarray) -> np.ndarray:
        return np.interp(at, (first, last), (0, 100)).round(2)

    def up(level: np.ndarray) -> np.ndarray:
        return np.interp(level, (levels[0], levels[-1]), (100, 0)).round(1)

    def points(series: Series, run: np.ndarray, shift: np.ndarray | float = 0) -> list[str]:
        xs, ys = across(series.times[run]).tolist(), up(series.values[run] + shift).tolist()
        return [f"{x},{y}" for x, y in zip(xs, ys, strict=True)]

    def line(series: Series) -> str:
        joint = "h0M" if as_dots else " "
        return "".join(f"M{joint.join(points(series, run))}h0" for run in _runs(series))

    band = "".join(
        f"M{' '.join(points(forecasts, run, spreads[run]) + points(forecasts, run, -spreads[run])[::-1])}Z"
        for run in _runs(forecasts)
        if spreads.any() and not as_dots
    )
    marks, labels = _time_marks(first, last, zone)
    return Chart(
        line(readings),
        line(forecasts),
        band,
        list(zip(up(levels).tolist(), (f"{level + 0:g}" for level in levels.round(6)), strict=True)),
        list(zip(across(marks).tolist(), labels, strict=True)),
        float(up(np.array(limit))) if limit is not None and levels[0] <= limit <= levels[-1] else None,
    )


def _runs(series: Series) -> list[np.ndarray]:
    """Positions to draw, split at the gaps. A long series keeps the extremes of each stretch."""
    count = len(series.times)
    if not count:
        return []
    kept = np.arange(count)
    if count > MAX_POINTS:
        stretches = np.array_split(kept, MAX_POINTS // 2)
        kept = np.unique(
            [part[pick(series.values[part])] for part in stretches for pick in (np.argmin, np.argmax)]
        )
    run_of = np.append(
        0,
        np.cumsum(
            np.diff(series.times) > 3.5 * series.step_s if series.has_gaps else np.zeros(count - 1, bool)
        ),
    )
    return np.split(kept, np.flatnonzero(np.diff(run_of[kept])) + 1)


def _levels(quantity: str, low: float, high: float) -> np.ndarray:
    """Round levels that hold the values, as far as the quantity can go."""
    if is_circular(quantity):
        return np.arange(0, 361, 90)
    if quantity in CHANCES:
        return np.arange(0, 101, 25)
    channel = CHANNELS.get(quantity)
    floor, ceiling, least = (channel.low, channel.high, 1) if channel else (-math.inf, math.inf, 0.1)
    low = min(max(low, floor), ceiling - least)
    high = max(min(high, ceiling), low + least)
    rough = (high - low) / 4
    power = 10 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
    levels = np.arange(math.floor(low / step), math.ceil(high / step) + 1) * step
    return np.unique(np.clip(levels, floor, ceiling))


def _time_marks(first: float, last: float, zone: tzinfo | None) -> tuple[np.ndarray, list[str]]:
    """Steps along the wall clock, which daylight saving moves against the seconds."""
    step = next((step for step in _TICK_STEPS_S if (last - first) / step <= 5.5), (last - first) / 5)
    wall = datetime.fromtimestamp(first, zone).replace(hour=0, minute=0, second=0, microsecond=0)
    marks = {}
    while (mark := wall.timestamp()) <= last:
        if mark >= first:
            at = datetime.fromtimestamp(mark, zone)  # an hour that the clocks skip becomes the next
            marks[mark] = f"{at:%H:%M}" if step < 86400 and (at.hour or at.minute) else f"{at:%d %b}"
        wall += timedelta(seconds=step)
    return np.array(list(marks)), list(marks.values())
