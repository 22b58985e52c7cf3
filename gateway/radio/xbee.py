"""An XBee coordinator in API mode 2 on a serial port.

digi-xbee builds and parses the frames. Its device class is not used: it hands frames to a pool of threads,
which loses their order, and it does not survive an unplugged adapter.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator

import serial
from digi.xbee.models.address import XBee16BitAddress, XBee64BitAddress
from digi.xbee.models.mode import OperatingMode
from digi.xbee.packets.base import XBeeAPIPacket
from digi.xbee.packets.common import (
    ATCommPacket,
    ATCommResponsePacket,
    ExplicitAddressingPacket,
    ExplicitRXIndicatorPacket,
)
from digi.xbee.packets.factory import build_frame

from fieldcast.forecaster.errors import CheckError, InputError
from fieldcast.forecaster.zigbee import ENDPOINT, PROFILE

ANSWER_S = 3.0
REOPEN_S = 1.0
MAX_ESCAPED_BYTES = 4096
_START, _ESCAPE = b"\x7e", b"\x7d"
_log = logging.getLogger(__name__)


class XBeeRadio:
    def __init__(
        self, port: str, baud: int, on_frame: Callable[[str, int, bytes], None], on_damage: Callable[[], None]
    ) -> None:
        self._port, self._baud, self._on_frame, self._on_damage = port, baud, on_frame, on_damage
        self._pending = b""
        self._writing, self._stopping = threading.Lock(), threading.Event()
        self.connected = False
        self._open()
        self._thread = threading.Thread(target=self._listen, name="xbee", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()
        self._serial.close()

    def send(self, address: str, cluster: int, payload: bytes) -> None:
        """Frame id 0 asks for no transmit status: only the node's own answer counts as delivery."""
        target = XBee64BitAddress.from_hex_string(address), XBee16BitAddress.UNKNOWN_ADDRESS
        try:
            self._write(
                ExplicitAddressingPacket(0, *target, ENDPOINT, ENDPOINT, cluster, PROFILE, rf_data=payload)
            )
        except OSError as error:
            _log.warning("Cannot write to %s: %s", self._port, error)

    def _write(self, packet: XBeeAPIPacket) -> None:
        with self._writing:
            self._serial.write(packet.output(escaped=True))

    def _open(self) -> None:
        try:
            self._serial = serial.serial_for_url(
                self._port, self._baud, timeout=0.1, write_timeout=ANSWER_S, exclusive=True
            )
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot open {self._port}: {error}") from error
        try:
            mode, options = self._ask("AP"), self._ask("AO")
            if mode != 2 or not options & 1:
                raise CheckError(
                    f"The XBee on {self._port} has AP={mode} and AO={options}. Set AP=2 and AO=1."
                )
        except BaseException:
            self._serial.close()
            raise
        self.connected = True

    def _ask(self, command: str) -> int:
        deadline, next_try = time.monotonic() + ANSWER_S, 0.0
        try:
            while (now := time.monotonic()) < deadline:
                if now >= next_try:
                    self._write(ATCommPacket(1, command))
                    next_try = now + ANSWER_S / 4
                for packet in self._read():
                    if isinstance(packet, ATCommResponsePacket) and packet.command == command:
                        return int.from_bytes(packet.command_value or b"")
        except OSError as error:
            raise InputError(f"Cannot use {self._port}: {error}") from error
        raise CheckError(f"No XBee answers on {self._port} at {self._baud} baud. It needs AP=2 and AO=1.")

    def _listen(self) -> None:
        while not self._stopping.is_set():
            try:
                for packet in self._read():
                    if isinstance(packet, ExplicitRXIndicatorPacket) and packet.profile_id == PROFILE:
                        address = bytes(packet.x64bit_source_addr.address).hex()
                        self._on_frame(address, packet.cluster_id, bytes(packet.rf_data or b""))
            except OSError as error:
                _log.warning("Lost %s, and waiting for it to return: %s", self._port, error)
                self._reopen()

    def _reopen(self) -> None:
        self.connected = False
        with self._writing:
            self._serial.close()
        while not self.connected and not self._stopping.wait(REOPEN_S):
            try:
                self._open()
            except (InputError, CheckError) as error:
                _log.debug("%s", error)

    def _read(self) -> Iterator[XBeeAPIPacket]:
        """A start byte is never data in this mode, so a damaged frame cannot swallow the next."""
        self._pending += self._serial.read(self._serial.in_waiting or 1)
        pieces, self._pending = self._pending.split(_START)[1:], b""
        for number, piece in enumerate(pieces, 1):
            frame = XBeeAPIPacket.unescape_data(bytearray(_START + piece.removesuffix(_ESCAPE)))
            size = int.from_bytes(frame[1:3]) + 4
            if len(frame) < size and number == len(pieces) and len(piece) < MAX_ESCAPED_BYTES:
                self._pending = _START + piece
                return
            try:
                packet = build_frame(frame[:size], OperatingMode.ESCAPED_API_MODE)
            except Exception:  # its parsers raise all kinds on short or odd frames
                self._on_damage()
            else:
                yield packet
