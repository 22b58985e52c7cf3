"""The tables that the terminal and the HTML page share."""

from collections.abc import Sequence

import numpy as np

from fieldcast.forecaster.bundle import Bundle, Split
from fieldcast.forecaster.outputs import FROST, HIGH, HOUR, LOW, RAIN, Output
from fieldcast.hil.boards import Board
from fieldcast.pages.table import Table, duration, figure, number, table_of, with_unit
from fieldcast.pipeline.measurement import Errors, Measurement, subject_of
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


def splits_of(bundles: Sequence[Bundle]) -> tuple[Split, ...]:
    """The starter has none."""
    return next(filter(None, (bundle.training.splits for bundle in bundles)), ())


def heading(output: Output) -> str:
    return with_unit(subject_of(output), output.channel.unit)


def splits(parts: Sequence[Split]) -> Table:
    def span(bounds: tuple[float, float] | None) -> str:
        return f"{bounds[0]:g} to {bounds[1]:g}" if bounds else "-"

    rows = [
        ["months", *(" to ".join(dict.fromkeys((part.months[0], part.months[-1]))) for part in parts)],
        ["readings", *(f"{part.rows:,}" for part in parts)],
        *(
            [name.replace("_", " "), *(span(part.ranges.get(name)) for part in parts)]
            for name in parts[0].ranges
        ),
    ]
    return Table(
        "The split in time, and the range of each channel", ["", *(part.name for part in parts)], rows
    )


def held_out(bundles: Sequence[Bundle]) -> list[Table]:
    scored = [
        (each, _pairs(dict(zip(each.forecaster.value_outputs, each.training.test_mae, strict=True))))
        for each in bundles
        if each.training.test_mae
    ]
    return _by_horizon(
        "Mean absolute error on the test block (clean), with persistence's in brackets", scored
    )


def beside_rule(each: Measurement) -> Errors:
    return {output: (mae, each.rules[output].mae) for output, (mae, _) in each.errors.items()}


def summary(report: Report) -> list[Table]:
    return [*errors(report), *under_faults(report)]


def errors(report: Report) -> list[Table]:
    scenarios = ", ".join(dict.fromkeys(each.scenario for each in report.plainest))
    title = f"Mean absolute error on the test block ({scenarios}), with the best simple rule's in brackets"
    return _by_horizon(title, [(each.bundle, _pairs(beside_rule(each))) for each in report.plainest])


def rules(report: Report) -> list[Table]:
    named = [(each.bundle, {key: rule.name for key, rule in each.rules.items()}) for each in report.plainest]
    return _by_horizon("The rule that erred least on the validation block", named)


def under_faults(report: Report) -> list[Table]:
    rows = [
        {"scenario": group[0].scenario} | {each.model: number(_share_of_rule(each), ".0%") for each in group}
        for group in report.by_scenario
    ]
    title = "The error as a share of the best simple rule's, over all forecasts"
    return table_of(title, rows if len(rows) > 1 else [])


def _share_of_rule(each: Measurement) -> float | None:
    shares = [(mae or 0) / rule for mae, rule in beside_rule(each).values() if rule]
    return float(np.mean(shares)) if shares else None


def _pairs(scored: Errors) -> dict[Output, str]:
    return {output: "{} ({})".format(*map(figure, pair)) for output, pair in scored.items()}


def _by_horizon(title: str, scored: Sequence[tuple[Bundle, dict[Output, str]]]) -> list[Table]:
    """The farthest horizon comes first, and so do the channels that reach it."""
    horizons = sorted({output.horizon for _, cells in scored for output in cells}, reverse=True)
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for bundle, cells in scored:
        model, channels = bundle.training.model, list(bundle.forecaster.front_end.channels)
        blank = {ahead(bundle, horizon): "" for horizon in horizons}
        for output in sorted(cells, key=lambda each: (-each.horizon, channels.index(each.channel.name))):
            row = rows.setdefault(
                (model, heading(output)), {"model": model, "forecast": heading(output)} | blank
            )
            row[ahead(bundle, output.horizon)] = cells[output]
    return table_of(title, list(rows.values()), labels=2)


def offered(bundle: Bundle) -> str:
    """For a model that no log has scored."""
    model = bundle.forecaster
    kinds = {output.kind for output in model.outputs}
    extras = {LOW: "the low", HIGH: "the high", FROST: "the chance of frost", RAIN: "the chance of rain"}
    extras[HOUR] = "the temperature for each of the next 24 hours"
    return (
        f"{bundle.training.model} reads {', '.join(each.name for each in model.front_end.inputs)} every "
        f"{ahead(bundle, 1)}, and looks {', '.join(ahead(bundle, each) for each in model.horizons)} ahead.\n"
        f"It also gives {', '.join(text for kind, text in extras.items() if kind in kinds)}.\n"
        "It is warming up for the first day after power-on. Once you have a log, `fieldcast hil` scores it."
    )


def accuracy(report: Report) -> list[Table]:
    """A table for each horizon, with persistence and the best rule above the models in each scenario."""
    outputs = [output for each in report.plainest for output in each.errors]
    tables = []
    for horizon in sorted({output.horizon for output in outputs}, reverse=True):
        columns = list(dict.fromkeys(heading(output) for output in outputs if output.horizon == horizon))
        rows = []
        for group in report.by_scenario:
            figures: dict[str, dict[str, float | None]] = {"persistence": {}, "best simple rule": {}}
            for each in group:
                own = {heading(key): pair for key, pair in each.errors.items() if key.horizon == horizon}
                figures["persistence"] |= {name: pair[1] for name, pair in own.items()}
                figures["best simple rule"] |= {
                    heading(key): rule.mae for key, rule in each.rules.items() if key.horizon == horizon
                }
                figures[each.model] = {name: pair[0] for name, pair in own.items()}
                if each.retrained and each.scenario != each.bundle.training.trained_on:
                    pairs = zip(each.bundle.forecaster.value_outputs, each.retrained, strict=True)
                    figures[f"{each.model}, trained on it"] = {
                        heading(output): score.mae for output, score in pairs if output.horizon == horizon
                    }
            rows += [
                ["" if at else group[0].scenario, name, *(figure(maes.get(each)) for each in columns)]
                for at, (name, maes) in enumerate(figures.items())
                if maes
            ]
        title = f"Mean absolute error, {ahead(report.measurements[0].bundle, horizon)} ahead"
        tables.append(Table(title, ["scenario", "model", *columns], rows, labels=2))
    return tables


def milliseconds(count: float, board: Board) -> str:
    """An instruction is taken as one cycle."""
    time = 1000 * count / board.clock_hz
    return f"{time:,.0f}" if time >= 100 else f"{time:.3g}" if time >= 1 else f"{time:.2g}"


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
        "worst (ms)": milliseconds(counts.max(), firmware.board),
        "flash (B)": number(firmware.flash_bytes),
        "RAM (B)": number(max(each.ram_bytes for each in group)),
        "steps": number(len(counts)),
        "mismatches": number(sum(len(each.wrong_steps) for each in group)),
        "energy estimate (µJ)": figure(firmware.board.estimate_microjoules(counts.mean())),
    }
