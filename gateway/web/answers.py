"""The grower's questions, each answered in a few words: frost, rain and the valve."""

from dataclasses import dataclass

import numpy as np

from fieldcast.forecaster.frontend.front_end import DAY_S
from fieldcast.forecaster.outputs import FROST, RAIN
from fieldcast.gateway.ahead import Ahead
from fieldcast.gateway.settings import FROST_TEMPERATURE, LIKELY, RAIN_RATE, IrrigationSettings
from fieldcast.gateway.store.records import Node, Order, StoredReading
from fieldcast.gateway.wording import When, exact_span, rough_span

GOOD, WARN, BAD = "good", "warn", "bad"  # the stylesheet's states
POSSIBLE = 20  # %: a grower wants to hear of a frost that is far from certain


@dataclass(frozen=True)
class Answer:
    state: str
    headline: str
    detail: str


def unknown(why: str) -> Answer:
    return Answer(WARN, "Unknown", why)


def frost_limit(rule: IrrigationSettings | None) -> float:
    return rule.frost_temperature if rule else FROST_TEMPERATURE


def frost(reading: StoredReading, ahead: Ahead, rule: IrrigationSettings | None, when: When) -> Answer:
    limit, current, low = frost_limit(rule), reading.possible("temperature"), ahead.low()
    span_s, chance = max(ahead.of(FROST).items(), key=lambda pair: pair[::-1], default=(0, 0))
    reach_s = max(ahead.of("temperature"), default=span_s)
    facts = [] if current is None else [f"It is {current:.1f} °C."]
    if low is not None:
        facts.append(f"The low within {_span(reach_s)} is {low:.1f} °C.")
    if span_s:
        facts.append(f"The chance of frost is {chance:.0f}%.")
    detail = " ".join(facts)
    if current is not None and current <= limit:
        return Answer(BAD, "Frost now", detail)
    if current is None or low is None:
        return unknown(f"{detail} There is no sound forecast of the temperature.")
    if low <= limit or chance >= (rule.frost_chance if rule else LIKELY):
        times, levels = ahead.course()
        if not len(cold := np.flatnonzero(levels <= limit)):
            return Answer(BAD, "Frost likely", detail)
        times, levels, at = np.append(reading.time, times), np.append(current, levels), cold[0]
        onset = np.interp(limit, levels[[at + 1, at]], times[[at + 1, at]])
        return Answer(BAD, f"Frost from about {when(onset // 600 * 600)}", detail)
    if chance >= POSSIBLE:
        return Answer(WARN, "Frost possible", detail)
    return Answer(GOOD, f"None within {_span(reach_s)}", detail)


def rain(reading: StoredReading, ahead: Ahead, rule: IrrigationSettings | None) -> Answer:
    likely, wet = (rule.skip_rain_chance, rule.skip_rain_rate) if rule else (LIKELY, RAIN_RATE)
    chances, rates = ahead.of(RAIN), ahead.of("rain_rate")
    due = [at for at, chance in chances.items() if chance >= likely]
    due += [at for at, rate in rates.items() if rate >= wet]
    span_s = min(due, default=max((*chances, *rates), default=0))
    detail = f"The chance within {_span(span_s)} is {chances[span_s]:.0f}%." if span_s in chances else ""
    if (rate := reading.possible("rain_rate") or 0) >= wet:
        return Answer(WARN, "Raining now", f"The gauge reads {rate:.1f} mm/h.")
    if not span_s:
        return Answer("", "Not forecast", "This node has no sound forecast of rain.")
    if due:
        return Answer(WARN, f"Likely within {_span(span_s)}", detail)
    if chances.get(span_s, 0) >= POSSIBLE:
        return Answer("", f"Possible within {_span(span_s)}", detail)
    return Answer(GOOD, f"Unlikely within {_span(span_s)}", detail)


def valve(node: Node | None, order: Order, is_silent: bool, when: When) -> Answer:
    position = "open" if node and node.valve_open else "closed"
    report = "It has never reported."
    if node and node.valve_open is not None:
        report = f"It reported {position} {rough_span(when.now - node.heard)} ago."
    if order.cause:
        report += f" Ordered open until {when(order.until)} ({order.cause})."
    if not order.confirmed:
        return Answer(BAD, f"{'Opening' if order.cause else 'Closing'} not confirmed", report)
    if not node or node.valve_open is None or is_silent:
        return unknown(report)
    return Answer(WARN if node.valve_open else GOOD, position.capitalize(), report)


def _span(seconds: int) -> str:
    return ("24 h" if seconds == DAY_S else exact_span(seconds)).replace(" ", "\N{NO-BREAK SPACE}")
