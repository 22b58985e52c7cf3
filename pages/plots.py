"""The look of every figure, and its forms as SVG and PDF."""

import io
import re
from math import ceil
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.figure import Figure

from fieldcast.pages.look import STYLESHEET

WIDTH, PHONE_WIDTH = 10.5, 3.7  # inches
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
INK, FAINT, ALARM = "#222222", "#999999", "#c00000"
# On a page, these follow the stylesheet into dark mode.
_THEMED = {INK: "ink", ALARM: "bad", COLOURS[0]: "blue", COLOURS[1]: "orange", "#ffffff": "paper"}
STYLE: Any = {
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"], INK),
    "figure.figsize": (WIDTH, 3),
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "date.converter": "concise",
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.5,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals refuse the default Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "fieldcast",
    "text.parse_math": False,
}


def is_narrow(figure: Figure) -> bool:
    return figure.get_figwidth() <= PHONE_WIDTH


def _for_phone() -> bool:
    return rcParams["figure.figsize"][0] <= PHONE_WIDTH


def canvas(
    rows: int, columns: int, row_height: float, *, small: bool = False, **shared: Any
) -> tuple[Figure, np.ndarray]:
    """For a phone, the panels stand in one column. A small figure has that form everywhere."""
    figure = Figure(layout="constrained")
    if small or _for_phone():
        rows, columns = rows * columns, 1
    figure.set_size_inches(PHONE_WIDTH if small else figure.get_figwidth(), 0.5 + rows * row_height)
    return figure, figure.subplots(rows, columns, squeeze=False, **shared).ravel()


def panel_grid(count: int, columns: int, row_height: float) -> tuple[Figure, np.ndarray]:
    columns = 1 if _for_phone() else min(count, columns)
    figure, panels = canvas(ceil(count / columns), columns, row_height)
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]


def colour(at: int) -> str:
    return COLOURS[at % len(COLOURS)]


def with_legend(figure: Figure, columns: int = 8) -> Figure:
    """One legend above all panels, with each label once."""
    entries = {
        text: handle
        for axes in figure.axes
        for handle, text in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if is_narrow(figure):
        columns = 2 if max(map(len, entries), default=0) <= 22 else 1
        figure.set_figheight(figure.get_figheight() + 0.19 * (ceil(len(entries) / columns) - 1))
    figure.legend(entries.values(), entries, loc="outside upper left", ncols=min(len(entries), columns))
    return figure


def as_svg(figure: Figure) -> bytes:
    figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    figure.set_layout_engine("none")  # laying out takes most of the time, and a PDF need not repeat it
    return svg.getvalue()


def themed(svg: bytes) -> bytes:
    """An image cannot see the page's colours, so it carries them: the stylesheet's first paragraph."""
    colours = STYLESHEET.read_bytes().partition(b"\n\n")[0]
    for fixed, name in _THEMED.items():
        svg = re.sub(f'(fill|stroke): {fixed}(?=[;"])'.encode(), rf"\1: var(--{name})".encode(), svg)
    return svg.replace(b"</svg>", b"<style>" + colours + b"</style></svg>")


def as_pdf(figure: Figure) -> bytes:
    figure.savefig(pdf := io.BytesIO(), format="pdf", dpi=150, metadata={"CreationDate": None})
    return pdf.getvalue()
