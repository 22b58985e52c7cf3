"""Turns the rule's answers into orders, and repeats each order until the valve reports it done."""

import threading
from collections.abc import Callable
from dataclasses import replace
from datetime import tzinfo

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend import DAY_S
from fieldcast.forecaster.zigbee import MAX_VALVE_S, ON_OFF_CLUSTER
from fieldcast.gateway import wire
from fieldcast.gateway.records import Decision, Order
from fieldcast.gateway.rule import Outlook, UntrustedError, latest_start
from fieldcast.gateway.settings import MAX_RUN_MINUTES, IrrigationSettings
from fieldcast.gateway.store import Store
from fieldcast.gateway.wording import rough_span

RETRY_S, SLOW_RETRY_S, QUICK_TRIES = 2, 60, 30
SHORTEST_RUN_S = 5  # a valve whose clock runs fast is not opened again for the last moments
LATE_START_S = 1800
PAUSE_S = 3600
CLOCK_SLACK_S = 60
SCHEDULE, FROST, MANUAL = "schedule", "frost", "manual"


class Irrigation:
    def __init__(
        self,
        rule: IrrigationSettings,
        zone: tzinfo | None,
        store: Store,
        send: Callable[[str, int, bytes], None],
        clock: Callable[[], float],
    ) -> None:
        self._rule, self._zone, self._store, self._send, self._clock = rule, zone, store, send, clock
        self._lock = threading.Lock()
        self._sent_at, self._tries = 0.0, 0
        self.order = store.order(rule.valve)
        if self.order.cause:  # the valve may have been reset while nobody listened
            self.order = replace(self.order, confirmed=False)

    def tick(self) -> None:
        with self._lock:
            now = self._clock()
            self._end_run(now)
            if self._rule.frost_protection:
                self._guard_against_frost(now)
            self._follow_schedule(now)
            self._command(now)

    def open_by_hand(self, minutes: float) -> None:
        if not 1 <= minutes <= MAX_RUN_MINUTES:
            raise InputError(f"The valve opens for 1 to {MAX_RUN_MINUTES} minutes.")
        with self._lock:
            now = self._clock()
            self._open(self.order, now, MANUAL, minutes, "By hand")
            self._command(now)

    def close_by_hand(self) -> None:
        with self._lock:
            now = self._clock()
            paused = replace(self.order, paused_until=now + PAUSE_S)
            self._close(paused, now, f"By hand; the rule pauses for {rough_span(PAUSE_S)}")
            self._command(now)

    def hear(self, address: str, is_open: bool) -> None:
        if address != self._rule.valve:
            return
        with self._lock:
            agrees = is_open == bool(self.order.cause)
            if not agrees and is_open and self.order.confirmed:
                self._close(self.order, self._clock(), "The valve is open without an order")
            # A report from before the first command says nothing about that command.
            elif agrees != self.order.confirmed and (self._tries or not agrees):
                self._save(replace(self.order, confirmed=agrees))
                self._tries = min(self._tries, 1)

    def _end_run(self, now: float) -> None:
        order = self.order
        if not order.cause:
            return
        if now >= order.until:
            self._close(order, now, "The time is up")
        elif now < order.given - CLOCK_SLACK_S:
            self._close(order, now, "The gateway's clock went back")
        elif not order.confirmed and order.cause != MANUAL:
            # Another command would open the valve, so the forecasts must still be sound.
            outlook = Outlook(self._store, self._rule, now)
            try:
                outlook.frost_warning() if order.cause == FROST else outlook.reason_to_skip()
            except UntrustedError as error:
                self._close(order, now, f"The valve has not confirmed, and {error}")

    def _guard_against_frost(self, now: float) -> None:
        """Renews a run halfway through, since sprinklers that stop in a frost do more harm than none."""
        order, minutes = self.order, self._rule.frost_minutes
        if now < order.paused_until or (order.cause and order.until - now > 30 * minutes):
            return
        try:
            warning = Outlook(self._store, self._rule, now).frost_warning()
        except UntrustedError as error:
            reason = f"No frost protection: {error}."
            if not any(decision.reason == reason for decision in self._store.decisions(1)):
                self._save(order, Decision(round(now), "skip", reason))
            return
        if warning:
            self._open(order, now, FROST, minutes, f"Frost protection: {warning}")

    def _follow_schedule(self, now: float) -> None:
        last = self.order.last_start
        if last is None or last > now + DAY_S:  # the rule is new, or the clock was far ahead
            last = now - LATE_START_S
            self._save(replace(self.order, last_start=last))
        start = latest_start(self._rule, now, self._zone)
        if start is None or start <= last:
            return
        order, is_late = replace(self.order, last_start=start), now - start > LATE_START_S
        outlook = Outlook(self._store, self._rule, now)
        try:
            obstacle = self._obstacle(now) or outlook.reason_to_skip()
        except UntrustedError as error:
            if not is_late:
                return  # a sound forecast may yet come
            obstacle = str(error)
        if is_late and not obstacle:
            obstacle = f"the start was missed by {rough_span(now - start)}"
        if obstacle:
            self._save(order, Decision(round(now), "skip", f"Schedule: {obstacle}."))
        else:
            self._open(order, now, SCHEDULE, self._rule.minutes, f"Schedule: {outlook.summary()}")

    def _obstacle(self, now: float) -> str | None:
        if self.order.cause:
            return "the valve is open already"
        return "the valve was closed by hand" if now < self.order.paused_until else None

    def _open(self, order: Order, now: float, cause: str, minutes: float, reason: str) -> None:
        order = replace(order, cause=cause, given=now, until=now + 60 * minutes, confirmed=False)
        self._save(order, Decision(round(now), "open", f"{reason}. Open for {minutes:g} min."))
        self._tries = 0

    def _close(self, order: Order, now: float, reason: str) -> None:
        order = replace(order, cause="", given=now, until=now, confirmed=False)
        self._save(order, Decision(round(now), "close", f"{reason}."))
        self._tries = 0

    def _command(self, now: float) -> None:
        order, wait = self.order, RETRY_S if self._tries < QUICK_TRIES else SLOW_RETRY_S
        remaining = min(order.until - now, MAX_VALVE_S)
        if order.confirmed or (self._tries and abs(now - self._sent_at) < wait):
            return
        if order.cause and remaining < SHORTEST_RUN_S:
            return
        # The valve ignores a number that it has just seen, so each command takes a new one.
        number = (order.zcl_sequence + 1) % 256
        frame = wire.encode_open(number, remaining) if order.cause else wire.encode_close(number)
        self._save(replace(order, zcl_sequence=number))
        self._sent_at, self._tries = now, self._tries + 1
        self._send(self._rule.valve, ON_OFF_CLUSTER, frame)

    def _save(self, order: Order, decision: Decision | None = None) -> None:
        self._store.save_order(self._rule.valve, order, decision)
        self.order = order
