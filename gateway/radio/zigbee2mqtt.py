"""Zigbee2MQTT as the radio, and the external converter that passes frames through it."""

import json
from collections.abc import Callable
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from paho.mqtt.client import MQTTMessage

from fieldcast.forecaster import zigbee
from fieldcast.forecaster.frontend.channels import CHANNELS, NAME_PATTERN
from fieldcast.forecaster.frontend.cleaning import Status
from fieldcast.forecaster.outputs import CHANCES
from fieldcast.gateway.mqtt.broker import Broker
from fieldcast.gateway.mqtt.sensors import describe, describe_hourly
from fieldcast.gateway.radio.wire import FIXED, Message, StandardReport
from fieldcast.gateway.settings import parse_address
from fieldcast.gateway.wording import label, unit

VENDOR, NODE_MODEL, VALVE_MODEL = "Fieldcast", "fieldcast-node", "fieldcast-valve"  # in the Basic cluster
# Zigbee2MQTT repeats every property from its cache in later messages, except those named action_*.
FRAME_IN, FRAME_OUT = "action_fieldcast", "fieldcast_frame"
MAX_STATE_BYTES, MAX_DEVICE_LIST_BYTES = 2**16, 2**25


class Zigbee2MqttRadio:
    def __init__(
        self,
        broker: Broker,
        base: str,
        on_frame: Callable[[str, int, bytes], None],
        on_message: Callable[[str, Message], None],
        on_damage: Callable[[], None],
    ) -> None:
        self._broker, self._base = broker, base
        self._on_frame, self._on_message, self._on_damage = on_frame, on_message, on_damage
        self._other_makers: dict[str, str] = {}  # addresses by friendly name
        self._ours: dict[str, str] = {}
        broker.subscribe(f"{base}/#", self._receive)

    @property
    def connected(self) -> bool:
        return self._broker.connected

    def send(self, address: str, cluster: int, payload: bytes) -> None:
        frame = {FRAME_OUT: {"cluster": cluster, "zcl": payload.hex()}}
        self._broker.publish(f"{self._base}/0x{address}/set", json.dumps(frame))

    def _receive(self, message: MQTTMessage) -> None:
        name, payload = message.topic.removeprefix(f"{self._base}/"), message.payload
        try:
            if name == "bridge/devices":
                self._learn_devices(_parse(payload, MAX_DEVICE_LIST_BYTES))
            elif message.retain or name.startswith("bridge/"):
                return  # a retained message is of unknown age
            elif name in self._other_makers:
                self._take_measurements(self._other_makers[name], _parse(payload, MAX_STATE_BYTES))
            elif name in self._ours and (frame := _parse(payload, MAX_STATE_BYTES).get(FRAME_IN)):
                if parse_address(frame["address"]) != self._ours[name]:
                    raise ValueError("a device speaks only for itself")
                self._on_frame(self._ours[name], int(frame["cluster"]), bytes.fromhex(frame["zcl"]))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
            self._on_damage()

    def _learn_devices(self, devices: list[dict[str, Any]]) -> None:
        ours: dict[str, str] = {}
        others: dict[str, str] = {}
        for device in devices:
            group = ours if device.get("model_id") in (NODE_MODEL, VALVE_MODEL) else others
            group[device["friendly_name"]] = parse_address(device["ieee_address"])
        self._ours, self._other_makers = ours, others

    def _take_measurements(self, address: str, state: dict[str, Any]) -> None:
        values: dict[str, float | None] = {
            name: float(state[name])
            for name in zigbee.STANDARD
            if type(state.get(name)) in (int, float) and abs(state[name]) < 2**16
        }
        if values:
            self._on_message(address, StandardReport(values))


def announces_devices(info: bytes | bytearray) -> bool:
    """Whether Zigbee2MQTT itself tells Home Assistant of its devices, by its `bridge/info`."""
    try:
        setting = _parse(info, MAX_DEVICE_LIST_BYTES)["config"]["homeassistant"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return False
    return bool(setting.get("enabled", True) if isinstance(setting, dict) else setting)


def _parse(payload: bytes | bytearray, limit: int) -> Any:
    if len(payload) > limit:
        raise ValueError("too long")
    return json.loads(payload)


def converter_source(*, gateway_sends_receipts: bool) -> str:
    quantities = [
        {"name": name, "label": label(name).capitalize(), "unit": unit(name), "chance": name in CHANCES}
        | {"scale": fixed.scale, "offset": fixed.offset}
        for name, fixed in FIXED.items()
    ]
    # Home Assistant converts a value to the user's units only if it has a device class.
    classes = {
        unit(name): [describe(name, is_spread=is_spread).get("device_class") for is_spread in (False, True)]
        for name in zigbee.MASKED
        if unit(name) not in ("%", "°")
    }
    loader = PackageLoader("fieldcast.gateway.radio")
    templates = Environment(loader=loader, undefined=StrictUndefined, keep_trailing_newline=True)
    return templates.get_template("converter.mjs.j2").render(
        zigbee=zigbee,
        quantities=quantities,
        units={name: channel.unit for name, channel in CHANNELS.items() if name not in FIXED},
        classes=classes,
        hourly_sensor=describe_hourly("temperature"),
        name_pattern=NAME_PATTERN.pattern,
        statuses=[status.name.lower() for status in Status],
        causes=[cause.name.lower() for cause in zigbee.ResetCause],
        gateway_sends_receipts=gateway_sends_receipts,
        vendor=VENDOR,
        node_model=NODE_MODEL,
        valve_model=VALVE_MODEL,
        frame_in=FRAME_IN,
        frame_out=FRAME_OUT,
    )
