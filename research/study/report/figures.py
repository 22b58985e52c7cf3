"""A study's figures for each horizon. One that lacks its data is None."""

from collections.abc import Callable
from functools import partial

from matplotlib.figure import Figure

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
