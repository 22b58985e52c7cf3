"""What a study can forecast or read: a channel's components, and the quantities derived from the wind."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend.front_end import FrontEnd, components_of
from fieldcast.forecaster.frontend.intmath import UNIT_VECTOR

AIR_DENSITY = 1.225  # kg/m³, the standard atmosphere at sea level
Past = Callable[[str, int], np.ndarray]  # a component in its unit, so many readings back


@dataclass(frozen=True)
class Quantity:
    unit: str
    sources: tuple[str, ...]
    formula: Callable[[Past, float], np.ndarray]  # also takes the hours between readings


_WIND = ("wind_speed", "wind_direction")
QUANTITIES = {
    "wind_u": Quantity("m/s", _WIND, lambda past, _: -past("wind_speed", 0) * past("wind_direction_sin", 0)),
    "wind_v": Quantity("m/s", _WIND, lambda past, _: -past("wind_speed", 0) * past("wind_direction_cos", 0)),
    "kinetic_energy": Quantity(
        "J/m³", _WIND[:1], lambda past, _: AIR_DENSITY / 2 * past("wind_speed", 0) ** 2
    ),
    "turbulence": Quantity(
        "m/s/h", _WIND[:1], lambda past, hours: np.abs(past("wind_speed", 0) - past("wind_speed", 1)) / hours
    ),
}


def check_quantity(name: str, front_end: FrontEnd) -> None:
    if name in front_end.channels:
        return
    if name not in QUANTITIES:
        raise InputError(
            f"There is no target {name!r}. Choose from {', '.join([*front_end.channels, *QUANTITIES])}."
        )
    if absent := [source for source in QUANTITIES[name].sources if source not in front_end.channels]:
        raise InputError(f"{name} needs {' and '.join(absent)}, which the log or --channel leaves out.")


def parts_of(name: str, front_end: FrontEnd) -> list[str]:
    """The numbers that a model predicts for a target: two for a direction."""
    channel = front_end.channels.get(name)
    return [part.name for part in components_of(channel)] if channel else [name]


def evaluate(part: str, front_end: FrontEnd, past: Past, back: int = 0) -> np.ndarray:
    if part in front_end.components:
        return past(part, back)
    return QUANTITIES[part].formula(lambda name, more: past(name, back + more), front_end.cadence_s / 3600)


def in_unit(counts: np.ndarray, component: str, front_end: FrontEnd, level: bool = True) -> np.ndarray:
    """`level` is false for a spread or a difference, which has no offset."""
    channel = front_end.channels[front_end.components[component].channel]
    return counts / UNIT_VECTOR if channel.circular else counts / channel.scale + channel.offset * level


def split(values: dict[str, np.ndarray], front_end: FrontEnd) -> dict[str, np.ndarray]:
    """Channels as their components."""
    parts: dict[str, np.ndarray] = {}
    for name, each in values.items():
        circular = front_end.channels[name].circular
        numbers = [np.sin(np.radians(each)), np.cos(np.radians(each))] if circular else [each]
        parts.update(zip(parts_of(name, front_end), numbers, strict=True))
    return parts


def join(parts: list[np.ndarray]) -> np.ndarray:
    """A target from its parts."""
    return np.degrees(np.arctan2(*parts)) % 360 if len(parts) == 2 else parts[0]
