"""The report's figures, each as SVG text."""

import io
from typing import Any

import matplotlib
import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from fieldcast.pages.table import duration, label
from fieldcast.pipeline.measurement import Measurement
from fieldcast.report.records import Report

WIDTH = 10.5
SHOWN_READINGS = 216
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
INK, FAINT = "#222222", "#999999"
STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "fieldcast",
    "text.parse_math": False,
}


def canvas(rows: int, columns: int, row_height: float, **shared: Any) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(WIDTH, 0.5 + rows * row_height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **shared).ravel()


def date_axis(axes: Any) -> None:
    axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))


def as_svg(figure: Figure) -> str:
    figure.savefig(text := io.StringIO(), format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()


def draw_all(report: Report) -> dict[str, str]:
    with matplotlib.rc_context(STYLE):
        drawings = [forecasts, skill, latency, memory, *([front] if report.search else [])]
        return {draw.__name__: as_svg(draw(report)) for draw in drawings}


def colour(at: int) -> str:
    return COLOURS[at % len(COLOURS)]


def legend(figure: Figure, panels: np.ndarray, columns: int = 8) -> None:
    entries = {
        text: handle
        for axes in panels
        for handle, text in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(
        entries.values(), entries.keys(), loc="outside upper left", ncols=min(len(entries), columns)
    )


def front(report: Report) -> Figure:
    """The designs that the search weighed, by their estimated costs."""
    search = report.search
    assert search is not None
    budget, points = search.budgets[0], (*search.front, search.chosen)
    errors = np.array([point.error for point in points])
    figure, panels = canvas(1, 2, 2.4, sharey=True)
    titles = {"flash_bytes": "flash (B)", "step_count": f"worst step ({budget.unit})"}
    for axes, (metric, title) in zip(panels, titles.items(), strict=True):
        costs = np.array([getattr(point, metric) for point in points])
        order = np.argsort(costs)
        axes.step(
            costs[order],
            np.minimum.accumulate(errors[order]),
            where="post",
            color=COLOURS[0],
            label="best at that cost",
        )
        axes.plot(costs, errors, ".", color=FAINT, label="design")
        axes.plot(costs[-1], errors[-1], "*", color=COLOURS[1], markersize=13, label="chosen")
        if (limit := getattr(budget, metric)) and limit < 1.2 * costs.max():
            axes.axvline(limit, color=INK, linestyle="--", linewidth=0.8, label="budget")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.set(xlabel=f"estimated {title} on {budget.board}", xlim=(0, None))
    panels[0].set_ylabel("error over persistence's")
    legend(figure, panels)
    return figure


def forecasts(report: Report) -> Figure:
    """The first output over the last readings of the test block, in each scenario."""
    by_scenario = report.by_scenario
    figure, panels = canvas(len(by_scenario), 1, 1.7, sharex=True, sharey=True)
    for axes, group in zip(panels, by_scenario, strict=True):
        first = group[0].comparisons[0]
        ahead_s = first.horizon * group[0].bundle.forecaster.front_end.cadence_s
        shown = slice(-SHOWN_READINGS, None)
        made = first.times[shown].astype("datetime64[s]")
        due, lost = made + ahead_s, first.lost[shown]
        axes.plot(
            made,
            np.where(lost, np.nan, first.persistence[shown]),
            ".",
            ms=3,
            color=FAINT,
            label="reading sent",
        )
        marks = {"transform": axes.get_xaxis_transform(), "color": "#c00000", "linewidth": 0.8}
        axes.vlines(made[lost], 0, 0.07, label="reading lost or rejected", **marks)
        axes.plot(due, first.truth[shown], color=INK, linewidth=1.4, label="measured")
        if first.spread is not None:
            band = (first.forecast[shown] + sign * first.spread[shown] for sign in (-1, 1))
            axes.fill_between(due, *band, color=colour(0), alpha=0.18, linewidth=0, label="90% interval")
        for at, each in enumerate(group):
            axes.plot(
                due, each.comparisons[0].forecast[shown], color=colour(at), linewidth=0.9, label=each.model
            )
        axes.set(title=f"{group[0].scenario}, {duration(ahead_s)} ahead", ylabel=label(first.channel))
    date_axis(panels[-1])
    legend(figure, panels)
    return figure


def skill(report: Report) -> Figure:
    by_scenario = report.by_scenario
    model = by_scenario[0][0].bundle.forecaster
    names = [
        output.channel.name.replace("_", " ") + f", {duration(output.horizon * model.front_end.cadence_s)}"
        for output in model.value_outputs
    ]
    height = 0.8 + len(names) * (0.12 + 0.09 * len(report.models))
    figure, panels = canvas(1, len(by_scenario), height, sharex=True, sharey=True)
    for axes, group in zip(panels, by_scenario, strict=True):
        thickness = 0.8 / len(group)
        for at, each in enumerate(group):
            shares = np.clip([np.nan if score.skill is None else score.skill for score in each.scores], -1, 1)
            positions = np.arange(len(names)) - 0.4 + (at + 0.5) * thickness
            axes.barh(positions, shares, thickness, color=colour(at), label=each.model)
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.set_title(group[0].scenario)
    panels[0].set_yticks(range(len(names)), names)
    panels[0].invert_yaxis()
    legend(figure, panels)
    return figure


def latency(report: Report) -> Figure:
    by_unit: dict[str, dict[str, np.ndarray]] = {}
    for name, group in report.firmwares.items():
        counts = np.concatenate([each.replay.step_counts for each in group])
        by_unit.setdefault(group[0].firmware.board.step_unit, {})[name] = counts
    figure, panels = canvas(len(by_unit), 1, 0.4 + 0.35 * max(map(len, by_unit.values())))
    for axes, (unit, firmwares) in zip(panels, by_unit.items(), strict=True):
        boxes = {
            "whis": (0, 100),
            "widths": 0.6,
            "orientation": "horizontal",
            "medianprops": {"color": COLOURS[1]},
        }
        axes.boxplot(list(firmwares.values()), tick_labels=list(firmwares), **boxes)
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.set(xlabel=f"{unit} per step", xlim=(0, None))
        axes.invert_yaxis()
    return figure


def memory(report: Report) -> Figure:
    worst = [max(group, key=lambda each: each.ram_bytes) for group in report.firmwares.values()]
    figure, panels = canvas(1, 2, 0.6 + 0.35 * len(worst), sharey=True)
    for axes, title, sizes in zip(panels, ("flash", "RAM"), (_flash_sizes, _ram_sizes), strict=True):
        own, image, limit = np.array([sizes(each) for each in worst]).T
        names = [each.name for each in worst]
        room = axes.barh(names, 1, 0.6, color="#eeeeee", label="free")
        axes.barh(names, image / limit, 0.6, color="#bbbbbb", label="replay app and core")
        axes.barh(names, own / limit, 0.6, color=COLOURS[0], label="forecaster")
        axes.bar_label(
            room, [f"{used:,} of {most:,} B" for used, most in zip(own, limit, strict=True)], padding=4
        )
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set(title=title, xlim=(0, 1.45), xticks=np.linspace(0, 1, 5))
    panels[0].invert_yaxis()
    legend(figure, panels)
    return figure


def _flash_sizes(each: Measurement) -> tuple[int, int, int]:
    return each.firmware.flash_bytes, each.firmware.image_flash_bytes, each.firmware.board.flash_bytes


def _ram_sizes(each: Measurement) -> tuple[int, int, int]:
    return (
        each.ram_bytes,
        each.firmware.image_ram_bytes + each.replay.stack_bytes,
        each.firmware.board.ram_bytes,
    )
