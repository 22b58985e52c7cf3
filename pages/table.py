"""Tables and cards of text, and the wording of their cells."""

from dataclasses import dataclass
from math import isnan

from fieldcast.forecaster.frontend.channels import Channel


@dataclass(frozen=True)
class Table:
    title: str
    headers: list[str]
    rows: list[list[str]]
    labels: int = 1  # this many leading columns are text; the rest are figures


@dataclass(frozen=True)
class Card:
    """One of the answers at the top of a page."""

    question: str
    answer: str
    detail: str
    state: str = ""  # good, warn or bad


def table_of(title: str, rows: list[dict[str, str]], labels: int = 1) -> list[Table]:
    """From rows that name their columns. Without rows, there is no table."""
    headers = list(dict.fromkeys(name for row in rows for name in row))
    cells = [[row.get(name, "-") for name in headers] for row in rows]
    return [Table(title, headers, cells, labels)] if rows else []


def duration(seconds: int) -> str:
    unit, size = next(
        pair for pair in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)) if seconds % pair[1] == 0
    )
    return f"{seconds // size} {unit}"


def label(channel: Channel) -> str:
    return with_unit(channel.name, channel.unit)


def with_unit(name: str, unit: str) -> str:
    return name.replace("_", " ") + (f" ({unit})" if unit else "")


def number(value: float | None, form: str = ",.0f") -> str:
    return "-" if value is None or isnan(value) else format(value, form)


def figure(value: float | None) -> str:
    return number(value, ".3f" if abs(value or 0) < 10 else ".1f")
