"""The figures of a replay's report."""

from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fieldcast.forecaster.frontend.memory import HOUR_S
from fieldcast.pages.plots import COLOURS, FAINT, INK, canvas, colour, panel_grid, with_legend
from fieldcast.pages.table import label
from fieldcast.pipeline.measurement import Measurement
from fieldcast.report.answers import main_outputs, nearest
from fieldcast.report.records import Report, step_counts
from fieldcast.report.tables import ahead

FEWEST_SHOWN = 144  # readings
HORIZONS_SHOWN = 4


def front(report: Report) -> Figure | None:
    """The designs that the search weighed, by their estimated costs."""
    if not (search := report.search) or search.chosen.error is None:
        return None
    budget, points = search.budgets[0], (*search.front, search.chosen)
    errors = np.array([point.error for point in points])
    figure, panels = canvas(1, 2, 2.2, sharey=True)
    titles = {"flash_bytes": "flash (B)", "step_count": f"worst step ({budget.unit})"}
    for axes, (metric, title) in zip(panels, titles.items(), strict=True):
        costs = np.array([getattr(point, metric) for point in points])
        order = np.argsort(costs)
        least = np.minimum.accumulate(errors[order])
        axes.step(costs[order], least, where="post", color=COLOURS[0], label="best at that cost")
        axes.plot(costs, errors, ".", color=FAINT, label="design")
        axes.plot(costs[-1], errors[-1], "*", color=COLOURS[1], markersize=13, label="chosen")
        if (limit := getattr(budget, metric)) and limit < 1.2 * costs.max():
            axes.axvline(limit, color=INK, linestyle="--", linewidth=0.8, label="budget")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.locator_params(axis="x", nbins=4)
        axes.set(xlabel=f"estimated {title} on {budget.board}", xlim=(0, None))
    panels[0].set_ylabel("error over persistence's")
    return with_legend(figure)


def days(report: Report) -> Figure:
    """The first model's main forecast at the end of the test block: far, near, and near under faults."""
    plain = report.plainest[0]
    outputs = main_outputs(plain)
    near = nearest(outputs, 3 * HOUR_S, plain)
    faulty = [each for each in report.models[plain.model] if each is not plain][-1:]
    drawn = list(dict.fromkeys([(plain, outputs[-1]), (plain, near), *((each, near) for each in faulty)]))
    shown = slice(-max(FEWEST_SHOWN, HORIZONS_SHOWN * outputs[-1].horizon) - outputs[-1].horizon, None)
    figure, panels = canvas(len(drawn), 1, 1.6, sharex=True, sharey=True)
    cadence_s = plain.bundle.forecaster.front_end.cadence_s
    for axes, (each, output) in zip(panels, drawn, strict=True):
        compared = each.comparisons[each.bundle.forecaster.value_outputs.index(output)]
        made = compared.times[shown].astype("datetime64[s]")
        due, forecast = made + output.seconds(cadence_s), compared.forecast[shown]
        if each.scenario != "clean":
            sent = np.where(compared.lost, np.nan, compared.persistence)[shown]
            axes.plot(made, sent, ".", ms=2, color=FAINT, label="reading sent")
        axes.plot(due, compared.truth[shown], color=INK, linewidth=1.2, label="measured")
        axes.plot(due, forecast, color=colour(0), linewidth=1, label="forecast")
        if compared.spread is not None:
            band = (forecast + sign * compared.spread[shown] for sign in (-1, 1))
            axes.fill_between(due, *band, color=colour(0), alpha=0.2, linewidth=0, label="90% interval")
        title = f"{label(output.channel)}, {ahead(each.bundle, output.horizon)} ahead"
        axes.set_title(title if each.scenario == "clean" else f"{title}, {each.scenario}", wrap=True)
    panels[-1].set_xlim(min(made[0] + outputs[-1].seconds(cadence_s), made[len(made) // 2]), made[-1])
    panels[-1].xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
    panels[-1].xaxis.set_major_formatter(ConciseDateFormatter(locator))
    return with_legend(figure)


def horizons(report: Report) -> Figure:
    """For each channel, the error against the horizon."""
    curves: dict[str, dict[str, dict[int, float | None]]] = {}
    for each in report.plainest:
        for output in sorted(each.bundle.forecaster.value_outputs, key=lambda output: -output.horizon):
            mae, persistence = each.errors[output]
            figures = {
                "persistence": persistence,
                "best simple rule": each.rules[output].mae,
                each.model: mae,
            }
            for name, error in figures.items():
                curves.setdefault(label(output.channel), {}).setdefault(name, {})[output.horizon] = error
    # Channels that are forecast at one horizon make no curve, unless there is nothing else to draw.
    curves = {name: own for name, own in curves.items() if len(own["persistence"]) > 1} or curves
    styles: dict[str, dict[str, Any]] = {
        model: {"color": colour(at)} for at, model in enumerate(report.models)
    }
    styles["persistence"] = {"color": FAINT, "linestyle": ":"}
    styles["best simple rule"] = {"color": INK, "linestyle": "--", "linewidth": 1}
    figure, panels = panel_grid(len(curves), 3, 1.8)
    for axes, (title, own) in zip(panels, curves.items(), strict=True):
        steps = sorted(own["persistence"])
        for name, errors in own.items():
            places = [steps.index(horizon) for horizon in errors]
            axes.plot(places, np.array([*errors.values()], float), marker=".", label=name, **styles[name])
        ticks = range(0, len(steps), 1 + len(steps) // 8)
        axes.set_xticks(ticks, [ahead(report.plainest[0].bundle, steps[at]) for at in ticks])
        axes.set(title=title, ylim=(0, 1.05 * axes.get_ylim()[1]))
    return with_legend(figure)


def latency(report: Report) -> Figure:
    by_unit: dict[str, dict[str, np.ndarray]] = {}
    for name, group in report.firmwares.items():
        by_unit.setdefault(group[0].firmware.board.step_unit, {})[name] = step_counts(group)
    figure, panels = canvas(len(by_unit), 1, 0.4 + 0.4 * max(map(len, by_unit.values())), small=True)
    for axes, (unit, firmwares) in zip(panels, by_unit.items(), strict=True):
        boxes = {
            "whis": (0, 100),
            "widths": 0.6,
            "orientation": "horizontal",
            "medianprops": {"color": COLOURS[1]},
            **{part: {"color": INK} for part in ("boxprops", "whiskerprops", "capprops")},
        }
        axes.boxplot(list(firmwares.values()), tick_labels=list(map(_stacked, firmwares)), **boxes)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.locator_params(axis="x", nbins=3)
        axes.set(xlabel=f"{unit} per step", xlim=(0, None))
        axes.invert_yaxis()
    return figure


def memory(report: Report) -> Figure:
    worst = [max(group, key=lambda each: each.ram_bytes) for group in report.firmwares.values()]
    figure, panels = canvas(1, 2, 0.35 + 0.35 * len(worst), small=True, sharex=True, sharey=True)
    for axes, title, sizes in zip(panels, ("flash", "RAM"), (_flash_sizes, _ram_sizes), strict=True):
        own, image, limit = np.array([sizes(each) for each in worst]).T
        names = [_stacked(each.name) for each in worst]
        axes.barh(names, 1, 0.6, color=FAINT, alpha=0.2)
        axes.barh(names, image / limit, 0.6, color=FAINT, label="replay app and core")
        axes.barh(names, own / limit, 0.6, color=COLOURS[0], label="forecaster")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set(title=title, xlim=(0, 1), xticks=np.linspace(0, 1, 5))
    panels[0].invert_yaxis()
    return with_legend(figure)


def _stacked(name: str) -> str:
    return fill(name, 16)


def _flash_sizes(each: Measurement) -> tuple[int, int, int]:
    return each.firmware.flash_bytes, each.firmware.image_flash_bytes, each.firmware.board.flash_bytes


def _ram_sizes(each: Measurement) -> tuple[int, int, int]:
    return (
        each.ram_bytes,
        each.firmware.image_ram_bytes + each.replay.stack_bytes,
        each.firmware.board.ram_bytes,
    )
