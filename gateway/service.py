"""The running gateway: it joins the radio, the store, the valve, MQTT and the page."""

import itertools
import logging
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from datetime import datetime, timedelta
from pathlib import Path
from typing import Self

from filelock import BaseFileLock, FileLock, Timeout

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.zigbee import FIELDCAST_CLUSTER
from fieldcast.gateway.clock import ClockCheck
from fieldcast.gateway.forecasting import StandIn
from fieldcast.gateway.irrigation.orders import Irrigation
from fieldcast.gateway.mqtt.broker import Broker
from fieldcast.gateway.mqtt.publisher import Publisher
from fieldcast.gateway.radio import wire
from fieldcast.gateway.radio.xbee import XBeeRadio
from fieldcast.gateway.radio.zigbee2mqtt import Zigbee2MqttRadio
from fieldcast.gateway.settings import GatewaySettings
from fieldcast.gateway.store.store import RefusedError, Store
from fieldcast.gateway.web.page import Page
from fieldcast.gateway.web.server import load_token, make_app, serving

TICK_S = 2.0  # in real time
STALLED_TICKS = 30
_log = logging.getLogger(__name__)


class Gateway:
    """Runs while it is entered. Every time that it stores, sends or shows comes from `clock`."""

    store: Store
    url: str
    token: str

    def __init__(self, settings: GatewaySettings, clock: Callable[[], float] = time.time) -> None:
        self.settings, self._clock = settings, clock
        self.counts: Counter[str] = Counter()  # frames: received, repeated, malformed, refused, failed
        self.irrigation: Irrigation | None = None
        self._radio: XBeeRadio | Zigbee2MqttRadio | None = None
        self._broker: Broker | None = None
        self._publisher: Publisher | None = None
        self._stand_in = StandIn(settings.bundle) if settings.bundle else None
        self._ticked_at = time.monotonic()
        self._receipt_numbers = itertools.count()
        self._forecasting, self._stopping = threading.Lock(), threading.Event()

    def __enter__(self) -> Self:
        settings = self.settings
        with ExitStack() as stack:
            stack.callback(_claim(settings.database).release)
            self.store = stack.enter_context(closing(Store(settings.database)))
            self._clock_check = ClockCheck(self.store, self._clock())
            if self._is_clock_behind():
                _log.warning("This computer's clock is behind. Readings wait on their nodes until it is set.")
            self.token = load_token(settings)
            if settings.irrigation:
                self.irrigation = Irrigation(
                    settings.irrigation, settings.zone, self.store, self._send, self._clock
                )
            page = Page(
                settings,
                self.store,
                self._clock,
                self._faults,
                self.irrigation,
                self.links,
                self.counts,
            )
            app = make_app(page, self.irrigation, self.token, settings.host)
            self.url = stack.enter_context(serving(app, settings.host, settings.http_port))
            self._connect(stack)
            self._stopping.clear()
            timer = threading.Thread(target=self._keep_ticking, name="timer", daemon=True)
            timer.start()
            stack.callback(timer.join)
            stack.callback(self._stopping.set)
            self._running = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def tick(self) -> None:
        """Forecasts for the nodes that send none, then runs the irrigation rule once."""
        is_clock_behind = self._is_clock_behind()
        try:
            if self._stand_in and not is_clock_behind:
                with self._forecasting:
                    now = self._clock()
                    for node in self.store.nodes():
                        if self._stand_in.forecast(self.store, node.address, now, self._utc_offset_s(now)):
                            self._publish(node.address)
            if self._publisher:
                self._publisher.tick()
        finally:
            if self.irrigation:
                self.irrigation.tick(is_clock_behind=is_clock_behind)
        self._ticked_at = time.monotonic()

    def receive(self, address: str, cluster: int, payload: bytes) -> None:
        """Takes one ZCL frame from a node. Nothing in it can raise."""
        try:
            message = wire.decode(cluster, payload)
        except wire.MalformedFrameError as error:
            _log.debug("From %s: %s", address, error)
            self._count_damage()
            return
        if message:
            self._take(address, message)

    def _connect(self, stack: ExitStack) -> None:
        settings, mqtt = self.settings, self.settings.mqtt
        if mqtt:
            self._broker = broker = stack.enter_context(closing(Broker(mqtt)))
            self._publisher = Publisher(settings, mqtt, broker, self.store, self._clock)
            if base := mqtt.zigbee2mqtt:
                self._radio = Zigbee2MqttRadio(broker, base, self.receive, self._take, self._count_damage)
            broker.start()
        if settings.port:
            self._radio = xbee = XBeeRadio(settings.port, settings.baud, self.receive, self._count_damage)
            stack.enter_context(closing(xbee)).start()

    def _take(self, address: str, message: wire.Message) -> None:
        try:
            self._record(address, message, self._clock())
            self._publish(address)
        except RefusedError as error:
            _log.debug("From %s: %s", address, error)
            self.counts["refused"] += 1
        except sqlite3.Error as error:  # a full disk, say: without a receipt, the node keeps its reading
            _log.error("Cannot store a frame from %s: %s", address, error)
            self.counts["failed"] += 1
        self.counts["received"] += 1

    def _record(self, address: str, message: wire.Message, now: float) -> None:
        if self.irrigation and isinstance(message, wire.ValveReport):
            self.irrigation.hear(address, message.is_open)
        if self._clock_check.is_behind(now):  # without a receipt, the node keeps its reading and its time
            raise RefusedError("the clock is behind")
        match message:
            case wire.ReadingReport(boot, sequence):
                self.counts["repeated"] += not self.store.add_reading(address, message, now)
                number, offset = next(self._receipt_numbers), self._utc_offset_s(now)
                self._send(
                    address, FIELDCAST_CLUSTER, wire.encode_receipt(number, boot, sequence, now, offset)
                )
            case wire.Description():
                self.store.add_description(address, message, now)
            case wire.Forecast() | wire.SeriesReport():
                self.store.add_forecast(address, message)
            case wire.Health():
                self.store.set_health(address, message, now)
            case wire.StandardReport():
                self.store.add_standard(address, message, now)
            case wire.ValveReport(is_open):
                self.store.set_valve(address, is_open, now)

    def _send(self, address: str, cluster: int, payload: bytes) -> None:
        if self._radio:
            self._radio.send(address, cluster, payload)

    def _publish(self, address: str) -> None:
        if self._publisher:
            self._publisher.publish(address)

    def _is_clock_behind(self) -> bool:
        return self._clock_check.is_behind(self._clock())

    def _faults(self) -> list[str]:
        faults = [f"{name} is not connected." for name, is_up in self.links().items() if not is_up]
        if time.monotonic() - self._ticked_at > STALLED_TICKS * TICK_S:
            faults.insert(0, "The gateway has stalled: it may not forecast or work the valve. See its log.")
        if self._is_clock_behind():
            faults.insert(0, "This computer's clock is behind, so nothing is stored and the rule waits.")
        return faults

    def _count_damage(self) -> None:
        self.counts["malformed"] += 1

    def links(self) -> dict[str, bool]:
        links = {"Radio": self._radio, "MQTT": self._broker}
        return {name: link.connected for name, link in links.items() if link}

    def _utc_offset_s(self, now: float) -> int:
        """Without daylight saving, as in training."""
        if not (zone := self.settings.zone):
            return -time.timezone
        local = datetime.fromtimestamp(now, zone)
        return int(((local.utcoffset() or timedelta()) - (local.dst() or timedelta())).total_seconds())

    def _keep_ticking(self) -> None:
        while not self._stopping.wait(TICK_S):
            try:
                self.tick()
            except Exception:  # the next tick may have to close the valve
                _log.exception("A tick failed")


def _claim(database: Path) -> BaseFileLock:
    """Two gateways would undo each other's orders. The system frees the lock however its holder ends."""
    lock = FileLock(f"{database.resolve()}.lock", blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise InputError(f"Another gateway is running on {database}. Stop that one first.") from error
    except OSError as error:
        raise InputError(f"Cannot use {database} as the gateway's database: {error.strerror}.") from error
    return lock
