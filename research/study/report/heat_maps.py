"""Heat maps of the scores, normalised across the models for each target."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fieldcast.pages.plots import canvas, is_narrow
from fieldcast.research.study.report.tidy import CLEAN, METRIC_NAMES, normalised
from fieldcast.research.study.report.views import HorizonView

ROW_HEIGHT, LETTER_HEIGHT = 0.19, 0.07
MOST_COLUMNS_ABREAST = 20


def by_target(view: HorizonView) -> Figure | None:
    if len(view.baseline_cells) < 2:
        return None
    scores = view.at_baseline(view.scores)
    maps = {
        metric: normalised(view.by_target(scores, metric)).rename(columns=lambda name: name.replace("_", " "))
        for metric in METRIC_NAMES
    }
    return _draw(maps)


def by_scenario(view: HorizonView, training: str) -> Figure | None:
    scores = view.trainings(view.scores).get(training)
    if scores is None or scores.model.nunique() < 2 or (scores.scenario == CLEAN).all():
        return None
    groups = dict(iter(scores.groupby("scenario")))
    scenarios = [name for name in view.overall.scenario.unique() if name in groups]
    return _draw(
        {
            metric: pd.DataFrame(
                {name: _mean_over_targets(view.by_target(groups[name], metric)) for name in scenarios}
            )
            for metric in METRIC_NAMES
        }
    )


def _mean_over_targets(values: pd.DataFrame) -> pd.Series:
    return normalised(values.dropna(axis="columns", how="all")).mean(axis="columns", skipna=False)


def _draw(maps: dict[str, pd.DataFrame]) -> Figure:
    models, columns = maps["mae"].index, maps["mae"].columns
    height, labels = ROW_HEIGHT * len(models), LETTER_HEIGHT * max(map(len, columns))
    if stacked := len(columns) > MOST_COLUMNS_ABREAST:
        figure, panels = canvas(len(maps), 1, height + 0.3 + labels / len(maps), sharex=True)
    else:
        figure, panels = canvas(1, len(maps), height + labels, sharey=True)
    for axes, (metric, values) in zip(panels, maps.items(), strict=True):
        # Dark is the better end in every panel.
        shades = "viridis_r" if metric == "r2" else "viridis"
        mesh = axes.pcolormesh(
            values.to_numpy(float), cmap=shades, vmin=0, vmax=1, edgecolors="white", linewidth=0.4
        )
        named = slice(None, None, 1 + len(columns) // MOST_COLUMNS_ABREAST if is_narrow(figure) else 1)
        axes.set_xticks(np.arange(len(columns))[named] + 0.5, columns[named], rotation=90, fontsize=8)
        axes.set_yticks(np.arange(len(models)) + 0.5, models)
        axes.set(title=f"normalised {METRIC_NAMES[metric]}", ylim=(len(models), 0), frame_on=False)
        axes.tick_params(length=0)
        figure.colorbar(
            mesh, ax=axes, ticks=[0, 1], pad=0.01 if stacked else 0.03, aspect=max(8, 10 * height)
        )
    return figure
