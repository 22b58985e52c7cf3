"""Quantities and spans of time in words, the same on the page, in the decision log and in Home Assistant."""

from dataclasses import dataclass
from datetime import datetime, tzinfo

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


@dataclass(frozen=True)
class When:
    """Local times, with no more of the date than a reader needs."""

    now: float
    zone: tzinfo | None

    def __call__(self, time: float) -> str:
        moment, today = (datetime.fromtimestamp(each, self.zone) for each in (time, self.now))
        days = abs((moment.date() - today.date()).days)
        return self.in_full(time) if days > 3 else f"{moment:%a %H:%M}" if days else f"{moment:%H:%M}"

    def in_full(self, time: float) -> str:
        return f"{datetime.fromtimestamp(time, self.zone):%Y-%m-%d %H:%M}"
