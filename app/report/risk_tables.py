"""The tables of what only some models have: a budget, spreads, chances and tiers. Each list may be empty."""

from fieldcast.forecaster.bundle import Search
from fieldcast.pages.table import Table, figure, label, number, table_of
from fieldcast.pipeline.measurement import Measurement
from fieldcast.report.records import Report, step_counts
from fieldcast.report.tables import ahead


def estimate(search: Search) -> str:
    budget, chosen = search.budgets[0], search.chosen
    return (
        f"auto: about {chosen.flash_bytes:,} B of flash, {chosen.ram_bytes:,} B of RAM and at "
        f"worst {chosen.step_count:,} {budget.unit} on {budget.board}."
        " That is an estimate: `fieldcast build` measures the real image."
    )


def budgets(report: Report) -> list[Table]:
    def share(used: int, limit: int | None) -> str:
        return f"{used:,}" + (f" of {limit:,}" if limit else "")

    rows = [
        {
            "firmware": name,
            "unit": group[0].budget.unit,
            "flash (B)": share(group[0].firmware.flash_bytes, group[0].budget.flash_bytes),
            "RAM (B)": share(max(each.ram_bytes for each in group), group[0].budget.ram_bytes),
            "worst step": share(int(step_counts(group).max()), group[0].budget.step_count),
        }
        for name, group in report.firmwares.items()
        if group[0].bundle.training.search
    ]
    return table_of("The most accurate forecaster that fits the budget", rows, 2)


def spreads(measurements: list[Measurement]) -> list[Table]:
    rows = [
        {"model": each.model, "scenario": each.scenario, "ahead": ahead(each.bundle, horizon)}
        | {
            label(comparison.channel): "-"
            if score.spread is None
            else f"±{score.spread:.2f}: {number(score.coverage, '.0%')}"
            for comparison, score in zip(each.comparisons, each.scores, strict=True)
            if comparison.horizon == horizon
        }
        for each in measurements
        if each.bundle.forecaster.with_risks
        for horizon in each.bundle.forecaster.horizons
    ]
    return table_of("90% intervals: their mean half-width, and the share of measurements inside", rows, 3)


def chances(measurements: list[Measurement]) -> list[Table]:
    """A table for each kind of event, model and scenario."""
    tables = []
    for each in measurements:
        for kind in dict.fromkeys(chance.kind for chance in each.chances):
            own = [chance for chance in reversed(each.chances) if chance.kind == kind]
            rows = [
                {
                    "within": ahead(each.bundle, chance.horizon),
                    "warned of": f"{chance.onsets_warned:,} of {chance.onsets:,}",
                    "mean lead": lead(chance.model.lead_s),
                    "false alarms": f"{chance.model.false_alarms:,}",
                    "Brier score": f"{chance.model.brier:.3f} ({chance.as_it_is_now.brier:.3f})",
                }
                for chance in own
            ]
            tables += table_of(f"Onsets of {kind}: {each.model}, {each.scenario}", rows)
    return tables


def lead(seconds: float | None) -> str:
    return "-" if not seconds else f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def switching(report: Report) -> list[Table]:
    switched = {f"{each.model}, {each.scenario}": each for each in scored(report) if each.switching}
    channels = [
        {
            "": "" if at else replay,
            "channel": name.replace("_", " "),
            "time robust": number(score.robust_share, ".0%"),
            "switches": str(score.switches),
            "wrong switches": str(score.wrong_switches),
            "faults missed": str(score.faults_missed),
            "delay (readings)": figure(score.detection_delay),
        }
        for replay, each in switched.items()
        for at, (name, score) in enumerate(each.switching.items())
    ]
    tiers = {"fast": "all fast", "robust": "any robust", "switching": "while switching"}
    costs = [
        {"": replay} | {tiers[tier]: number(mean) for tier, mean in each.switching_cost.items()}
        for replay, each in switched.items()
    ]
    return [
        *table_of("Switching between the fast and the robust tiers", channels, 2),
        *table_of("The mean cost of a step, by tier", costs),
    ]


def scored(report: Report) -> list[Measurement]:
    return [each for group in report.models.values() for each in group]
