"""Draws each figure that a study has the data for, and saves it as SVG and PDF."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from fieldcast.forecaster.files import replacing
from fieldcast.report.plots import STYLE, as_svg
from fieldcast.studies.report import heat_maps
from fieldcast.studies.report.views import HorizonView

DRAWINGS = {"targets": heat_maps.by_target}


def write_figures(views: list[HorizonView], folder: Path) -> dict[str, str]:
    """Replaces the folder, so that no figure of an earlier grid stays. Returns the SVG texts by name."""
    svgs = {}
    with replacing(folder) as draft, matplotlib.rc_context(STYLE):
        draft.mkdir()
        for view in views:
            for kind, draw in DRAWINGS.items():
                if figure := draw(view):
                    name = f"{kind}-h{view.horizon}"
                    svgs[name] = _save(figure, draft / name)
    return svgs


def _save(figure: Figure, stem: Path) -> str:
    figure.set_dpi(150)  # for the clouds of points, which are drawn as images
    svg = as_svg(figure)
    stem.with_suffix(".svg").write_text(svg, encoding="utf-8")
    figure.set_layout_engine("none")  # laying out takes most of the time, and is now done
    # Journals refuse the default Type 3 fonts.
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(stem.with_suffix(".pdf"), dpi=150, metadata={"CreationDate": None})
    return svg
