"""The figures of a replay's report."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fieldcast.pages.plots import ALARM, COLOURS, FAINT, INK, canvas, colour, with_legend
from fieldcast.pages.table import duration, label
from fieldcast.pipeline.measurement import Measurement
from fieldcast.report.records import Report, step_counts
from fieldcast.report.tables import ahead

SHOWN_READINGS = 216


def front(report: Report) -> Figure | None:
    """The designs that the search weighed, by their estimated costs."""
    if not (search := report.search) or search.chosen.error is None:
        return None
    budget, points = search.budgets[0], (*search.front, search.chosen)
    errors = np.array([point.error for point in points])
    figure, panels = canvas(1, 2, 2.4, sharey=True)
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
        axes.set(xlabel=f"estimated {title} on {budget.board}", xlim=(0, None))
    panels[0].set_ylabel("error over persistence's")
    return with_legend(figure)


def forecasts(report: Report) -> Figure:
    """The first output that all the models give, over the last readings of the test block."""
    given = [_targets(each) for each in report.plainest]
    target = max(given[0], key=lambda one: sum(one in own for own in given))
    by_scenario = report.by_scenario
    figure, panels = canvas(len(by_scenario), 1, 1.7, sharex=True, sharey=True)
    for axes, group in zip(panels, by_scenario, strict=True):
        drawn = {
            each.model: each.comparisons[_targets(each).index(target)]
            for each in group
            if target in _targets(each)
        }
        if not drawn:
            continue
        first = next(iter(drawn.values()))
        ahead_s = first.horizon * group[0].bundle.forecaster.front_end.cadence_s
        shown = slice(-SHOWN_READINGS, None)
        made = first.times[shown].astype("datetime64[s]")
        due, lost = made + ahead_s, first.lost[shown]
        sent = np.where(lost, np.nan, first.persistence[shown])
        axes.plot(made, sent, ".", ms=3, color=FAINT, label="reading sent")
        marks = {"transform": axes.get_xaxis_transform(), "color": ALARM, "linewidth": 0.8}
        axes.vlines(made[lost], 0, 0.07, label="reading lost or rejected", **marks)
        axes.plot(due, first.truth[shown], color=INK, linewidth=1.4, label="measured")
        if first.spread is not None:
            band = (first.forecast[shown] + sign * first.spread[shown] for sign in (-1, 1))
            axes.fill_between(due, *band, color=colour(0), alpha=0.18, linewidth=0, label="90% interval")
        for at, (model, comparison) in enumerate(drawn.items()):
            axes.plot(due, comparison.forecast[shown], color=colour(at), linewidth=0.9, label=model)
        axes.set(title=f"{group[0].scenario}, {duration(ahead_s)} ahead", ylabel=label(first.channel))
    return with_legend(figure)


def _targets(each: Measurement) -> list[tuple[str, int]]:
    return [(comparison.channel.name, comparison.horizon) for comparison in each.comparisons]


def skill(report: Report) -> Figure:
    by_scenario = report.by_scenario
    bundle = by_scenario[0][0].bundle
    targets = list(dict.fromkeys(target for each in report.plainest for target in _targets(each)))
    names = [f"{name.replace('_', ' ')}, {ahead(bundle, horizon)}" for name, horizon in targets]
    height = 0.8 + len(names) * (0.12 + 0.09 * len(report.models))
    figure, panels = canvas(1, len(by_scenario), height, sharex=True, sharey=True)
    for axes, group in zip(panels, by_scenario, strict=True):
        thickness = 0.8 / len(group)
        for at, each in enumerate(group):
            shares = np.clip([np.nan if score.skill is None else score.skill for score in each.scores], -1, 1)
            rows = np.array([targets.index(target) for target in _targets(each)])
            positions = rows - 0.4 + (at + 0.5) * thickness
            axes.barh(positions, shares, thickness, color=colour(at), label=each.model)
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.set_title(group[0].scenario)
    panels[0].set_yticks(range(len(names)), names)
    panels[0].invert_yaxis()
    return with_legend(figure)


def latency(report: Report) -> Figure:
    by_unit: dict[str, dict[str, np.ndarray]] = {}
    for name, group in report.firmwares.items():
        by_unit.setdefault(group[0].firmware.board.step_unit, {})[name] = step_counts(group)
    figure, panels = canvas(len(by_unit), 1, 0.4 + 0.35 * max(map(len, by_unit.values())))
    for axes, (unit, firmwares) in zip(panels, by_unit.items(), strict=True):
        boxes = {
            "whis": (0, 100),
            "widths": 0.6,
            "orientation": "horizontal",
            "medianprops": {"color": COLOURS[1]},
        }
        axes.boxplot(list(firmwares.values()), tick_labels=list(firmwares), **boxes)
        axes.xaxis.set_major_formatter("{x:,.0f}")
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
    return with_legend(figure)


def _flash_sizes(each: Measurement) -> tuple[int, int, int]:
    return each.firmware.flash_bytes, each.firmware.image_flash_bytes, each.firmware.board.flash_bytes


def _ram_sizes(each: Measurement) -> tuple[int, int, int]:
    return (
        each.ram_bytes,
        each.firmware.image_ram_bytes + each.replay.stack_bytes,
        each.firmware.board.ram_bytes,
    )
