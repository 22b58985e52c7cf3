"""The templates, and how long things are cut into pieces that a compiler takes."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

import jinja2

TERMS = "You may ship this library, with its fc-*.h headers, under any licence and without a notice."


def render(template: str, prefix: str, **values: Any) -> str:
    return _environment().get_template(template).render(p=prefix, P=prefix.upper(), **values)


def comment(text: str) -> str:
    """Text that cannot end a C comment or start a new line."""
    plain = unicodedata.normalize("NFKC", text).replace("°", "deg ")
    return re.sub(r"[^A-Za-z0-9 %/().,:=+-]", "_", plain).strip()


def piece_name(name: str, number: int) -> str:
    return f"{name}_part{number + 1}" if number else name


def runs(sizes: Sequence[int], max_size: int, max_count: int) -> Iterator[range]:
    """Cuts items into consecutive runs within both limits; an item above `max_size` stands alone."""
    start = total = 0
    for at, size in enumerate(sizes):
        if at > start and (total + size > max_size or at - start == max_count):
            yield range(start, at)
            start, total = at, 0
        total += size
    yield range(start, len(sizes))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fieldcast.codegen"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(comment=comment, figure=lambda value: "-" if value is None else f"{value:.4g}")
    environment.globals.update(version=version("fieldcast"), TERMS=TERMS)
    return environment
