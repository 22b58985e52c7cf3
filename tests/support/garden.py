"""Drives the irrigation rule and the gateway's page."""

import random
from datetime import UTC
from http.client import HTTPConnection
from urllib.parse import urlsplit

from fieldcast.gateway.irrigation.orders import Irrigation
from fieldcast.gateway.radio.wire import decode
from fieldcast.gateway.settings import IrrigationSettings
from support import coordinator as air
from support.coordinator import NODE, START, VALVE

GAUGE = {"counts": (1500, 0), "mask": 0b100001}
MILD = (0, 0, 1500, 30)


def rule_of(**given):
    return IrrigationSettings(**{"valve": VALVE, "sensor": NODE, "times": ["06:00"]} | given)


class Garden:
    """The rule, with a valve that follows docs/internals/radio.md, over a link that may lose frames."""

    def __init__(self, store, clock):
        self.store, self.clock, self.loss, self.chance = store, clock, 0, random.Random(1)
        self.commands, self.closes_at, self.sequence, self.last_number = [], 0, 0, None

    def start(self, **given):
        self.irrigation = Irrigation(rule_of(**given), UTC, self.store, self.deliver, self.clock)
        self.answers = []

    @property
    def is_open(self):
        return self.clock.now < self.closes_at

    @property
    def log(self):
        return [f"{decision.action}: {decision.reason}" for decision in reversed(self.store.decisions())]

    def weather(self, *entries, horizon=600, **fields):
        self.sequence += 1
        self.store.add_reading(NODE, decode(*air.reading(self.sequence, **fields)), self.clock.now)
        self.store.add_forecast(NODE, decode(*air.forecast(self.sequence, *entries, horizon=horizon)))

    def deliver(self, address, cluster, frame):
        seconds = int.from_bytes(frame[4:6], "little") / 10
        assert (address, cluster) == (VALVE, air.ON_OFF) and frame[2] in (0x42, 0)
        self.commands.append((self.clock.now - START, seconds))
        if self.chance.random() >= self.loss:
            if frame[1] != self.last_number:
                self.closes_at, self.last_number = self.clock.now + seconds, frame[1]
            self.answers.append(self.is_open)

    def run(self, seconds, step=10):
        for _ in range(0, seconds, step):
            self.irrigation.tick()
            answers, self.answers = self.answers + [self.is_open] * (self.clock.now % 60 == 0), []
            for answer in answers:
                if self.chance.random() >= self.loss:
                    self.irrigation.hear(VALVE, answer)
            self.clock.now += step


def ask(gateway, path, body=None, **headers):
    connection = HTTPConnection(urlsplit(gateway.url).netloc, timeout=20)
    connection.request("GET" if body is None else "POST", path, body, headers)
    with connection.getresponse() as response:
        answer = response.status, response.read().decode()
    connection.close()
    return answer
