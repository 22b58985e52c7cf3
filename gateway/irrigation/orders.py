"""Turns the rule's answers into orders, and repeats each order until the valve reports it done.

An opening is stored before it is sent. A closing is sent first, and stored when the disk allows.
"""

import logging
import sqlite3
import threading
from collections.abc import Callable
from dataclasses import replace
from datetime import tzinfo

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend.front_end import DAY_S
from fieldcast.forecaster.zigbee import MAX_VALVE_S, ON_OFF_CLUSTER
from fieldcast.gateway.clock import SLACK_S
from fieldcast.gateway.irrigation import history
from fieldcast.gateway.irrigation.rule import Outlook, UntrustedError, latest_start
from fieldcast.gateway.radio import wire
from fieldcast.gateway.settings import MAX_RUN_MINUTES, IrrigationSettings
from fieldcast.gateway.store.records import Decision, Order
from fieldcast.gateway.store.store import Store
from fieldcast.gateway.wording import rough_span

RETRY_S, SLOW_RETRY_S, QUICK_TRIES = 2, 60, 30
SHORTEST_RUN_S = 5  # a valve whose clock runs fast is not opened again for the last moments
LATE_START_S = 1800
PAUSE_S = 3600
LEAP_S = 2 * DAY_S  # a running gateway sees such a step only when its clock is set
SCHEDULE, FROST, MANUAL = "schedule", "frost", "manual"
_SCHEDULED = "Schedule: "
_LOCK_WAIT_S = 1  # in real time
_log = logging.getLogger(__name__)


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
        self._deciding = threading.Lock()  # may be held while the disk is slow
        self._sending = threading.Lock()  # never is
        self._closed_by_hand = threading.Event()  # Off has gone out, and the order has yet to follow
        self._sent_at, self._tries = 0.0, 0
        self._last_now, self._last_ruled, self._leapt_to = clock(), 0.0, 0.0
        self._unsaved: list[Decision | None] = []
        self.order = store.order(rule.valve)
        self._number = self.order.zcl_sequence
        if self.order.cause:  # the valve may have been reset while nobody listened
            self.order = replace(self.order, confirmed=False)

    def tick(self, *, is_clock_behind: bool = False) -> None:
        """While the clock is behind, runs end and orders are repeated, but the rule starts nothing."""
        with self._deciding:
            now = self._catch_up()
            try:
                self._end_run(now)
                if not is_clock_behind:
                    if self._rule.frost_protection:
                        self._guard_against_frost(now)
                    self._follow_schedule(now)
            finally:
                self._command(now)
                self._save_if_possible()

    def open_by_hand(self, minutes: float) -> None:
        if not 1 <= minutes <= MAX_RUN_MINUTES:
            raise InputError(f"The valve opens for 1 to {MAX_RUN_MINUTES} minutes.")
        with self._deciding:
            now = self._catch_up()
            if excess := self._excess(now, minutes):
                raise InputError(f"Not opened: {excess}.")
            self._open(self.order, now, MANUAL, minutes, "By hand")
            self._command(now)

    def close_by_hand(self) -> None:
        self._closed_by_hand.set()
        self._transmit(None)
        if self._deciding.acquire(timeout=_LOCK_WAIT_S):  # or else the next tick catches up
            try:
                self._catch_up()
                self._save_if_possible()
            finally:
                self._deciding.release()

    def hear(self, address: str, is_open: bool) -> None:
        if address != self._rule.valve:
            return
        with self._deciding:
            now = self._catch_up()
            agrees = is_open == bool(self.order.cause)
            if not agrees and is_open and self.order.confirmed:
                self._close(now, "The valve is open without an order")
            # A report from before the first command says nothing about that command.
            elif agrees != self.order.confirmed and (self._tries or not agrees):
                self._change(replace(self.order, confirmed=agrees))
                self._tries = min(self._tries, 1)
            self._save_if_possible()

    def obstacle_to_protection(self) -> str | None:
        """Why the sprinklers would not start if a frost came now."""
        now = self._clock()
        if self._is_paused(now):
            left = rough_span(self.order.paused_until - now)
            return f"the valve was closed by hand, and the rule waits {left} more"
        try:
            self._outlook(now).frost_warning()
        except UntrustedError as error:
            return str(error)
        return self._excess(now, self._rule.frost_minutes)

    def _catch_up(self) -> float:
        """Brings the order in line with a clock that was set and a closing by hand, and gives the time."""
        now, before = self._clock(), self._last_now
        self._last_now, went_back = now, now < before - SLACK_S
        if (went_back or now > before + LEAP_S) and self._is_paused(before):
            self._change(replace(self.order, paused_until=self.order.paused_until + now - before))
        if self._closed_by_hand.is_set():
            self._closed_by_hand.clear()
            self.order = replace(self.order, paused_until=now + PAUSE_S)
            self._close(now, f"By hand; the rule pauses for {rough_span(PAUSE_S)}", is_sent=True)
        elif self.order.cause and (went_back or now < self.order.given - SLACK_S):
            self._close(now, "The gateway's clock went back")
        return now

    def _is_paused(self, now: float) -> bool:
        """A pause that ends any later was set by a wrong clock."""
        return 0 < self.order.paused_until - now <= PAUSE_S + SLACK_S

    def _end_run(self, now: float) -> None:
        order = self.order
        if not order.cause:
            return
        if now >= order.until:
            self._close(now, "The time is up")
        elif not order.confirmed and order.cause != MANUAL:
            # Another command would open the valve, so the forecasts must still be sound.
            outlook = self._outlook(now)
            try:
                outlook.frost_warning() if order.cause == FROST else outlook.reason_to_skip()
            except UntrustedError as error:
                self._close(now, f"The valve has not confirmed, and {error}")

    def _outlook(self, now: float) -> Outlook:
        return Outlook(self._store, self._rule, now, is_sprinkling=self.order.cause == FROST)

    def _guard_against_frost(self, now: float) -> None:
        """Renews a run halfway through, since sprinklers that stop in a frost do more harm than none."""
        order, minutes = self.order, self._rule.frost_minutes
        if self._is_paused(now) or (order.cause and order.until - now > 30 * minutes):
            return
        try:
            warning = self._outlook(now).frost_warning()
        except UntrustedError as error:
            self._forgo_protection(now, str(error))
            return
        if warning and (excess := self._excess(now, minutes)):
            self._forgo_protection(now, excess)
        elif warning:
            self._open(order, now, FROST, minutes, history.FROST_RUN + warning)

    def _forgo_protection(self, now: float, obstacle: str) -> None:
        reason = f"No frost protection: {obstacle}."
        if not self._unsaved and not any(decision.reason == reason for decision in self._store.decisions(1)):
            self._change(self.order, Decision(round(now), "skip", reason))

    def _follow_schedule(self, now: float) -> None:
        if self._last_ruled and abs(now - self._last_ruled) > LEAP_S:
            self._leapt_to = now
        self._last_ruled, last = now, self.order.last_start
        if last is None or last > now + SLACK_S:  # the rule is new, or the clock went back
            last = now - LATE_START_S
            self._change(replace(self.order, last_start=last))
        start = latest_start(self._rule, now, self._zone)
        if start is None or start <= last:
            return
        order, is_late = replace(self.order, last_start=start), now - start > LATE_START_S
        outlook = self._outlook(now)
        try:
            obstacle = self._obstacle(start, now) or outlook.reason_to_skip()
        except UntrustedError as error:
            if not is_late:
                return  # a sound forecast may yet come
            obstacle = str(error)
        if is_late and not obstacle:
            obstacle = f"the start was missed by {rough_span(now - start)}"
        if obstacle:
            self._change(order, Decision(round(now), "skip", f"{_SCHEDULED}{obstacle}."))
        else:
            self._open(order, now, SCHEDULE, self._rule.minutes, _SCHEDULED + outlook.summary())

    def _obstacle(self, start: float, now: float) -> str | None:
        if self.order.cause:
            return "the valve is open already"
        if self._is_paused(now):
            return "the valve was closed by hand"
        if history.was_opened(self._store, _SCHEDULED, start, start + LATE_START_S):
            return "this start has had its run"
        if start <= self._leapt_to <= now:
            return "the gateway's clock has just been set"
        return self._excess(now, self._rule.minutes)

    def _excess(self, now: float, minutes: float) -> str | None:
        """Of all the days that overlap a run, the one that ends with it has the most time open."""
        limit = self._rule.max_daily_minutes
        if history.seconds_open(self._store, now + 60 * minutes - DAY_S, now) <= 60 * (limit - minutes):
            return None
        return f"the valve would be open for over {limit:g} min in 24 h (max_daily_minutes)"

    def _open(self, order: Order, now: float, cause: str, minutes: float, reason: str) -> None:
        order = replace(order, cause=cause, given=now, until=now + 60 * minutes, confirmed=False)
        self._save_changes()
        self._save(order, Decision(round(now), "open", f"{reason}. Open for {minutes:g} min."))
        self.order, self._tries = order, 0

    def _close(self, now: float, reason: str, *, is_sent: bool = False) -> None:
        if not is_sent:
            self._transmit(None)
        self._sent_at, self._tries = now, 1
        order = replace(self.order, cause="", given=now, until=now, confirmed=False)
        self._change(order, Decision(round(now), "close", f"{reason}."))

    def _command(self, now: float) -> None:
        order, wait = self.order, RETRY_S if self._tries < QUICK_TRIES else SLOW_RETRY_S
        remaining = min(order.until - now, MAX_VALVE_S)
        if order.confirmed or (self._tries and abs(now - self._sent_at) < wait):
            return
        if order.cause:
            if remaining < SHORTEST_RUN_S:
                return
            self._save(order)  # a disk that fails now may have lost a closing before a restart
        self._sent_at, self._tries = now, self._tries + 1
        self._transmit(remaining if order.cause else None)

    def _transmit(self, open_s: float | None) -> None:
        with self._sending:
            if open_s and self._closed_by_hand.is_set():
                return
            # The valve ignores a number that it has just seen, so each command takes a new one.
            self._number = number = (self._number + 1) % 256
            frame = wire.encode_open(number, open_s) if open_s else wire.encode_close(number)
            self._send(self._rule.valve, ON_OFF_CLUSTER, frame)

    def _change(self, order: Order, decision: Decision | None = None) -> None:
        self.order = order
        if decision or not self._unsaved:
            self._unsaved.append(decision)

    def _save_if_possible(self) -> None:
        try:
            self._save_changes()
        except sqlite3.Error as error:
            _log.error("Cannot store the valve's order yet: %s", error)

    def _save_changes(self) -> None:
        while self._unsaved:
            self._save(self.order, self._unsaved[0])
            del self._unsaved[0]

    def _save(self, order: Order, decision: Decision | None = None) -> None:
        """With the number of the command that may follow, which a restart must not use again."""
        self._store.save_order(self._rule.valve, replace(order, zcl_sequence=self._number + 1), decision)
