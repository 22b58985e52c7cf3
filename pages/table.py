"""A table of text, and the wording of its cells."""

from dataclasses import dataclass

from fieldcast.forecaster.frontend.channels import Channel


@dataclass(frozen=True)
class Table:
    title: str
    headers: list[str]
    rows: list[list[str]]
    labels: int = 1  # this many leading columns are text; the rest are figures


def duration(seconds: int) -> str:
    unit, size = next(
        pair for pair in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)) if seconds % pair[1] == 0
    )
    return f"{seconds // size} {unit}"


def label(channel: Channel) -> str:
    return channel.name.replace("_", " ") + (f" ({channel.unit})" if channel.unit else "")


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}" if abs(value) < 10 else f"{value:.1f}"
