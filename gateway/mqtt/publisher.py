"""Each node's state on MQTT, and the discovery messages that make it a device in Home Assistant."""

import json
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from paho.mqtt.client import MQTTMessage

from fieldcast.forecaster.frontend.memory import HOUR_S
from fieldcast.forecaster.outputs import CHANCES, HOUR, KNOWN, VALUE
from fieldcast.forecaster.zigbee import FROST_BELOW, KINDS
from fieldcast.gateway.mqtt.broker import Broker
from fieldcast.gateway.mqtt.sensors import describe, describe_hourly
from fieldcast.gateway.radio.zigbee2mqtt import announces_devices
from fieldcast.gateway.settings import GatewaySettings, MqttSettings
from fieldcast.gateway.store.records import Node, StoredForecast
from fieldcast.gateway.store.store import Store
from fieldcast.gateway.wording import exact_span

_DIAGNOSTIC = {"entity_category": "diagnostic"}
_BATTERY = {"name": "Battery", "device_class": "voltage", "unit_of_measurement": "V"} | _DIAGNOSTIC
_KNOWN = {"name": "Hours known", "unit_of_measurement": "h"} | _DIAGNOSTIC
_STATUS = {"name": "Forecast status"} | _DIAGNOSTIC
_VALVE = {"name": "Valve", "device_class": "opening", "payload_on": "open", "payload_off": "closed"}
MIN_EXPIRY_S = 2 * 3600

Entities = dict[str, tuple[Any, dict[str, Any]]]  # by key: the value, and its description for discovery


class Publisher:
    def __init__(
        self,
        settings: GatewaySettings,
        mqtt: MqttSettings,
        broker: Broker,
        store: Store,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._settings, self._mqtt, self._broker, self._store = settings, mqtt, broker, store
        self._clock = clock
        self._announced: dict[str, str] = {}  # by topic
        self._live: set[str] = set()
        self._hub_announces = None if mqtt.zigbee2mqtt else False  # None until Zigbee2MQTT has said
        self._lock = threading.Lock()
        broker.on_connect.append(self._publish_all)
        if mqtt.zigbee2mqtt:
            broker.subscribe(f"{mqtt.zigbee2mqtt}/bridge/info", self._hear_hub)

    def publish(self, address: str) -> None:
        with self._lock:
            if not self._broker.connected or not (node := self._store.node(address)):
                return
            now, topic = self._clock(), f"{self._mqtt.topic}/{address}"
            is_live = _is_fresh(node, node.heard, now)
            forecasts = (
                self._store.forecasts(address, now - _lifetime_s(node), kinds=KINDS) if is_live else []
            )
            entities = self._readings(node, now) | _forecasts(forecasts, topic) | _health(node)
            if self._mqtt.discovery and self._hub_announces is not None:
                # Zigbee2MQTT knows all but the forecasts that the gateway makes.
                ours = _forecasts([made for made in forecasts if made.by_gateway], topic)
                self._announce(node, topic, entities, ours if self._hub_announces else entities)
            state = {key: value if is_live or key == "time" else None for key, (value, _) in entities.items()}
            self._broker.publish(f"{topic}/state", json.dumps(state), retain=True)
            self._broker.publish(f"{topic}/availability", "online" if is_live else "offline", retain=True)
            self._live = self._live | {address} if is_live else self._live - {address}

    def tick(self) -> None:
        """Withdraws the values of the nodes that have fallen silent."""
        for node in self._store.nodes():
            if node.address in self._live and not _is_fresh(node, node.heard, self._clock()):
                self.publish(node.address)

    def _publish_all(self) -> None:
        """A broker that has restarted may have lost what it retained."""
        with self._lock:
            self._announced.clear()
        for node in self._store.nodes():
            self.publish(node.address)

    def _hear_hub(self, message: MQTTMessage) -> None:
        if (announces := announces_devices(message.payload)) != self._hub_announces:
            self._hub_announces = announces
            self._publish_all()

    def _announce(self, node: Node, topic: str, entities: Entities, wanted: Entities) -> None:
        """An empty message takes back one that was retained before."""
        device, name = f"fieldcast_{node.address}", self._settings.name_of(node.address)
        shared = {
            "state_topic": f"{topic}/state",
            "availability": [{"topic": self._broker.status_topic}, {"topic": f"{topic}/availability"}],
            "availability_mode": "all",
            "expire_after": _lifetime_s(node),
            "device": {"identifiers": [device], "name": name, "manufacturer": "Fieldcast"},
        }
        for key, (_, description) in entities.items():
            own = {"unique_id": f"{device}_{key}", "value_template": f"{{{{ value_json.get('{key}') }}}}"}
            config = json.dumps(own | description | shared) if key in wanted else ""
            kind = "binary_sensor" if description is _VALVE else "sensor"
            config_topic = f"{self._mqtt.discovery_topic}/{kind}/{device}/{key}/config"
            if self._announced.get(config_topic) != config:
                self._announced[config_topic] = config
                self._broker.publish(config_topic, config, retain=True)

    def _readings(self, node: Node, now: float) -> Entities:
        if not (latest := self._store.latest_reading(node.address)):
            return {}
        entities: Entities = {
            "time": (_iso(latest.time), {"name": "Last reading", "device_class": "timestamp"} | _DIAGNOSTIC)
        }
        # Standard reports bring one channel at a time, and the others still hold.
        since = latest.time - MIN_EXPIRY_S
        for reading in [latest] if latest.is_numbered else self._store.readings(node.address, since):
            for name in reading.values:
                value = reading.possible(name) if _is_fresh(node, reading.time, now) else None
                state_class = "measurement_angle" if name == "wind_direction" else "measurement"
                entities[name] = value, describe(name) | {"state_class": state_class}
        return entities


def _forecasts(forecasts: list[StoredForecast], topic: str) -> Entities:
    """Forecasts follow their reading in several frames. Until then, the ones before stand."""
    entities = _hourly([made for made in forecasts if made.kind == HOUR], topic)
    for forecast in forecasts:
        if forecast.kind == KNOWN:
            entities["hours_known"] = forecast.usable, _KNOWN
        elif forecast.kind == FROST_BELOW:
            description = describe(forecast.quantity) | {"name": "Frost threshold"} | _DIAGNOSTIC
            entities[FROST_BELOW] = forecast.usable, description
        elif forecast.kind != HOUR:
            entities |= _at_horizon(forecast)
    return entities


def _at_horizon(forecast: StoredForecast) -> Entities:
    quantity, ahead, is_plain = forecast.quantity, exact_span(forecast.horizon_s), forecast.kind == VALUE
    kind, when = ("", f" in {ahead}") if is_plain else (f" {forecast.kind}", f" within {ahead}")
    word = kind.strip() or ("chance" if quantity in CHANCES else "forecast")
    key = f"{quantity}_{word}_{ahead.replace(' ', '')}"
    entities: Entities = {key: (forecast.usable, describe(quantity, kind + when))}
    if forecast.spread is not None:
        entities[f"{key}_spread"] = (
            forecast.spread,
            describe(quantity, f"{kind} spread{when}", is_spread=True),
        )
    if is_plain and quantity == "temperature" and forecast.horizon_s >= HOUR_S:
        entities["forecast_status"] = forecast.status.name.lower(), _STATUS
    return entities


def _hourly(points: list[StoredForecast], topic: str) -> Entities:
    """One entity, with the list as its attribute. An hour whose frame was lost keeps its earlier forecast."""
    if not points:
        return {}
    newest, quantity = points[-1].time, points[-1].quantity
    by_hour = {round((each.time + each.horizon_s - newest) / HOUR_S): each for each in points}
    hours = [
        {"datetime": _iso(each.time + each.horizon_s), quantity: each.usable}
        for hour, each in sorted(by_hour.items())
        if hour > 0
    ]
    description = describe_hourly(quantity) | {"json_attributes_topic": f"{topic}/state"}
    return {f"{quantity}_hourly": (hours, description)}


def _iso(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def _health(node: Node) -> Entities:
    entities: Entities = {}
    if health := node.health:
        entities["reset_cause"] = health.reset_cause.name.lower(), {"name": "Reset cause"} | _DIAGNOSTIC
        if health.battery_mv:
            entities["battery_voltage"] = health.battery_mv / 1000, _BATTERY
    if node.valve_open is not None:
        entities["valve"] = "open" if node.valve_open else "closed", _VALVE
    return entities


def _lifetime_s(node: Node) -> int:
    return max(MIN_EXPIRY_S, 3 * node.health.cadence_s if node.health else 0)


def _is_fresh(node: Node, when: float, now: float) -> bool:
    return abs(now - when) <= _lifetime_s(node)
