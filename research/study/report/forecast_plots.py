"""Figures of the baseline's forecasts: directions, residuals and the features behind them."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fieldcast.pages.plots import COLOURS, INK, panel_grid, with_legend
from fieldcast.research.study.report.tidy import answers, residuals
from fieldcast.research.study.report.views import HorizonView
from fieldcast.research.study.results import TargetForecasts

MODELS_SHOWN, POINTS_SHOWN, FEATURES_SHOWN = 12, 3000, 8


def _runs(view: HorizonView, target: str) -> dict[str, list[TargetForecasts]]:
    """By model, best first."""
    runs = {
        model: [result.targets[target] for result in cells if target in result.targets]
        for model, cells in view.baseline_cells.items()
    }
    return {model: own for model, own in runs.items() if own}


def direction(view: HorizonView) -> Figure | None:
    shown = [
        (target, model, own)
        for target in view.labels
        for model, own in list(_runs(view, target).items())[:MODELS_SHOWN]
        if own[0].circular
    ]
    if not shown:
        return None
    figure, panels = panel_grid(len(shown), 4, 2.4)
    for axes, (target, model, own) in zip(panels, shown, strict=True):
        points = np.hstack([(run.truth, answers(run)) for run in own]) % 360
        points = points[:, :: 1 + points.shape[1] // POINTS_SHOWN]
        axes.plot(*points, ".", color=COLOURS[0], markersize=2, alpha=0.3, rasterized=True)
        axes.plot([0, 360], [0, 360], "--", color=INK, linewidth=0.8)
        compass = range(0, 361, 90)
        axes.set(title=model, xlabel=f"measured {view.labels[target]}", ylabel="forecast")
        axes.set(xlim=(0, 360), ylim=(0, 360), xticks=compass, yticks=compass, aspect=1)
    return figure


def residual_histograms(view: HorizonView) -> Figure | None:
    shown = []
    for target, label in view.labels.items():
        runs = _runs(view, target)
        # Persistence is drawn in every panel already.
        if model := next((name for name in runs if name != "persistence"), None):
            errors = np.hstack(
                [residuals(run, np.array([answers(run), run.persistence])) for run in runs[model]]
            )
            if (errors := errors[:, np.isfinite(errors).all(axis=0)]).size:
                shown.append((label, model, errors))
    if not shown:
        return None
    figure, panels = panel_grid(len(shown), 4, 2)
    for axes, (label, model, errors) in zip(panels, shown, strict=True):
        reach = np.quantile(np.abs(errors), 0.99) or np.abs(errors).max() or 1
        edges = np.linspace(-reach, reach, 42)
        own, naive = (np.histogram(each, edges)[0] / len(each) for each in errors)
        axes.stairs(own, edges, fill=True, color=COLOURS[0], alpha=0.6, label="model")
        axes.stairs(naive, edges, color=INK, linewidth=0.8, label=view.reference)
        axes.set(title=label, xlabel=f"residual of {model}")
        axes.locator_params(nbins=4)
    panels[0].set_ylabel("share of forecasts")
    return with_legend(figure)


def importance(view: HorizonView) -> Figure | None:
    shown = {}
    for model, cells in view.baseline_cells.items():
        for target in view.labels:
            reports = [result.importance[target] for result in cells if result.importance.get(target)]
            if reports and target not in shown:
                means = pd.DataFrame(reports).fillna(0).mean()
                if means.any():
                    shown[target] = model, means[means.abs().nlargest(FEATURES_SHOWN).index]
    if not shown:
        return None
    figure, panels = panel_grid(len(shown), 3, 1.9)
    for axes, (target, (model, means)) in zip(panels, shown.items(), strict=True):
        axes.barh(range(len(means)), means, color=COLOURS[0])
        axes.set_yticks(range(len(means)), means.index)
        axes.set(title=target.replace("_", " "), xlabel=model)
        axes.locator_params(axis="x", nbins=3)
        axes.invert_yaxis()
    return figure
