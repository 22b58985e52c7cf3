"""The look of every figure, and its forms as SVG and PDF."""

import io
from math import ceil
from typing import Any

import numpy as np
from matplotlib.figure import Figure

WIDTH = 10.5
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
INK, FAINT, ALARM = "#222222", "#999999", "#c00000"
STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "date.converter": "concise",
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals refuse the default Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "fieldcast",
    "text.parse_math": False,
}


def canvas(rows: int, columns: int, row_height: float, **shared: Any) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(WIDTH, 0.5 + rows * row_height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **shared).ravel()


def panel_grid(count: int, columns: int, row_height: float) -> tuple[Figure, np.ndarray]:
    columns = min(count, columns)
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
    figure.legend(entries.values(), entries, loc="outside upper left", ncols=min(len(entries), columns))
    return figure


def as_svg(figure: Figure) -> bytes:
    figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    figure.set_layout_engine("none")  # laying out takes most of the time, and a PDF need not repeat it
    return svg.getvalue()


def as_pdf(figure: Figure) -> bytes:
    figure.savefig(pdf := io.BytesIO(), format="pdf", dpi=150, metadata={"CreationDate": None})
    return pdf.getvalue()
