"""The tables of what only some models have: a budget, spreads, chances and tiers. Each list may be empty."""

from fieldcast.forecaster.bundle import Search
from fieldcast.pages.table import Table, duration, figure, label
from fieldcast.pipeline.measurement import Measurement
from fieldcast.report.records import Report


def estimate(search: Search) -> str:
    budget, chosen = search.budgets[0], search.chosen
    return (
        f"auto: about {chosen.flash_bytes:,} B of flash, {chosen.ram_bytes:,} B of RAM and at "
        f"worst {chosen.step_count:,} {budget.unit} on {budget.board}."
        " That is an estimate: `fieldcast build` measures the real image."
    )


def budgets(report: Report) -> list[Table]:
    rows = []
    for name, group in report.firmwares.items():
        if group[0].bundle.training.search:
            budget = group[0].budget
            worst = max(int(each.replay.step_counts.max()) for each in group)
            pairs = (
                (group[0].firmware.flash_bytes, budget.flash_bytes),
                (max(each.ram_bytes for each in group), budget.ram_bytes),
                (worst, budget.step_count),
            )
            rows.append(
                [
                    name,
                    budget.unit,
                    *(f"{used:,}" + (f" of {limit:,}" if limit else "") for used, limit in pairs),
                ]
            )
    headers = ["firmware", "unit", "flash (B)", "RAM (B)", "worst step"]
    return _table("The most accurate forecaster that fits the budget", headers, rows, 2)


def spreads(report: Report) -> list[Table]:
    rows, headers = [], []
    for each in _with_risks(report):
        for horizon in each.bundle.forecaster.horizons:
            pairs = [
                pair for pair in zip(each.comparisons, each.scores, strict=True) if pair[0].horizon == horizon
            ]
            headers = ["scenario", "ahead", *(label(comparison.channel) for comparison, _ in pairs)]
            cells = (
                f"±{score.spread:.2f}: {_share(score.coverage)}" if score.spread is not None else "-"
                for _, score in pairs
            )
            rows.append([each.scenario, _ahead(each, horizon), *cells])
    return _table(
        "90% intervals: their mean half-width, and the share of measurements inside", headers, rows, 2
    )


def chances(report: Report) -> list[Table]:
    rows = []
    for each in _with_risks(report):
        for chance in each.chances:
            lead = [
                each.scenario,
                f"{chance.kind} within {_ahead(each, chance.horizon)}, {chance.events:,} times",
            ]
            for name, score in ((each.model, chance.model), ("as it is now", chance.as_it_is_now)):
                minutes = "-" if score.lead_s is None else f"{score.lead_s / 60:.0f}"
                rows.append(
                    [
                        *lead,
                        name,
                        _share(score.hit_rate),
                        _share(score.false_alarm_ratio),
                        minutes,
                        f"{score.brier:.4f}",
                    ]
                )
                lead = ["", ""]
    headers = ["scenario", "event", "forecast", "hits", "false alarms", "lead (min)", "Brier score"]
    return _table("Frost and rain; a chance of 50% or more is a warning", headers, rows, 3)


def switching(report: Report) -> list[Table]:
    channels, costs = [], []
    for each in (each for group in report.models.values() for each in group if each.switching):
        lead = f"{each.model}, {each.scenario}"
        costs.append(
            [lead, *("-" if mean is None else f"{mean:,.0f}" for mean in each.switching_cost.values())]
        )
        for name, score in each.switching.items():
            counts = (score.switches, score.wrong_switches, score.faults_missed)
            channels.append(
                [
                    lead,
                    name.replace("_", " "),
                    _share(score.robust_share),
                    *map(str, counts),
                    figure(score.detection_delay),
                ]
            )
            lead = ""
    headers = [
        "",
        "channel",
        "time robust",
        "switches",
        "wrong switches",
        "faults missed",
        "delay (readings)",
    ]
    return [
        *_table("Switching between the fast and the robust tiers", headers, channels, 2),
        *_table(
            "The mean cost of a step, by tier", ["", "all fast", "any robust", "while switching"], costs, 1
        ),
    ]


def _with_risks(report: Report) -> list[Measurement]:
    return [each for group in report.models.values() for each in group if each.bundle.forecaster.with_risks]


def _ahead(each: Measurement, horizon: int) -> str:
    return duration(horizon * each.bundle.forecaster.front_end.cadence_s)


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.0%}"


def _table(title: str, headers: list[str], rows: list[list[str]], labels: int) -> list[Table]:
    return [Table(title, headers, rows, labels)] if rows else []
