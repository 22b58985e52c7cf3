"""The study's tables, for the terminal, the page and LaTeX."""

from textwrap import shorten

import pandas as pd

from fieldcast.pages.table import Card, Table, figure, number, table_of
from fieldcast.research.study.report.tidy import CLEAN, HOST_COSTS
from fieldcast.research.study.report.views import ON_SCENARIO, HorizonView
from fieldcast.research.study.results import BoardCost, CellResult

NAMES_SHOWN = 4
TERMINAL_ERRORS, TERMINAL_ERROR_WIDTH = 8, 90


def _percent(share: float) -> str:
    return number(share, "+,.1%")


def _interval(row: pd.Series) -> str:
    return "-" if pd.isna(row.skill_low) else f"{_percent(row.skill_low)} to {_percent(row.skill_high)}"


def _some(names: pd.Series) -> str:
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - NAMES_SHOWN
    return ", ".join(distinct[:NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "") or "-"


def verdict(view: HorizonView) -> str:
    standings, where = view.standings, f"On {view.baseline_name}, {view.ahead},"
    ranked, tied = standings.dropna(subset="rank"), standings.index[standings.tied_with_best]
    if ranked.empty:
        return f"{where} no model can be ranked: each lacks cells, or {view.reference} makes no error."
    best = ranked.iloc[0]
    skill = f"skill against {view.reference} is {_percent(best.skill)}"
    if pd.isna(best.skill_low):
        return f"{where} the test rows are too few to tell models apart. The best {skill} ({best.name})."
    skill += f" (95% interval {_interval(best)})"
    if len(tied) > 1:
        return f"{where} {len(tied)} models tie: {_some(tied)}. The best {skill}."
    standing = "has the lowest error" if len(ranked) > 1 else "is the only model ranked"
    return f"{where} {best.name} {standing}. Its {skill}."


def fault_winners(view: HorizonView) -> list[Card]:
    cards = []
    for training, ranked in view.under_faults.items():
        best, tied = ranked.iloc[0], ranked.index[1:][ranked.tied_with_best.iloc[1:]]
        detail, state = "It is the only model that finished every scenario.", ""
        if len(ranked) > 1:
            second = ranked.iloc[1]
            detail = f"It errs {1 - (1 - best.skill) / (1 - second.skill):.1%} less than {second.name}. "
            if pd.isna(best.skill_low):
                detail, state = detail + "The test rows are too few to tell if that is significant.", "warn"
            elif len(tied):
                detail, state = detail + f"That lead is not significant: it ties with {_some(tied)}.", "warn"
            else:
                detail, state = detail + "Its lead over every other model is significant at 5%.", "good"
        cards.append(Card(f"Best under faults, {training}, {view.ahead}", str(best.name), detail, state))
    return cards


def over_faults(view: HorizonView) -> list[Table]:
    return [
        Table(
            f"Ranking over all faults, {training}, {view.ahead}",
            ["rank", "model", "skill", "95% interval"],
            [
                [str(row["rank"]), model, _percent(row.skill), _interval(row)]
                for model, row in ranked.iterrows()
            ],
            labels=2,
        )
        for training, ranked in view.under_faults.items()
    ]


def standings(view: HorizonView, costs: pd.DataFrame) -> Table:
    host = view.at_baseline(costs[costs.horizon == view.horizon])
    medians = host.groupby("model")[HOST_COSTS].median().astype(float)
    tie = bool(view.standings.tied_with_best.sum() > 1)
    rows = [
        {
            "rank": "-"
            if pd.isna(row["rank"])
            else f"{row['rank']}{' (tie)' * (tie and row.tied_with_best)}",
            "model": model,
            "skill": _percent(row.skill),
            "95% interval": _interval(row),
            "training (s)": figure(medians.train_s[model]),
            "forecast (µs)": number(medians.predict_us[model]),
            "memory (MB)": figure(medians.peak_memory_bytes[model] / 1e6),
        }
        for model, row in view.standings.iterrows()
    ]
    return table_of(f"Ranking on {view.baseline_name}, {view.ahead}", rows, labels=2)[0]


def by_target(view: HorizonView, metric: str, name: str) -> Table:
    scores = view.at_baseline(view.scores)
    values = view.by_target(scores, metric).loc[view.standings.index]
    rows = [[model, *map(figure, row)] for model, row in values.iterrows()]
    if metric == "mae" and view.reference not in values.index:
        rows.append([view.reference, *map(figure, view.by_target(scores, "persistence_mae").mean())])
    return Table(f"{name} on {view.baseline_name}, {view.ahead}", ["model", *view.labels.values()], rows)


def leaders(view: HorizonView) -> list[Table]:
    """A table for each way of training; none if the study has only clean data."""
    headers = ["scenario", "lowest error", "tied with it", "leading", "leader's skill", "loss from clean"]
    tables = []
    for training, ranking in view.trainings(view.overall).items():
        if (ranking.scenario == CLEAN).all():
            continue
        rows = []
        for scenario, group in ranking.groupby("scenario", sort=False):
            if scenario == CLEAN and training == ON_SCENARIO:
                continue
            tied, leading = group.model[group.tied_with_best], group[group.leading]
            figures = (_percent(leading.skill.max()), _percent(leading.loss_from_clean.min()))
            rows.append([scenario, _some(tied[:1]), _some(tied[1:]), _some(leading.model), *figures])
        tables.append(Table(f"Leading models, {training}, {view.ahead}", headers, rows, labels=4))
    return tables


def boards(costs: list[BoardCost]) -> list[Table]:
    """For each station and horizon: every model alone, and what a node needs for a whole forecaster."""
    rows: dict[str, list[list[str]]] = {}
    for cost in costs:
        sizes: dict[str, tuple[int | None, int | None, float | None]] = {}
        if cost.node_flash_bytes is not None:
            sizes["What a node needs"] = cost.node_flash_bytes, cost.node_ram_bytes, cost.node_step_mean
        if cost.fits or not sizes:
            alone = "The model alone, without cleaning and features"
            sizes[alone] = cost.flash_bytes, cost.ram_bytes, cost.step_mean
        for title, (flash, ram, step) in sizes.items():
            rows.setdefault(f"{title}, at horizon {cost.horizon}: {cost.station}", []).append(
                [
                    *(cost.board, cost.model, cost.backend),
                    "yes" if cost.fits else "not built" if flash is None else "no",
                    *map(number, (flash, ram)),
                    "-" if step is None else f"{step:,.0f} {cost.step_unit}",
                    number(cost.mismatches),
                ]
            )
    headers = ["board", "model", "backend", "fits", "flash (B)", "RAM (B)", "step mean", "mismatches"]
    return [Table(title, headers, own, labels=4) for title, own in rows.items()]


def board_notes(costs: list[BoardCost]) -> list[str]:
    told = ((cost, cost.error or cost.note) for cost in costs)
    return list(dict.fromkeys(f"{cost.model} on {cost.board}: {note}" for cost, note in told if note))


def failures(table: pd.DataFrame, *, brief: bool) -> list[Table]:
    """The failed cells, gathered by model and error."""
    failed = table.dropna(subset="error")
    groups = list(failed.groupby(["model", "error"]))
    rows = []
    for (model, error), group in groups[: TERMINAL_ERRORS if brief else None]:
        where = {} if brief else {"stations": _some(group.station), "scenarios": _some(group.scenario)}
        told = shorten(error, TERMINAL_ERROR_WIDTH, placeholder="...") if brief else error
        rows.append({"model": model, **where, "error": told, "cells": number(len(group))})
    if len(rows) < len(groups):
        rows.append({"model": "...", "error": "The report lists the rest.", "cells": ""})
    return table_of(f"Failed cells: {len(failed):,}", rows, labels=2 if brief else 4)


def model_notes(cells: list[CellResult]) -> list[Table]:
    notes = pd.Series([(result.cell.model, note) for result in cells for note in result.notes])
    rows = [[model, note, f"{count:,}"] for (model, note), count in sorted(notes.value_counts().items())]
    return [Table("Notes from training", ["model", "note", "cells"], rows, labels=2)] if rows else []


def for_paper(view: HorizonView) -> Table:
    """The error on each target beside the overall skill."""
    errors = by_target(view, "mae", "Mean absolute error")
    overall = {
        model: [_percent(row.skill) + "*" * row.tied_with_best, _interval(row)]
        for model, row in view.standings.iterrows()
    }
    return Table(
        f"{errors.title}, and the skill against {view.reference}. "
        "A star marks the best and those tied with it.",
        [*errors.headers, "skill", "95% interval"],
        [[*row, *overall.get(row[0], ["-", "-"])] for row in errors.rows],
    )
