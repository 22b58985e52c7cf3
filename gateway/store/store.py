"""Stores each reading once, with forecasts, health and the valve's orders, and reads them back."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, replace
from itertools import pairwise
from typing import Any

from fieldcast.forecaster.frontend.cleaning import Status
from fieldcast.forecaster.frontend.front_end import DAY_S
from fieldcast.forecaster.outputs import KNOWN
from fieldcast.forecaster.zigbee import KINDS, MASKED, ResetCause
from fieldcast.gateway.radio.wire import (
    FIXED,
    Description,
    Estimate,
    Forecast,
    Health,
    ReadingReport,
    SeriesReport,
    StandardReport,
)
from fieldcast.gateway.settings import MAX_NODES
from fieldcast.gateway.store.database import Database
from fieldcast.gateway.store.records import UNNUMBERED, Decision, Node, Order, StoredForecast, StoredReading

REPEAT_SLACK_S = 120  # how long a frame may take to arrive
CLOCK_ERROR = 0.25  # a sleeping node counts ages on an RC oscillator
MERGE_S = 20  # standard reports this close together are one reading
MAX_HORIZONS = 64
MAX_DESCRIPTIONS = 32  # of one node; the oldest is forgotten, and the node repeats what it still needs
THINNED_AFTER_S = 31 * DAY_S  # beyond the page's longest span
FOREVER = 2**62
_NODE = "(SELECT id FROM nodes WHERE address = ?)"
_QUANTITY = "(SELECT id FROM quantities WHERE name = ? AND kind = ?)"
_READING = f"time, boot, sequence, age_s, rain_mm, others, {', '.join(MASKED)}"
_STATUSES = tuple(Status)


class RefusedError(Exception):
    """A well-formed frame that cannot be kept."""


class Store(Database):
    """A span with no given end stops when the node was last heard: later rows have a wrong clock's date."""

    def add_reading(self, address: str, reading: ReadingReport, now: float) -> bool:
        """False for a repeat. Either way, the reading is on disk when this returns."""
        described = [(self._description(address, code), count) for code, count in reading.described.items()]
        values = _present(reading.values | {each.name: each.value(count) for each, count in described})
        time = round(now) - reading.age_s
        new = StoredReading(time, reading.boot, reading.sequence, reading.age_s, reading.rain_mm, values)
        with self.transaction():
            self._hear(address, now)
            if self._is_repeat(address, new):
                return False
            self._put(address, new)
        return True

    def add_standard(self, address: str, report: StandardReport, now: float) -> None:
        last = self._last_stored(address)
        if last and last.is_numbered and abs(now - last.time - last.age_s) < DAY_S:
            return  # a coarser copy of that reading
        if not last or last.is_numbered or abs(now - last.time) > MERGE_S:
            last = StoredReading(round(now), UNNUMBERED, UNNUMBERED, 0, None, {})
        values = _present(last.values | report.values)
        with self.transaction():
            self._hear(address, now)
            self._put(address, replace(last, values=values))

    def add_description(self, address: str, description: Description, now: float) -> None:
        with self.transaction():
            self._hear(address, now)
            statement = f"INSERT OR REPLACE INTO descriptions VALUES ({_NODE}, ?, ?, ?, ?)"
            self.run(statement, address, *asdict(description).values())
            self.run(
                "DELETE FROM descriptions WHERE rowid IN (SELECT rowid FROM descriptions "
                f"WHERE node = {_NODE} ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
                *(address, MAX_DESCRIPTIONS),
            )

    def add_forecast(self, address: str, forecast: Forecast | SeriesReport) -> None:
        if isinstance(forecast, SeriesReport):
            estimates = forecast.estimates(self._description(address, forecast.code))
        else:
            estimates = [(forecast.horizon_s, estimate) for estimate in forecast.estimates]
        last = self._last_stored(address)
        nearby = [last, *reversed(self.readings(address, last.time - 3600, last.time))] if last else []
        for reading in nearby:
            if (reading.boot, reading.sequence) == (forecast.boot, forecast.sequence):
                return self.add_estimates(address, reading.time, estimates, by_gateway=False)
        raise RefusedError("a forecast from an unknown reading")

    def add_estimates(
        self, address: str, time: int, estimates: Iterable[tuple[int, Estimate]], *, by_gateway: bool
    ) -> None:
        """Each estimate comes with its horizon in seconds. The node's own replaces the gateway's."""
        with self.transaction():
            for horizon_s, estimate in estimates:
                quantity = estimate.quantity, estimate.kind
                self.run("INSERT OR IGNORE INTO quantities (name, kind) VALUES (?, ?)", *quantity)
                self.run(
                    f"INSERT OR {'IGNORE' if by_gateway else 'REPLACE'} INTO forecasts "
                    f"VALUES ({_NODE}, ?, ?, {_QUANTITY}, ?, ?, ?, ?)",
                    *(address, time, horizon_s, *quantity),
                    *(int(estimate.status), estimate.value, estimate.spread, by_gateway),
                )
                if estimate.kind == KNOWN:
                    self._thin_forecasts(address, time - THINNED_AFTER_S)
            if len({made.horizon_s for made in self.forecasts(address, time, time, KINDS)}) > MAX_HORIZONS:
                raise RefusedError(f"more than {MAX_HORIZONS} horizons")

    def set_health(self, address: str, health: Health, now: float) -> None:
        with self.transaction():
            self._hear(address, now)
            self.run("UPDATE nodes SET health = ? WHERE address = ?", json.dumps(asdict(health)), address)

    def set_valve(self, address: str, is_open: bool, now: float) -> None:
        with self.transaction():
            self._hear(address, now)
            self.run("UPDATE nodes SET valve_open = ? WHERE address = ?", is_open, address)

    def save_order(self, valve: str, order: Order, decision: Decision | None = None) -> None:
        with self.transaction():
            self.run("INSERT OR REPLACE INTO orders VALUES (?, ?)", valve, json.dumps(asdict(order)))
            if decision:
                self.run("INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?)", *asdict(decision).values())
            if order.confirmed:
                self.run(
                    "UPDATE decisions SET confirmed = 1 WHERE action = ? AND id = "
                    "(SELECT id FROM decisions WHERE action != 'skip' ORDER BY id DESC LIMIT 1)",
                    "open" if order.cause else "close",
                )

    def order(self, valve: str) -> Order:
        rows = self.run("SELECT state FROM orders WHERE valve = ?", valve)
        return Order(**json.loads(rows[0][0])) if rows else Order()

    def decisions(self, limit: int = 50) -> list[Decision]:
        """The newest first."""
        rows = self.run(
            "SELECT time, action, reason, confirmed FROM decisions ORDER BY id DESC LIMIT ?", limit
        )
        return [
            Decision(time, action, why, None if done is None else bool(done))
            for time, action, why, done in rows
        ]

    def newest_time(self) -> int | None:
        """When the last stored frame arrived, by the clock of that moment."""
        time: int | None = self.run("SELECT max(heard) FROM nodes")[0][0]
        return time

    def nodes(self) -> list[Node]:
        return self._nodes("ORDER BY address")

    def node(self, address: str) -> Node | None:
        return next(iter(self._nodes("WHERE address = ?", address)), None)

    def readings(
        self, address: str, since: float = -FOREVER, until: float | None = None, limit: int = -1
    ) -> list[StoredReading]:
        """In order of time, both ends included."""
        until = self._end(address, until)
        return self._readings(address, "time BETWEEN ? AND ? ORDER BY time LIMIT ?", since, until, limit)

    def latest_reading(self, address: str, until: float | None = None) -> StoredReading | None:
        until = self._end(address, until)
        return next(iter(self._readings(address, "time <= ? ORDER BY time DESC LIMIT 1", until)), None)

    def time_of_latest(self, address: str, count: int) -> int:
        """When the node's latest `count` readings begin."""
        rows = self.run(
            f"SELECT time FROM readings WHERE node = {_NODE} AND time <= ? "
            "ORDER BY time DESC LIMIT 1 OFFSET ?",
            *(address, self._end(address), count - 1),
        )
        return rows[0][0] if rows else -FOREVER

    def forecasts(
        self,
        address: str,
        since: float = -FOREVER,
        until: float | None = None,
        kinds: Collection[str] = KINDS[:1],
    ) -> list[StoredForecast]:
        """Those made from the readings of that span, in order of time, horizon and quantity."""
        condition = "time BETWEEN ? AND ? ORDER BY time, horizon_s, quantity"
        return self._forecasts(address, "time", condition, (since, self._end(address, until)), kinds)

    def latest_forecasts(self, address: str, until: float | None = None) -> list[StoredForecast]:
        statement = f"SELECT max(time) FROM forecasts WHERE node = {_NODE} AND time <= ?"
        [(time,)] = self.run(statement, address, self._end(address, until))
        return [] if time is None else self.forecasts(address, time, time)

    def newest_of_each(self, address: str, since: float, until: float) -> list[StoredForecast]:
        """The newest forecast of each quantity, kind and horizon, so that a lost frame leaves no hole."""
        condition = "time BETWEEN ? AND ? GROUP BY horizon_s, quantity"
        return self._forecasts(address, "max(time)", condition, (since, until), KINDS)

    def sampled_forecasts(
        self, address: str, since: float, kinds: Collection[str], most: int
    ) -> list[StoredForecast]:
        """Those made from at most `most` readings, evenly spread up to the latest."""
        statement = f"SELECT DISTINCT time FROM forecasts WHERE node = {_NODE} AND time BETWEEN ? AND ?"
        rows = self.run(f"{statement} ORDER BY time DESC", address, since, self._end(address))
        times = json.dumps([time for (time,) in rows[:: len(rows) // most + 1]])
        condition = "time IN (SELECT value FROM json_each(?)) ORDER BY time"
        return self._forecasts(address, "time", condition, (times,), kinds)

    def _forecasts(
        self, address: str, time_column: str, condition: str, values: tuple[Any, ...], kinds: Collection[str]
    ) -> list[StoredForecast]:
        rows = self.run(
            f"SELECT {time_column}, horizon_s, name, status, value, spread, by_gateway, kind FROM forecasts "
            f"CROSS JOIN quantities ON quantities.id = quantity WHERE node = {_NODE} AND {condition}",
            *(address, *values),
        )
        return [
            StoredForecast(time, horizon, name, _STATUSES[status], value, spread, bool(ours), kind)
            for time, horizon, name, status, value, spread, ours, kind in rows
            if kind in kinds
        ]

    def _thin_forecasts(self, address: str, until: int) -> None:
        """Of a day-ahead model's forecasts in the day before `until`, only those of once an hour stay."""
        hourly = [made.time for made in self.forecasts(address, until - DAY_S, until, [KNOWN])]
        for earlier, later in pairwise(hourly):
            statement = f"DELETE FROM forecasts WHERE node = {_NODE} AND time > ? AND time < ?"
            self.run(statement, address, earlier, later)

    def _description(self, address: str, code: int) -> Description:
        statement = f"SELECT code, name, scale, offset FROM descriptions WHERE node = {_NODE} AND code = ?"
        described = (Description(*row) for row in self.run(statement, address, code))
        for description in (*described, *FIXED.values()):
            if description.code == code:
                return description
        raise RefusedError("a channel that the node has not described")

    def _end(self, address: str, until: float | None = None) -> float:
        if until is not None:
            return until
        rows = self.run("SELECT heard FROM nodes WHERE address = ?", address)
        return rows[0][0] + REPEAT_SLACK_S if rows else FOREVER

    def _hear(self, address: str, now: float) -> None:
        if self.run("UPDATE nodes SET heard = ? WHERE address = ? RETURNING id", round(now), address):
            return
        if self.run("SELECT count(*) FROM nodes")[0][0] >= MAX_NODES:
            raise RefusedError(f"more than {MAX_NODES} nodes")
        self.run("INSERT INTO nodes (address, heard) VALUES (?, ?)", address, round(now))

    def _is_repeat(self, address: str, new: StoredReading) -> bool:
        """An erased node uses its numbers again, so the content and the time must agree too."""
        slack = REPEAT_SLACK_S + CLOCK_ERROR * new.age_s
        candidates = self._readings(
            address, "time BETWEEN ? AND ? AND sequence = ?", new.time - slack, new.time + slack, new.sequence
        )
        # If the gateway's clock was set in between, the times disagree, but the same reading has aged.
        if (last := self._last_stored(address)) and new.age_s > last.age_s:
            candidates.append(last)
        return any(replace(old, time=new.time, age_s=new.age_s) == new for old in candidates)

    def _put(self, address: str, reading: StoredReading) -> None:
        row = (reading.time, reading.boot, reading.sequence, reading.age_s, reading.rain_mm)
        others = {name: value for name, value in reading.values.items() if name not in MASKED}
        values = (*row, json.dumps(others) if others else None, *map(reading.values.get, MASKED))
        statement = (
            f"INSERT OR REPLACE INTO readings (node, {_READING}) VALUES ({_NODE}{', ?' * len(values)})"
        )
        self.run(statement, address, *values)
        self.run("UPDATE nodes SET last_stored = ? WHERE address = ?", reading.time, address)

    def _last_stored(self, address: str) -> StoredReading | None:
        condition = "time = (SELECT last_stored FROM nodes WHERE address = ?) ORDER BY boot, sequence"
        return next(reversed(self._readings(address, condition, address)), None)

    def _readings(self, address: str, condition: str, *values: Any) -> list[StoredReading]:
        rows = self.run(
            f"SELECT {_READING} FROM readings WHERE node = {_NODE} AND {condition}", address, *values
        )
        return [
            StoredReading(time, boot, sequence, age, rain, _values(measured, others))
            for time, boot, sequence, age, rain, others, *measured in rows
        ]

    def _nodes(self, clause: str, *values: Any) -> list[Node]:
        rows = self.run(f"SELECT address, heard, health, valve_open FROM nodes {clause}", *values)
        return [
            Node(address, heard, _health(health) if health else None, None if valve is None else bool(valve))
            for address, heard, health, valve in rows
        ]


def _present(values: Mapping[str, float | None]) -> dict[str, float]:
    return {name: value for name, value in values.items() if value is not None}


def _values(masked: list[float | None], others: str | None) -> dict[str, float]:
    return _present(dict(zip(MASKED, masked, strict=True)) | (json.loads(others) if others else {}))


def _health(text: str) -> Health:
    fields = json.loads(text)
    return Health(**fields | {"reset_cause": ResetCause(fields["reset_cause"])})
