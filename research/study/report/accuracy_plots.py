"""Figures of the ranking: skill with its intervals, and error as the faults grow."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fieldcast.pages.plots import COLOURS, FAINT, INK, canvas, with_legend
from fieldcast.research.study.report.styles import log_if_wide, model_styles
from fieldcast.research.study.report.tidy import CLEAN
from fieldcast.research.study.report.views import HorizonView

LOWEST_SKILL = -1
FAULTS = {
    "missing": "readings missing",
    "noise": "noise (sigma, in standard deviations)",
    "history": "training history used",
}
NO_FAULT = pd.Series({"missing": 0.0, "noise": 0.0, "history": 1.0})


def ranking(view: HorizonView) -> Figure | None:
    ranked = view.standings.dropna(subset="rank")
    if ranked.empty:
        return None
    figure, panels = canvas(1, 1, 0.5 + 0.2 * len(ranked))
    axes, places, best = panels[0], np.arange(len(ranked)), ranked.tied_with_best.to_numpy()
    skill, low, high = ranked[["skill", "skill_low", "skill_high"]].clip(lower=LOWEST_SKILL).to_numpy().T
    for chosen, shade, name in ((best, COLOURS[0], "best, or tied with it"), (~best, FAINT, "behind")):
        if chosen.any():
            axes.hlines(places[chosen], low[chosen], high[chosen], color=shade, linewidth=2)
            axes.plot(skill[chosen], places[chosen], "o", color=shade, markersize=5, label=name)
    for place in places[skill == LOWEST_SKILL]:
        text = f"off the scale, at {ranked.skill.iloc[place]:,.0%}"
        axes.annotate(
            text, (LOWEST_SKILL, place), (7, 0), textcoords="offset points", va="center", fontsize=8
        )
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_yticks(places, ranked.index)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel=f"skill against {view.reference}", ylim=(len(ranked) - 0.4, -0.6))
    return with_legend(figure)


def degradation(view: HorizonView) -> Figure | None:
    levels = view.scores.groupby("scenario")[list(FAULTS)].first()
    curves = {
        (training, fault): curve
        for training, rows in view.trainings(view.overall).items()
        for fault in FAULTS
        if len(curve := _curve(view, rows, _sweep(levels, fault))) > 1
    }
    if not curves:
        return None
    trainings = list(dict.fromkeys(training for training, _ in curves))
    faults = [fault for fault in FAULTS if any(fault == drawn for _, drawn in curves)]
    legend_height = 0.2 * (len(view.models) // 5)
    figure, panels = canvas(len(trainings), len(faults), 2.7 + legend_height / len(trainings), sharey="col")
    grid, styles = panels.reshape(len(trainings), -1), model_styles(view.models)
    for (training, fault), curve in curves.items():
        axes = grid[trainings.index(training), faults.index(fault)]
        for model, errors in curve.items():
            axes.plot(curve.index, errors, label=model, linewidth=1, markersize=3.5, **styles[model])
        _label(axes, training, fault)
    for column, fault in zip(grid.T, faults, strict=True):
        values = [curve.to_numpy().ravel() for (_, drawn), curve in curves.items() if drawn == fault]
        log_if_wide(column[0], "y", np.concatenate(values))
    for axes in panels:
        axes.set_visible(bool(axes.lines))
    return with_legend(figure, columns=5)


def _label(axes: Any, training: str, fault: str) -> None:
    axes.set(title=training, xlabel=FAULTS[fault], ylabel="relative MAE")
    axes.locator_params(axis="x", nbins=6)
    if fault != "noise":
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _sweep(levels: pd.DataFrame, fault: str) -> pd.Series:
    """The fault's level in the clean scenario, and in those that have that fault alone on all channels."""
    changed = levels.ne(NO_FAULT)
    alone = changed[fault] & (changed.sum(axis="columns") == 1) & ~levels.index.str.contains(",")
    return levels[fault][alone | (levels.index == CLEAN)]


def _curve(view: HorizonView, rows: pd.DataFrame, sweep: pd.Series) -> pd.DataFrame:
    """Levels by models, with persistence among them."""
    rows = rows[rows.scenario.isin(sweep.index)]
    error = relative = 1 - rows.skill
    if view.baseline[0] == CLEAN:
        # Against a fixed yardstick: persistence itself degrades, which would make the models seem to gain.
        error = (1 - rows.model.map(view.standings.skill)) * (1 + rows.loss_from_clean)
    level = rows.scenario.map(sweep)
    curve = error.groupby([level, rows.model]).first().unstack().reindex(columns=view.models)
    curve["persistence"] = (error / relative).groupby(level).median()
    return curve.dropna(how="all").dropna(how="all", axis="columns")
