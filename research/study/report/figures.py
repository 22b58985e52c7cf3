"""Draws each figure that a study has the data for, and saves it as SVG and PDF."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from fieldcast.report.plots import STYLE, as_svg
from fieldcast.research.study.report import accuracy_plots, footprint_plot, forecast_plots, heat_maps
from fieldcast.research.study.report.views import ON_CLEAN, ON_SCENARIO, HorizonView

DRAWINGS: dict[str, Callable[[HorizonView], Figure | None]] = {
    "ranking": accuracy_plots.ranking,
    "targets": heat_maps.by_target,
    "degradation": accuracy_plots.degradation,
    "scenarios-trained-on-clean": partial(heat_maps.by_scenario, training=ON_CLEAN),
    "scenarios-trained-on-scenario": partial(heat_maps.by_scenario, training=ON_SCENARIO),
    "direction": forecast_plots.direction,
    "residuals": forecast_plots.residual_histograms,
    "importance": forecast_plots.importance,
    "front": footprint_plot.front,
}


def write_figures(views: list[HorizonView], folder: Path) -> dict[str, str]:
    """Returns the SVG texts by name."""
    svgs = {}
    folder.mkdir()
    with matplotlib.rc_context(STYLE):
        for view in views:
            for kind, draw in DRAWINGS.items():
                if figure := draw(view):
                    name = f"{kind}-h{view.horizon}"
                    svgs[name] = save_figure(figure, folder / name)
    return svgs


def save_figure(figure: Figure, stem: Path) -> str:
    figure.set_dpi(150)  # for the clouds of points, which are drawn as images
    svg = as_svg(figure)
    stem.with_suffix(".svg").write_text(svg, encoding="utf-8")
    figure.set_layout_engine("none")  # laying out takes most of the time, and is now done
    # Journals refuse the default Type 3 fonts.
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(stem.with_suffix(".pdf"), dpi=150, metadata={"CreationDate": None})
    return svg
