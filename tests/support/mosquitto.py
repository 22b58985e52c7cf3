"""A real broker on loopback, and the last message of each of its topics."""

import json
import os
import shutil
import socket
import subprocess

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from support.coordinator import wait_for


class Mosquitto:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._config = folder / "mosquitto.conf"
        self._config.write_text(f"listener {self.port} 127.0.0.1\nallow_anonymous true\nlog_dest none\n")

    def start(self):
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        self._process = subprocess.Popen([program, "-c", self._config])
        self.seen, self.client = {}, Client(CallbackAPIVersion.VERSION2)
        self.client.on_message = lambda *event: self.seen.update({event[2].topic: event[2].payload.decode()})
        wait_for(self._connects)
        self.client.subscribe("#")
        self.client.loop_start()

    def stop(self):
        self.client.disconnect()
        self.client.loop_stop()
        self._process.terminate()
        self._process.wait()

    def json(self, topic, key):
        wait_for(lambda: f'"{key}"' in self.seen.get(topic, ""))
        return json.loads(self.seen[topic])

    def _connects(self):
        try:
            return self.client.connect("127.0.0.1", self.port) == 0
        except ConnectionRefusedError:
            return False

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
