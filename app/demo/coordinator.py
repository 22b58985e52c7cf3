"""A simulated XBee coordinator on a pseudo-terminal: the gateway's end of the simulated radio."""

import os
import queue
import select
import threading
import tty
from contextlib import suppress
from typing import Self

from digi.xbee.exception import InvalidPacketException
from digi.xbee.models.mode import OperatingMode
from digi.xbee.models.status import ATCommandStatus
from digi.xbee.packets.common import ATCommPacket, ATCommResponsePacket, ExplicitAddressingPacket
from digi.xbee.packets.factory import build_frame

from fieldcast.demo.world import Message, split_frames
from fieldcast.forecaster.zigbee import FIELDCAST_CLUSTER
from fieldcast.gateway.radio import wire

_PARAMETERS = {"AP": 2, "AO": 1}
_POLL_S = 0.05


class Coordinator:
    """While a node waits for a receipt, virtual time stands still, for up to `patience_s` of real time."""

    def __init__(self) -> None:
        self.patience_s = 5.0
        self.attended = True  # False while no gateway has the port
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        self.port = os.ttyname(self._theirs)
        self._outgoing: queue.Queue[Message] = queue.Queue()
        self._stream, self._reading = b"", threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._listen, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()
        os.close(self._ours)
        os.close(self._theirs)

    def exchange(self, arriving: list[bytes]) -> list[Message]:
        if not self.attended:
            return []
        # The listener may lag, and virtual time must not pass over a command that is already written.
        self._take_written()
        os.write(self._ours, b"".join(arriving))
        awaited, messages = sum(map(_is_reading, arriving)), []
        with suppress(queue.Empty):
            while True:
                messages.append(self._outgoing.get(block=awaited > 0, timeout=self.patience_s))
                awaited -= messages[-1].cluster == FIELDCAST_CLUSTER
        return messages

    def _listen(self) -> None:
        while not self._closing.is_set():
            if select.select([self._ours], [], [], _POLL_S)[0]:
                self._take_written()

    def _take_written(self) -> None:
        with self._reading:
            stream = self._stream
            while select.select([self._ours], [], [], 0)[0]:
                stream += os.read(self._ours, 4096)
            packets = [_parsed(frame) for frame in split_frames(stream)]
            self._stream = stream[stream.rfind(b"\x7e") :] if packets and packets[-1] is None else b""
            for packet in packets:
                if isinstance(packet, ATCommPacket):
                    value = bytearray([_PARAMETERS.get(packet.command, 0)])
                    answer = ATCommResponsePacket(packet.frame_id, packet.command, ATCommandStatus.OK, value)
                    os.write(self._ours, answer.output(escaped=True))
                elif isinstance(packet, ExplicitAddressingPacket):
                    address = int.from_bytes(packet.x64bit_dest_addr.address)
                    self._outgoing.put(Message(address, packet.cluster_id, bytes(packet.rf_data)))


def _parsed(frame: bytearray) -> object:
    try:
        return build_frame(frame, OperatingMode.ESCAPED_API_MODE)
    except (InvalidPacketException, IndexError, ValueError):
        return None


def _is_reading(escaped: bytes) -> bool:
    for packet in map(_parsed, split_frames(escaped)):
        with suppress(AttributeError, TypeError, wire.MalformedFrameError):
            return isinstance(wire.decode(packet.cluster_id, bytes(packet.rf_data)), wire.ReadingReport)  # type: ignore[attr-defined]
    return False
