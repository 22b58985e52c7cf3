"""The tables that the terminal and the HTML page share."""

from collections.abc import Sequence

import numpy as np

from fieldcast.forecaster.bundle import Bundle, Split
from fieldcast.hil.energy import estimate_microjoules
from fieldcast.pages.table import Table, duration, figure, label
from fieldcast.pipeline.measurement import Measurement
from fieldcast.report.records import Report


def loses(mae: float | None, persistence_mae: float | None, margin: float = 0.02) -> bool:
    """By more than the margin, and by enough to show in a table."""
    return figure(mae) != figure(persistence_mae) and (mae or 0) > (1 + margin) * (persistence_mae or 0)


def notes_of(bundles: Sequence[Bundle]) -> list[str]:
    """Each note once, under the names of the models that it concerns unless it concerns them all."""
    owners: dict[str, list[str]] = {}
    for bundle in bundles:
        refit = [
            "After scoring, the shipped model was trained again on all the data."
        ] * bundle.training.refit
        for note in (*bundle.training.notes, *refit):
            owners.setdefault(note, []).append(bundle.training.model)
    return [
        note if len(names) == len(bundles) else f"{', '.join(names)}: {note}"
        for note, names in owners.items()
    ]


def splits(parts: Sequence[Split]) -> Table:
    def span(bounds: tuple[float, float] | None) -> str:
        return f"{bounds[0]:g} to {bounds[1]:g}" if bounds else "-"

    rows = [
        ["months", *(" to ".join(dict.fromkeys((part.months[0], part.months[-1]))) for part in parts)],
        ["readings", *(f"{part.rows:,}" for part in parts)],
        *([name.replace("_", " "), *(span(part.ranges[name]) for part in parts)] for name in parts[0].ranges),
    ]
    return Table(
        "The split in time, and the range of each channel", ["", *(part.name for part in parts)], rows
    )


def held_out(bundles: Sequence[Bundle]) -> Table:
    model = bundles[0].forecaster
    rows = [
        [
            label(output.channel),
            duration(output.horizon * model.front_end.cadence_s),
            figure(bundles[0].training.test_mae[at][1]),
            *(
                figure(bundle.training.test_mae[at][0]) + " (worse)" * loses(*bundle.training.test_mae[at])
                for bundle in bundles
            ),
        ]
        for at, output in enumerate(model.value_outputs)
    ]
    headers = ["channel", "ahead", "persistence", *(bundle.training.model for bundle in bundles)]
    return Table("Mean absolute error on the clean test block", headers, rows)


def accuracy(report: Report, *, retrained: bool = False) -> list[Table]:
    """A table for each horizon, with persistence above the models in each scenario."""
    first = report.measurements[0].bundle.forecaster
    tables = []
    for horizon in first.horizons:
        columns = [at for at, output in enumerate(first.value_outputs) if output.horizon == horizon]
        rows = []
        for group in report.by_scenario:
            rows.append(
                [
                    group[0].scenario,
                    "persistence",
                    *(figure(group[0].scores[at].persistence_mae) for at in columns),
                ]
            )
            for each in group:
                rows.append(["", each.model, *(figure(each.scores[at].mae) for at in columns)])
                if retrained and each.retrained and each.scenario != each.bundle.training.trained_on:
                    errors = (figure(each.retrained[at].mae) for at in columns)
                    rows.append(["", f"{each.model}, trained on it", *errors])
        title = f"Mean absolute error, {duration(horizon * first.front_end.cadence_s)} ahead"
        headers = ["scenario", "model", *(label(first.value_outputs[at].channel) for at in columns)]
        tables.append(Table(title, headers, rows, labels=2))
    return tables


def costs(report: Report) -> Table:
    headers = [
        "firmware",
        "unit",
        "step mean",
        "step p99",
        "step worst",
        "flash (B)",
        "RAM (B)",
        "steps",
        "mismatches",
        "energy estimate (µJ)",
    ]
    return Table(
        "Cost on the board",
        headers,
        [_cost(name, group) for name, group in report.firmwares.items()],
        labels=2,
    )


def _cost(name: str, group: list[Measurement]) -> list[str]:
    counts = np.concatenate([each.replay.step_counts for each in group])
    figures = (
        counts.mean(),
        np.quantile(counts, 0.99),
        counts.max(),
        group[0].firmware.flash_bytes,
        max(each.ram_bytes for each in group),
        len(counts),
        sum(len(each.wrong_steps) for each in group),
    )
    board = group[0].firmware.board
    energy = figure(estimate_microjoules(board, counts.mean()))
    return [name, board.step_unit, *(f"{value:,.0f}" for value in figures), energy]
