"""The connection to an MQTT broker, which comes back by itself."""

import logging
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from fieldcast.gateway.settings import MqttSettings

_log = logging.getLogger(__name__)


class Broker:
    """Nothing is queued while the broker is away: a late frame or valve command is worse than none."""

    def __init__(self, settings: MqttSettings) -> None:
        self._settings = settings
        self.status_topic = f"{settings.topic}/status"
        self.on_connect: list[Callable[[], None]] = []
        self._topics: list[str] = []
        self._has_warned = False
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        client.enable_logger(_log)
        client.suppress_exceptions = True  # logged, rather than the end of its thread
        client.on_connect, client.on_connect_fail = self._greet, lambda *_: self._warn("no connection")
        client.will_set(self.status_topic, "offline", retain=True)
        client.reconnect_delay_set(1, 30)
        if settings.username:
            client.username_pw_set(settings.username, settings.password)
        if settings.tls:
            client.tls_set()

    @property
    def connected(self) -> bool:
        return self._client.is_connected()

    def subscribe(self, topic: str, handler: Callable[[MQTTMessage], None]) -> None:
        self._topics.append(topic)
        self._client.message_callback_add(topic, lambda _client, _data, message: handler(message))

    def publish(self, topic: str, payload: str, *, retain: bool = False) -> None:
        self._client.publish(topic, payload, retain=retain)

    def start(self) -> None:
        self._client.connect_async(self._settings.host, self._settings.port)
        self._client.loop_start()

    def close(self) -> None:
        self.publish(self.status_topic, "offline", retain=True)
        self._client.disconnect()
        self._client.loop_stop()

    def _greet(self, client: Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            self._warn(str(reason))
            return
        self._has_warned = False
        for topic in self._topics:
            client.subscribe(topic)
        self.publish(self.status_topic, "online", retain=True)
        for callback in self.on_connect:
            callback()

    def _warn(self, problem: str) -> None:
        if not self._has_warned:
            _log.warning("MQTT at %s:%s: %s. Trying on.", self._settings.host, self._settings.port, problem)
        self._has_warned = True
