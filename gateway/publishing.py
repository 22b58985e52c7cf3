"""Each node's state on MQTT, and the discovery messages that make it a device in Home Assistant."""

import json
import threading
from datetime import UTC, datetime
from typing import Any

from fieldcast.forecaster.channels import CHANNELS
from fieldcast.gateway.broker import Broker
from fieldcast.gateway.records import Node
from fieldcast.gateway.settings import GatewaySettings, MqttSettings
from fieldcast.gateway.store import Store
from fieldcast.gateway.wording import exact_span, label, unit

_DEVICE_CLASSES = {
    "temperature": "temperature",
    "dew_point": "temperature",
    "humidity": "humidity",
    "pressure": "atmospheric_pressure",
    "wind_speed": "wind_speed",
    "rain_rate": "precipitation_intensity",
    "rain_daily": "precipitation",
}
_DIAGNOSTIC = {"entity_category": "diagnostic"}
_BATTERY = {"name": "Battery", "device_class": "voltage", "unit_of_measurement": "V"} | _DIAGNOSTIC
_VALVE = {"name": "Valve", "device_class": "opening", "payload_on": "open", "payload_off": "closed"}
MIN_EXPIRY_S = 2 * 3600

Entities = dict[str, tuple[Any, dict[str, Any]]]  # by key: the value, and its description for discovery


class Publisher:
    def __init__(self, settings: GatewaySettings, mqtt: MqttSettings, broker: Broker, store: Store) -> None:
        self._settings, self._mqtt, self._broker, self._store = settings, mqtt, broker, store
        self._announced: dict[str, dict[str, str]] = {}
        self._lock = threading.Lock()
        broker.on_connect.append(self._publish_all)

    def publish(self, address: str) -> None:
        with self._lock:
            if not self._broker.connected or not (node := self._store.node(address)):
                return
            entities, topic = self._entities(node), f"{self._mqtt.topic}/{address}/state"
            if self._mqtt.discovery:
                self._announce(node, topic, entities)
            state = {key: value for key, (value, _) in entities.items()}
            self._broker.publish(topic, json.dumps(state), retain=True)

    def _publish_all(self) -> None:
        """A broker that has restarted may have lost what it retained."""
        with self._lock:
            self._announced.clear()
        for node in self._store.nodes():
            self.publish(node.address)

    def _announce(self, node: Node, state_topic: str, entities: Entities) -> None:
        device, announced = f"fieldcast_{node.address}", self._announced.setdefault(node.address, {})
        name = self._settings.name_of(node.address)
        shared = {
            "state_topic": state_topic,
            "availability_topic": self._broker.status_topic,
            "expire_after": _lifetime_s(node),
            "device": {"identifiers": [device], "name": name, "manufacturer": "Fieldcast"},
        }
        for key, (_, description) in entities.items():
            own = {"unique_id": f"{device}_{key}", "value_template": f"{{{{ value_json.get('{key}') }}}}"}
            config = json.dumps(description | own | shared)
            if announced.get(key) != config:
                announced[key] = config
                kind = "binary_sensor" if description is _VALVE else "sensor"
                self._broker.publish(
                    f"{self._mqtt.discovery_topic}/{kind}/{device}/{key}/config", config, retain=True
                )

    def _entities(self, node: Node) -> Entities:
        entities: Entities = {}
        if latest := self._store.latest_reading(node.address):
            when = datetime.fromtimestamp(latest.time, UTC).isoformat()
            entities["time"] = when, {"name": "Last reading", "device_class": "timestamp"} | _DIAGNOSTIC
            # Standard reports bring one channel at a time, and the others still hold.
            since = latest.time - MIN_EXPIRY_S
            for reading in [latest] if latest.is_numbered else self._store.readings(node.address, since):
                for name in reading.values:
                    entities[name] = reading.possible(name), _describe(name) | {"state_class": "measurement"}
        # Forecasts follow their reading in several frames. Until then, the ones before stand.
        for forecast in self._store.forecasts(node.address, node.heard - _lifetime_s(node)):
            quantity, ahead = forecast.quantity, exact_span(forecast.horizon_s)
            key = f"{quantity}_{'forecast' if quantity in CHANNELS else 'chance'}_{ahead.replace(' ', '')}"
            entities[key] = forecast.usable, _describe(quantity, f" in {ahead}")
            if forecast.spread is not None:
                spread = {"name": f"{label(quantity).capitalize()} spread in {ahead}"}
                entities[f"{key}_spread"] = forecast.spread, spread | {"unit_of_measurement": unit(quantity)}
        if health := node.health:
            entities["reset_cause"] = health.reset_cause.name.lower(), {"name": "Reset cause"} | _DIAGNOSTIC
            if health.battery_mv:
                entities["battery_voltage"] = health.battery_mv / 1000, _BATTERY
        if node.valve_open is not None:
            entities["valve"] = "open" if node.valve_open else "closed", _VALVE
        return entities


def _lifetime_s(node: Node) -> int:
    return max(MIN_EXPIRY_S, 3 * node.health.cadence_s if node.health else 0)


def _describe(quantity: str, suffix: str = "") -> dict[str, Any]:
    description = {"name": label(quantity).capitalize() + suffix, "unit_of_measurement": unit(quantity)}
    return description | ({"device_class": _DEVICE_CLASSES[quantity]} if quantity in _DEVICE_CLASSES else {})
