"""Works out a unit that the log does not state, from the values and from the other channels."""

from dataclasses import dataclass, replace

import numpy as np

from fieldcast.reader.columns.units import Unit

_IMPERIAL = {"°F", "inHg", "in", "in/h"}
# The medians at which a pressure can only be in this unit. 715 to 785 is hPa on a mountain, or mmHg.
_PRESSURES = (
    (17, 32.5, "inHg", False),
    (48, 110, "kPa", False),
    (480, 715, "hPa", False),
    (785, 1100, "hPa", False),
    (4800, 11_000, "hPa", True),
    (48_000, 110_000, "Pa", False),
)
_BRISKEST_MEDIAN_WIND = 12  # m/s; more suggests km/h


@dataclass(frozen=True)
class Evidence:
    """What the rest of the log says about its units."""

    units: dict[str, Unit]
    other_layout: bool  # that of an export which is often not in m/s and mm

    @property
    def imperial(self) -> bool:
        return any(unit.base in _IMPERIAL for unit in self.units.values())

    @property
    def tenths(self) -> bool:
        return any(unit.tenths for unit in self.units.values())

    @property
    def metric(self) -> bool:
        known = "temperature" in self.units or "pressure" in self.units
        return known and not (self.imperial or self.tenths or self.other_layout)


def infer_unit(channel: str, values: np.ndarray, evidence: Evidence) -> Unit | None:
    """The unit of these valid values, or None if more than one is likely."""
    median, high = np.percentile(values, [50, 99])
    if channel == "pressure":
        fitting = (
            Unit(channel, base, tenths) for low, top, base, tenths in _PRESSURES if low <= median < top
        )
        return next(fitting, None)
    sibling = evidence.units.get({"dew_point": "temperature", "rain_rate": "rain_daily"}.get(channel, ""))
    if sibling:
        return replace(sibling, channel=channel)
    if channel in ("temperature", "dew_point"):
        base = _temperature_unit(values, evidence)
    elif channel == "humidity":
        base = "fraction" if 0 < median <= high <= 1.1 else "%"
    elif channel == "wind_direction":
        base = _direction_unit(values)
    elif evidence.metric or not values.any():  # zero is zero in any unit
        base = "mm" if channel != "wind_speed" else "m/s" if median < _BRISKEST_MEDIAN_WIND else None
    else:
        base = None
    return Unit(channel, base) if base else None


def _temperature_unit(values: np.ndarray, evidence: Evidence) -> str | None:
    low, median, warm, hot = np.percentile(values, [5, 50, 75, 95])
    if evidence.tenths:
        return None
    if low > 200 and hot < 335:
        return "K"
    if hot > 135:
        return None
    if warm > 55 or evidence.imperial:
        return "°F"
    return "°C" if median <= 32 and hot <= 45 else None


def _direction_unit(values: np.ndarray) -> str | None:
    high = np.percentile(values, 99)
    if high > 36 or high == 0:
        return "°"
    if (values != np.rint(values)).any():
        return "rad" if high <= 2 * np.pi + 0.01 else "°"
    if 8 < high <= 15 and len(np.unique(values)) > 4:
        return "16-point"
    return "°" if len(values) < 24 else None  # a short log may simply have had a north wind


def is_counter(values: np.ndarray) -> bool:
    """Whether rain, in order of time, is a running total: one hardly ever falls, unlike rain per reading."""
    wet = values[:-1] > 0
    falls = int((np.diff(values)[wet] < 0).sum())
    if wet.sum() < 12:
        return len(values) > 3 and bool(wet.all()) and not falls
    return bool(falls < 0.1 * wet.sum())
