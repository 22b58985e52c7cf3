"""The tables that the terminal and the HTML page share."""

from collections.abc import Sequence

import numpy as np

from fieldcast.forecaster.bundle import Bundle, Split
from fieldcast.pages.table import Table, duration, figure, label, number, table_of
from fieldcast.pipeline.measurement import Measurement
from fieldcast.report.records import Report, step_counts


def ahead(bundle: Bundle, horizon: int) -> str:
    return duration(horizon * bundle.forecaster.front_end.cadence_s)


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
    rows = [
        [
            label(output.channel),
            ahead(bundles[0], output.horizon),
            figure(bundles[0].training.test_mae[at][1]),
            *(
                figure(bundle.training.test_mae[at][0]) + " (worse)" * loses(*bundle.training.test_mae[at])
                for bundle in bundles
            ),
        ]
        for at, output in enumerate(bundles[0].forecaster.value_outputs)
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
            errors = (figure(group[0].scores[at].persistence_mae) for at in columns)
            rows.append([group[0].scenario, "persistence", *errors])
            for each in group:
                rows.append(["", each.model, *(figure(each.scores[at].mae) for at in columns)])
                if retrained and each.retrained and each.scenario != each.bundle.training.trained_on:
                    errors = (figure(each.retrained[at].mae) for at in columns)
                    rows.append(["", f"{each.model}, trained on it", *errors])
        title = f"Mean absolute error, {ahead(report.measurements[0].bundle, horizon)} ahead"
        headers = ["scenario", "model", *(label(first.value_outputs[at].channel) for at in columns)]
        tables.append(Table(title, headers, rows, labels=2))
    return tables


def costs(report: Report) -> Table:
    rows = [_cost(name, group) for name, group in report.firmwares.items()]
    return table_of("Cost on the board", rows, labels=2)[0]


def _cost(name: str, group: list[Measurement]) -> dict[str, str]:
    counts, firmware = step_counts(group), group[0].firmware
    return {
        "firmware": name,
        "unit": firmware.board.step_unit,
        "step mean": number(counts.mean()),
        "step p99": number(np.quantile(counts, 0.99)),
        "step worst": number(counts.max()),
        "flash (B)": number(firmware.flash_bytes),
        "RAM (B)": number(max(each.ram_bytes for each in group)),
        "steps": number(len(counts)),
        "mismatches": number(sum(len(each.wrong_steps) for each in group)),
        "energy estimate (µJ)": figure(firmware.board.estimate_microjoules(counts.mean())),
    }
