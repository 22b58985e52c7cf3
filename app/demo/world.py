"""Emulated nodes on one virtual clock, joined to a coordinator by a radio that may misbehave."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from digi.xbee.exception import InvalidPacketException
from digi.xbee.models.address import XBee16BitAddress, XBee64BitAddress
from digi.xbee.models.mode import OperatingMode
from digi.xbee.packets.common import ExplicitAddressingPacket, ExplicitRXIndicatorPacket

from fieldcast.forecaster.frontend.channels import CHANNELS, MISSING
from fieldcast.forecaster.station_log import StationLog
from fieldcast.forecaster.zigbee import ENDPOINT, PROFILE
from fieldcast.hil.emulate.stepper import SteppedChip

SENSOR_UART, RADIO_UART = 0, 1
COORDINATOR = 0
_START = b"\x7e"
_VALVE_BIT = 1
_SLICE_MS = 5000  # how far one chip may run ahead of another


@dataclass(frozen=True)
class Message:
    """A ZCL frame between the coordinator and the node at `address`."""

    address: int
    cluster: int
    payload: bytes

    def as_received(self, from_coordinator: bool) -> bytes:
        """The escaped API frame that the receiving XBee puts out."""
        source = COORDINATOR if from_coordinator else self.address
        long, short = (
            XBee64BitAddress(bytearray(source.to_bytes(8))),
            XBee16BitAddress(bytearray(source.to_bytes(8)[-2:])),
        )
        packet = ExplicitRXIndicatorPacket(
            long, short, ENDPOINT, ENDPOINT, self.cluster, PROFILE, 1, bytearray(self.payload)
        )
        return bytes(packet.output(escaped=True))


def split_frames(stream: bytes) -> list[bytearray]:
    """Unescaped. In this mode the start byte appears nowhere else."""
    return [
        ExplicitAddressingPacket.unescape_data(bytearray(_START + part)) for part in stream.split(_START)[1:]
    ]


@dataclass
class Air:
    """Loses, repeats or corrupts a share of the frames, a third of that share each."""

    faulty_share: float = 0.0
    seed: int = 0
    _random: random.Random = field(init=False)

    def __post_init__(self) -> None:
        self._random = random.Random(self.seed)

    def carry(self, frame: bytes) -> list[bytes]:
        if self._random.random() >= self.faulty_share:
            return [frame]
        at = self._random.randrange(len(frame))
        corrupted = frame[:at] + bytes([frame[at] ^ 1 << self._random.randrange(8)]) + frame[at + 1 :]
        return self._random.choice([[], [frame, frame], [corrupted]])


@dataclass
class EmulatedNode:
    address: int
    chip: SteppedChip
    sense: Callable[[float], np.ndarray] | None = None  # from the time to each channel's count
    sampled: list[tuple[float, np.ndarray]] = field(default_factory=list)
    valve_changes: list[tuple[float, bool]] = field(default_factory=list)

    @property
    def valve_open(self) -> bool:
        return bool(self.valve_changes) and self.valve_changes[-1][1]


def replaying(log: StationLog, lag_s: float = 0) -> Callable[[float], np.ndarray]:
    """Sensors that give the log's reading nearest the time less `lag_s`."""
    absent = np.full(len(log.times), np.nan)
    counts = np.column_stack(
        [channel.to_counts(log.values.get(name, absent)) for name, channel in CHANNELS.items()]
    )

    def sense(time: float) -> np.ndarray:
        row = min(int(np.searchsorted(log.times, time - lag_s - log.cadence_s / 2)), len(counts) - 1)
        near = abs(log.times[row] - (time - lag_s)) <= log.cadence_s / 2
        return counts[row] if near else np.full(len(CHANNELS), MISSING, np.int16)

    return sense


class World:
    """`exchange` gets what reaches the coordinator as API frames, and returns what it has to send."""

    def __init__(
        self,
        nodes: list[EmulatedNode],
        start: float,
        exchange: Callable[[list[bytes]], list[Message]],
        air: Air,
    ) -> None:
        self.nodes, self.air, self.now = nodes, air, start
        self._start, self._exchange = start, exchange
        self.heard: list[tuple[float, Message]] = []  # all that the nodes sent

    def advance(self, seconds: float) -> None:
        end_ms = round(1000 * (self.now - self._start + seconds))
        while (slowest := min(node.chip.now_ms for node in self.nodes)) < end_ms:
            self._deliver([])
            for node in self.nodes:
                while node.chip.now_ms < min(slowest + _SLICE_MS, end_ms):
                    self._run(node, min(slowest + _SLICE_MS, end_ms))

    def _run(self, node: EmulatedNode, until_ms: int) -> None:
        output = node.chip.run(until_ms)
        time = self._start + node.chip.now_ms / 1000
        self.now = max(self.now, time)
        if bool(output.port_a & _VALVE_BIT) != node.valve_open:
            node.valve_changes.append((time, not node.valve_open))
        if output.uarts[SENSOR_UART] and node.sense:
            node.sampled.append((time, counts := node.sense(time)))
            node.chip.send(SENSOR_UART, counts.astype("<i2").tobytes())
        arriving = []
        for frame in split_frames(output.uarts[RADIO_UART]):
            try:
                packet = ExplicitAddressingPacket.create_packet(frame, OperatingMode.ESCAPED_API_MODE)
            except InvalidPacketException:  # cut short by a reset
                continue
            message = Message(node.address, packet.cluster_id, bytes(packet.rf_data))
            self.heard.append((time, message))
            arriving += self.air.carry(message.as_received(from_coordinator=False))
        if arriving:
            self._deliver(arriving)

    def _deliver(self, arriving: list[bytes]) -> None:
        for message in self._exchange(arriving):
            for node in (node for node in self.nodes if node.address == message.address):
                for frame in self.air.carry(message.as_received(from_coordinator=True)):
                    node.chip.send(RADIO_UART, frame)
