"""What the page shows: a row for every node, one node in detail, the valve and its decisions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from fieldcast.forecaster.frontend.front_end import DAY_S
from fieldcast.forecaster.outputs import HIGH, LOW, VALUE
from fieldcast.forecaster.zigbee import QUANTITIES
from fieldcast.gateway import wording
from fieldcast.gateway.doubts import doubts
from fieldcast.gateway.irrigation.orders import Irrigation
from fieldcast.gateway.settings import GatewaySettings
from fieldcast.gateway.store.records import Node, StoredForecast, StoredReading
from fieldcast.gateway.store.store import Store
from fieldcast.gateway.web import charts, skill

SPANS_DAYS = (1, 7, 30)
MAX_READINGS = 10_000  # of one node on one page
SILENT_S = 2 * 3600  # for a node that does not tell its cadence
_NOTHING = skill.Series(np.zeros(0), np.zeros(0))


@dataclass(frozen=True)
class Row:
    node: Node
    name: str
    reading: StoredReading | None
    forecasts: dict[str, StoredForecast]  # at the shortest horizon
    doubts: dict[str, str]
    is_silent: bool


@dataclass(frozen=True)
class Page:
    settings: GatewaySettings
    store: Store
    clock: Callable[[], float]
    is_clock_behind: Callable[[], bool]
    irrigation: Irrigation | None
    links: Callable[[], dict[str, bool]]
    counts: Mapping[str, int]

    def view(self, address: str | None, days: int) -> dict[str, Any]:
        now, rule = self.clock(), self.settings.irrigation
        rows = sorted((self._row(node, now) for node in self.store.nodes()), key=lambda row: row.name)
        sensors = {row.node.address: row for row in rows if row.reading}
        chosen = sensors.get(address or (rule.sensor if rule else "")) or next(iter(sensors.values()), None)
        return {
            "now": now,
            "is_clock_behind": self.is_clock_behind(),
            "rows": rows,
            "chosen": chosen,
            "days": days,
            "spans": SPANS_DAYS,
            "links": self.links(),
            "counts": self.counts,
            "rule": rule,
            "valve": self.store.node(rule.valve) if rule else None,
            "order": self.irrigation.order if self.irrigation else None,
            "decisions": self.store.decisions(),
            "name_of": self.settings.name_of,
            "words": wording,
            "local": lambda time: f"{datetime.fromtimestamp(time, self.settings.zone):%Y-%m-%d %H:%M}",
            "frame": charts,
        } | (
            self._detail(chosen.node.address, chosen.reading.time, days) if chosen and chosen.reading else {}
        )

    def _row(self, node: Node, now: float) -> Row:
        forecasts = {made.quantity: made for made in reversed(self.store.latest_forecasts(node.address))}
        patience = 3 * node.health.cadence_s if node.health and node.health.cadence_s else SILENT_S
        reading = self.store.latest_reading(node.address)
        doubted = doubts(self.store, node.address, reading) if reading else {}
        is_silent = abs(now - node.heard) > patience  # also if a clock that was ahead heard it last
        return Row(node, self.settings.name_of(node.address), reading, forecasts, doubted, is_silent)

    def _detail(self, address: str, end: int, days: int) -> dict[str, Any]:
        since = max(end - days * DAY_S, self.store.time_of_latest(address, MAX_READINGS))
        readings = self.store.readings(address, since)
        forecasts = self.store.forecasts(address, since, kinds=(VALUE, LOW, HIGH))
        predicted = skill.predicted([made for made in forecasts if made.kind == VALUE])
        drawn, scores = [], []
        sent = {name for reading in readings for name in reading.values} | {name for name, _ in predicted}
        for quantity in (*QUANTITIES, *sorted(sent.difference(QUANTITIES))):
            measured = skill.measured(readings, quantity)
            ahead = {horizon: series for (name, horizon), series in predicted.items() if name == quantity}
            shortest = min(ahead, default=0)
            if ahead or len(measured.times):
                chart = charts.draw(
                    measured,
                    ahead.get(shortest, _NOTHING),
                    self.settings.zone,
                    as_dots=skill.is_circular(quantity),
                )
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
        return {"charts": drawn, "scores": scores}
