"""What a run's page says first: whether the firmware fits, how fast it is, and how far off."""

from fieldcast.forecaster.frontend.memory import HOUR_S
from fieldcast.forecaster.outputs import VALUE, Output
from fieldcast.pages.table import Card, number
from fieldcast.pipeline.measurement import Measurement
from fieldcast.report.records import Report, step_counts
from fieldcast.report.risk_tables import lead
from fieldcast.report.tables import ahead, beside_rule, heading, loses, milliseconds

_NIGHT_S = 12 * HOUR_S


def main_outputs(each: Measurement) -> list[Output]:
    """The forecasts of temperature, or else of the first channel, nearest first."""
    outputs = each.bundle.forecaster.value_outputs
    channel = min(outputs, key=lambda output: output.channel.name != "temperature").channel
    return [output for output in outputs if output.channel == channel]


def nearest(outputs: list[Output], seconds: int, each: Measurement) -> Output:
    cadence_s = each.bundle.forecaster.front_end.cadence_s
    return min(outputs, key=lambda output: abs(output.seconds(cadence_s) - seconds))


def cards(report: Report) -> list[Card]:
    """For the first firmware."""
    plain = report.plainest[0]
    group, outputs = report.firmwares[plain.name], main_outputs(plain)
    shown = dict.fromkeys([nearest(outputs, 3 * HOUR_S, plain), outputs[-1]])
    return [_fit(group), _step(group), *(_error(plain, output) for output in shown), *_warnings(plain)]


def behind_rules(report: Report) -> list[str]:
    """The forecasts that beat persistence and lose to another rule. The report's shortfalls have the rest."""
    return [
        f"{each.model} is worse than the rule “{each.rules[output].name}” for {heading(output)} "
        f"{ahead(each.bundle, output.horizon)} ahead: an MAE of {mae:.3g} against {rule:.3g}."
        for each in report.plainest
        for output, (mae, rule) in beside_rule(each).items()
        if loses(mae, rule) and not (output.kind == VALUE and loses(*each.errors[output]))
    ]


def _fit(group: list[Measurement]) -> Card:
    firmware, budget = group[0].firmware, group[0].budget
    board, flash, ram = firmware.board, firmware.flash_bytes, max(each.ram_bytes for each in group)
    question = "Does it fit?"
    if over := budget.overruns(flash, ram, 0):
        return Card(question, "No", f"It takes {' and '.join(over)}.", "bad")
    free_flash, free_ram = board.flash_bytes - flash, board.ram_bytes - ram
    left = (
        f"It leaves {free_flash:,} B of flash ({100 * free_flash // board.flash_bytes}%) "
        f"and {free_ram:,} B of RAM ({100 * free_ram // board.ram_bytes}%)."
    )
    return Card(question, "Yes", left, "good")


def _step(group: list[Measurement]) -> Card:
    board, counts = group[0].firmware.board, step_counts(group)
    detail = f"The mean is {milliseconds(counts.mean(), board)} ms, at {board.clock_hz / 1e6:g} MHz."
    if board.step_unit != "cycles":
        detail += " An estimate, at one cycle an instruction."
    if over := group[0].budget.overruns(0, 0, int(counts.max())):
        detail = f"That is {over[0]}."
    return Card("The slowest step", f"{milliseconds(counts.max(), board)} ms", detail, "bad" * bool(over))


def _error(each: Measurement, output: Output) -> Card:
    (mae, rule), unit = beside_rule(each)[output], output.channel.unit
    form = ".2f" if (mae or 0) >= 0.1 else ".2g"
    return Card(
        f"{output.channel.name.replace('_', ' ').capitalize()} in {ahead(each.bundle, output.horizon)}",
        "not scored" if mae is None else f"{mae:{form}} {unit} off",
        "The test block has no measurement that far ahead."
        if mae is None
        else f"On average. The best simple rule is {number(rule, form)} {unit} off.",
        "warn" * loses(mae, rule),
    )


def _warnings(each: Measurement) -> list[Card]:
    """At the horizon nearest to a night's length."""
    cadence_s = each.bundle.forecaster.front_end.cadence_s
    by_distance = sorted(each.chances, key=lambda chance: -abs(chance.horizon * cadence_s - _NIGHT_S))
    found = []
    for kind, chance in sorted({chance.kind: chance for chance in by_distance}.items()):
        within = ahead(each.bundle, chance.horizon)
        early = f"On average {lead(chance.model.lead_s)} early. " * bool(chance.onsets_warned)
        found.append(
            Card(
                f"{kind.capitalize()}s warned of",
                f"{chance.onsets_warned:,} of {chance.onsets:,}" if chance.onsets else "none began",
                f"{early}False alarms: {chance.model.false_alarms:,}, looking {within} ahead.",
                "warn" * (2 * chance.onsets_warned < chance.onsets),
            )
        )
    return found
