"""What the page shows: the answers, one node's day ahead and past, the decisions and a row for every node."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fieldcast.forecaster.frontend.cleaning import Status
from fieldcast.forecaster.frontend.front_end import DAY_S
from fieldcast.forecaster.frontend.memory import HOUR_S
from fieldcast.forecaster.outputs import FROST, HIGH, HOUR, LOW, RAIN, VALUE
from fieldcast.forecaster.zigbee import QUANTITIES
from fieldcast.gateway import wording
from fieldcast.gateway.ahead import Ahead
from fieldcast.gateway.doubts import doubts
from fieldcast.gateway.irrigation import history
from fieldcast.gateway.irrigation.orders import Irrigation
from fieldcast.gateway.settings import GatewaySettings
from fieldcast.gateway.store.records import Node, StoredReading
from fieldcast.gateway.store.store import REPEAT_SLACK_S, Store
from fieldcast.gateway.web import answers, charts, skill
from fieldcast.gateway.web.answers import BAD, GOOD, WARN, Answer

SPANS_DAYS = (1, 7, 30)
MAX_READINGS, MAX_FORECAST_READINGS = 10_000, 500  # of one node on one page
MAX_EVENTS, MAX_FAULTS = 50, 4
SILENT_S = 2 * HOUR_S  # for a node that does not tell its cadence
_HOURS_LAST_S = 3 * HOUR_S  # hourly values are sent once an hour, and may be lost
_NOTHING = skill.Series(np.zeros(0), np.zeros(0))
_SENSED = {"temperature", "humidity", "pressure", "wind_speed"}  # never derived from other channels
_AHEAD_COLUMNS = {"temperature": "°C", FROST: "Frost", RAIN: "Rain"}


@dataclass(frozen=True)
class Row:
    node: Node
    name: str
    reading: StoredReading | None
    ahead: Ahead  # without the forecasts that are old
    doubts: dict[str, str]
    is_silent: bool
    is_old: bool  # the reading; a node that is heard may still be sending its backlog
    frost: Answer
    rain: Answer


@dataclass(frozen=True)
class Page:
    settings: GatewaySettings
    store: Store
    clock: Callable[[], float]
    faults: Callable[[], list[str]]
    irrigation: Irrigation | None
    links: Callable[[], dict[str, bool]]
    counts: Mapping[str, int]

    def view(self, address: str | None, days: int) -> dict[str, Any]:
        rule, when = self.settings.irrigation, wording.When(self.clock(), self.settings.zone)
        rows = {node.address: self._row(node, when) for node in self.store.nodes()}
        sensors = sorted(
            (row for row in rows.values() if row.reading), key=lambda row: (row.is_old, row.name)
        )
        wanted = address or (rule.sensor if rule else "")
        chosen = next((row for row in sensors if row.node.address == wanted), next(iter(sensors), None))
        view: dict[str, Any] = {}
        if chosen and chosen.reading:
            view = self._detail(chosen.node.address, chosen.reading.time, days)
            chosen = rows[chosen.node.address] = self._row(chosen.node, when, with_hours=True)
            view |= self._day(chosen, when.now)
        if rule and self.irrigation:
            row = rows.get(rule.valve)
            node, is_silent = (row.node, row.is_silent) if row else (None, True)
            view["valve"] = answers.valve(node, self.irrigation.order, is_silent, when)
            view["protection"] = self._protection(self.irrigation, rows.get(rule.sensor))
        return view | {
            "now": when.now,
            "when": when,
            "rows": sorted(rows.values(), key=lambda row: row.name),
            "chosen": chosen,
            "alive": self._alive(rows),
            "days": days,
            "spans": SPANS_DAYS,
            "links": self.links(),
            "counts": self.counts,
            "events": history.events(self.store, MAX_EVENTS),
            "words": wording,
        }

    def _row(self, node: Node, when: wording.When, *, with_hours: bool = False) -> Row:
        now, address, rule = when.now, node.address, self.settings.irrigation
        patience = 3 * node.health.cadence_s if node.health and node.health.cadence_s else SILENT_S
        reading = self.store.latest_reading(address)
        doubted = doubts(self.store, address, reading) if reading else {}
        is_silent = abs(now - node.heard) > patience  # also if a clock that was ahead heard it last
        is_old = reading is not None and abs(now - reading.time) > patience
        since = now - max(patience, _HOURS_LAST_S * with_hours)
        newest = [] if is_old else self.store.newest_of_each(address, since, now + REPEAT_SLACK_S)
        ahead = Ahead(made for made in newest if made.kind == HOUR or made.time >= now - patience)
        for name in _SENSED.intersection(made.quantity for made in newest):
            if reading and reading.is_numbered and reading.possible(name) is None:
                doubted[name] = f"the {wording.label(name)} sensor gives no valid reading"
        if reading is None or is_old:
            age = wording.rough_span(now - (reading.time if reading else node.heard))
            frost = rain = answers.unknown(f"The latest reading is {age} old.")
        else:
            frost, rain = answers.frost(reading, ahead, rule, when), answers.rain(reading, ahead, rule)
            if "temperature" in doubted and frost.state != BAD:
                frost = answers.unknown(f"It cannot be told, as {doubted['temperature']}.")
        name = self.settings.name_of(address)
        return Row(node, name, reading, ahead, doubted, is_silent, is_old, frost, rain)

    def _alive(self, rows: dict[str, Row]) -> Answer:
        faults, rule = self.faults(), self.settings.irrigation
        for address in (rule.sensor, rule.valve) if rule else ():
            if address not in rows:
                faults.append(f"{self.settings.name_of(address)} has never reported.")
        for row in rows.values():
            if row.is_silent or row.is_old:
                faults.append(f"{row.name} {'is silent' if row.is_silent else 'sends no new readings'}.")
        if faults:
            more = [f"And {len(faults) - MAX_FAULTS} more."] if len(faults) > MAX_FAULTS else []
            return Answer(BAD, "No", " ".join(faults[:MAX_FAULTS] + more))
        if doubted := [row.name for row in rows.values() if row.doubts]:
            return Answer(WARN, "In doubt", f"Check the sensors of {', '.join(doubted[:MAX_FAULTS])}.")
        if not rows:
            return answers.unknown("No node has reported yet.")
        return Answer(GOOD, "Yes", "The gateway runs, and every node is reporting.")

    def _protection(self, irrigation: Irrigation, sensor: Row | None) -> Answer | None:
        """Whether the sprinklers would start, where that matters."""
        rule, is_cold = self.settings.irrigation, sensor is not None and sensor.frost.state == BAD
        if not rule or not rule.frost_protection:
            return Answer(WARN, "Frost protection is off.", "No sprinklers will start.") if is_cold else None
        if obstacle := irrigation.obstacle_to_protection():
            return Answer(BAD, "No frost protection:", f"{obstacle}.")
        if is_cold and not irrigation.order.cause:
            limit = wording.amount("temperature", rule.frost_temperature)
            return Answer(
                "", "Frost protection is on.", f"It will order the valve open shortly before {limit}."
            )
        return None

    def _day(self, row: Row, now: float) -> dict[str, Any]:
        times, levels = row.ahead.course()
        if not len(times):
            return {}
        points = row.ahead.forecasts("temperature")
        spreads = np.array([made.spread for made in points], float)
        spreads = np.interp(times, [made.due for made in points], spreads) if points else 0 * times
        past = skill.measured(self.store.readings(row.node.address, now - 6 * HOUR_S), "temperature")
        course, limit = (
            skill.Series(times, levels, spreads, False),
            answers.frost_limit(self.settings.irrigation),
        )
        columns = {
            heading: {made.horizon_s: made for made in forecasts}
            for name, heading in _AHEAD_COLUMNS.items()
            if (forecasts := row.ahead.forecasts(name))
        }
        return {
            "day_chart": charts.draw("temperature", past, course, self.settings.zone, limit),
            "is_warming_up": any(made.status == Status.WARMING_UP for made in points),
            "ahead_columns": columns,
            "horizons": [
                (made.due, [each.get(made.horizon_s) for each in columns.values()]) for made in points
            ],
        }

    def _detail(self, address: str, end: int, days: int) -> dict[str, Any]:
        since = max(end - days * DAY_S, self.store.time_of_latest(address, MAX_READINGS))
        readings = self.store.readings(address, since)
        forecasts = self.store.sampled_forecasts(address, since, (VALUE, LOW, HIGH), MAX_FORECAST_READINGS)
        predicted = skill.predicted([made for made in forecasts if made.kind == VALUE])
        drawn, scores = [], []
        sent = {name for reading in readings for name in reading.values} | {name for name, _ in predicted}
        for quantity in (*QUANTITIES, *sorted(sent.difference(QUANTITIES))):
            measured = skill.measured(readings, quantity)
            ahead = {horizon: series for (name, horizon), series in predicted.items() if name == quantity}
            shortest = min(ahead, default=0)
            if ahead or len(measured.times):
                chart = charts.draw(quantity, measured, ahead.get(shortest, _NOTHING), self.settings.zone)
                drawn.append((quantity, shortest, chart))
            for horizon, series in ahead.items():
                if score := skill.score(quantity, horizon, measured, series):
                    scores.append((wording.heading(quantity), horizon, score))
        for kind in (LOW, HIGH):
            of_kind = skill.predicted([made for made in forecasts if made.kind == kind])
            for (quantity, horizon), series in of_kind.items():
                reached = skill.extremes(skill.measured(readings, quantity), kind, horizon)
                if score := skill.score(quantity, horizon, reached, series):
                    scores.append((wording.heading(quantity, f" {kind}"), horizon, score))
        latest = {made.quantity: made for made in reversed(self.store.latest_forecasts(address))}
        return {"charts": drawn, "scores": scores, "latest": latest}
