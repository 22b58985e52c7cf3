"""The figures of the agro report."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fieldcast.pages.plots import COLOURS, FAINT, INK, canvas, is_narrow, with_legend
from fieldcast.pages.table import label
from fieldcast.research.agro.inputs import INPUTS
from fieldcast.research.agro.join import Joined
from fieldcast.research.agro.terrain import Terrain
from fieldcast.research.study.report.tidy import answers, residuals
from fieldcast.research.study.results import CellResult

DAYS_SHOWN = 730
SECTORS = 8
_ON_MAP = "#555555"  # the map keeps its colours in dark mode
_ARROW_SHARE = 0.8  # of the map's half-width, for the longest arrow


def inputs(joined: Joined) -> Figure | None:
    names = [name for name in INPUTS if name in joined.observed and joined.season[name].count() > 1]
    if not names:
        return None
    days = joined.season[names].dropna(how="all").index
    shown = slice(max(days[0], days[-1] - pd.Timedelta(days=DAYS_SHOWN)), days[-1])
    figure, panels = canvas(len(names), 1, 1.5, sharex=True)
    for axes, name in zip(panels, names, strict=True):
        axes.plot(joined.season[name][shown], color=COLOURS[0], linewidth=1, label="season (looks ahead)")
        causal = joined.causal[name][shown]
        axes.step(
            causal.index, causal, where="post", color=COLOURS[1], linewidth=0.7, label="joined (past only)"
        )
        axes.plot(joined.observed[name][shown], ".", color=INK, markersize=2, label="observed")
        axes.set(title=label(INPUTS[name]))
    return with_legend(figure)


def ensemble(table: pd.DataFrame, season_days: int) -> Figure:
    table = table[table.formula.first_valid_index() : table.formula.last_valid_index()].tail(DAYS_SHOWN)
    figure, panels = canvas(2, 1, 1.7, sharex=True)
    titles = {"daily": "proxy yield", "season": f"its sum over {season_days} days"}
    for axes, (name, title) in zip(panels, titles.items(), strict=True):
        low, high = table[f"{name}_low"], table[f"{name}_high"]
        axes.fill_between(table.index, low, high, color=COLOURS[4], label="90% of the members")
        axes.plot(table[f"{name}_mean"], color=COLOURS[0], linewidth=0.7, label="mean")
        axes.set(title=title)
    return with_legend(figure)


def residual_clouds(cells: list[CellResult]) -> Figure:
    """One model's residuals, against the truth and in time order."""
    targets = list(cells[0].targets)
    figure, panels = canvas(len(targets), 2, 2, sharey="row")
    for name, row in zip(targets, panels.reshape(-1, 2), strict=True):
        runs = [each.targets[name] for each in cells]
        truth, errors = np.hstack([(run.truth, residuals(run, answers(run))) for run in runs])
        across = {name.replace("_", " "): truth, "held-out rows, in time order": np.arange(len(truth))}
        for axes, (text, places) in zip(row, across.items(), strict=True):
            axes.plot(places, errors, ".", color=COLOURS[0], markersize=3, alpha=0.4, rasterized=True)
            axes.axhline(0, color=INK, linewidth=0.8)
            axes.set(xlabel=text)
        row[0].set(ylabel=f"residual {runs[0].unit}".strip())
    return figure


def sector_means(wind: CellResult) -> tuple[np.ndarray, np.ndarray]:
    """The mean measured and forecast U and V, for each sector that the measured wind blew towards."""
    runs = [wind.targets[name] for name in ("wind_u", "wind_v")]
    table = pd.DataFrame(np.column_stack([*(run.truth for run in runs), *map(answers, runs)])).dropna()
    sectors = np.rint(np.arctan2(table[0], table[1]) / (2 * np.pi) * SECTORS) % SECTORS
    means = table.groupby(sectors).mean().to_numpy()
    return means[:, :2], means[:, 2:]


def terrain_map(terrain: Terrain, wind: CellResult | None) -> Figure:
    patch = terrain.surroundings
    places = np.arange(len(patch.values) + 1) - len(patch.values) / 2
    east, north = np.tensordot(patch.steps_m.T / 1000, np.meshgrid(places, places), axes=1)
    figure, panels = canvas(1, 1, 5)
    if is_narrow(figure):
        figure.set_figheight(3.2)
    axes = panels[0]
    mesh = axes.pcolormesh(east, north, patch.values, cmap="YlGn_r", rasterized=True)
    figure.colorbar(mesh, ax=axes, label="elevation (m)", panchor=False)
    axes.plot(0, 0, "o", color=_ON_MAP, markeredgecolor=FAINT, markersize=4, label="site")
    axes.set(aspect=1, xlabel="km east", ylabel="km north")
    if wind:
        measured, forecast = sector_means(wind)
        fastest = np.hypot(*np.vstack([measured, forecast]).T).max(initial=0.1)
        scale = fastest / (_ARROW_SHARE * min(east.max(), north.max()))
        for means, shade, name in ((measured, _ON_MAP, "measured"), (forecast, COLOURS[1], wind.cell.model)):
            origins = np.zeros_like(means).T
            axes.quiver(
                *origins, *means.T, color=shade, scale=scale, scale_units="xy", width=0.006, label=name
            )
        axes.set(title=f"The longest arrow is {fastest:.1f} m/s")
    return with_legend(figure)
