"""Quantities and spans of time in words, the same on the page, in the decision log and in Home Assistant."""

from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.forecaster.outputs import CHANCES

_SPANS = ((86400, "d"), (3600, "h"), (60, "min"), (1, "s"))


def label(quantity: str) -> str:
    return f"chance of {quantity}" if quantity in CHANCES else quantity.replace("_", " ")


def unit(quantity: str) -> str:
    """Empty for a user's own channel: nodes do not send units."""
    return CHANNELS[quantity].unit if quantity in CHANNELS else "%" * (quantity in CHANCES)


def heading(quantity: str, suffix: str = "") -> str:
    return ", ".join(filter(None, (label(quantity).capitalize() + suffix, unit(quantity))))


def amount(quantity: str, value: float) -> str:
    symbol = unit(quantity)
    return f"{value:g}{'' if symbol in ('%', '°') else ' '}{symbol}"


def exact_span(seconds: int) -> str:
    return next(f"{seconds // size} {name}" for size, name in _SPANS if seconds % size == 0)


def rough_span(seconds: float) -> str:
    return next((f"{seconds / size:.0f} {name}" for size, name in _SPANS if seconds >= 2 * size), "0 s")
