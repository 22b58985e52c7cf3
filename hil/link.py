"""Requests and replies over a serial port, with retries."""

import errno
import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fieldcast.forecaster.errors import CheckError, InputError
from fieldcast.hil.frames import END, REPLY, Fault, Frame, FrameKind, decode, encode

if TYPE_CHECKING:
    import serial

_POLL_S = 0.05
_FIRST_RETRY_S = 0.5
_LONGEST_RETRY_S = 2.0
_RESET = "was reset in mid-run. Check its power and cable; a stack overflow can also cause this"
_FAULTS: dict[int, str] = {
    Fault.NOT_STARTED: _RESET,
    Fault.STACK_OVERFLOW: "ran out of RAM: its stack overflowed. Use a smaller model or a larger board",
    Fault.BAD_REQUEST: "did not understand a request. Build and flash the firmware again",
    Fault.OUT_OF_ORDER: "received requests out of order. Check that no other program uses the port",
}


def open_port(port: str, baud: int, *, release_lines: bool = False) -> "serial.Serial":
    import serial  # It loads the system's terminal modules, which training can do without.

    try:
        line = serial.serial_for_url(
            port, baud, timeout=_POLL_S, write_timeout=5, exclusive=True, do_not_open=True
        )
        # pyserial applies DTR before RTS, so an ESP leaves reset with its boot pin already released.
        line.dtr = line.rts = not release_lines
        line.open()
        return line
    except (OSError, ValueError) as error:
        code = getattr(error, "errno", None)
        reason = os.strerror(code) if code else str(error)
        if code in (errno.EAGAIN, errno.EBUSY):
            reason = "another program is using it"
        raise InputError(f"Cannot open the port {port}: {reason}.") from error


class Link:
    def __init__(self, line: "serial.Serial", timeout_s: float) -> None:
        self._line = line
        self._timeout_s = timeout_s
        self._sequence = 0
        self._unfinished = b""
        self._finished: deque[bytes] = deque()
        self._heard_bytes = 0

    def failure(self, problem: str) -> CheckError:
        return CheckError(f"The board on {self._line.port} {problem}.")

    def await_ready(self, wait_s: float) -> bytes | None:
        """The identity that a board announces after a reset, if it comes in time."""
        with self._watching_port():
            ready = (frame for frame in self._frames(wait_s) if frame.kind == FrameKind.READY)
            return next((frame.payload for frame in ready), None)

    def request(self, kind: FrameKind, payload: bytes = b"") -> bytes:
        """The reply's payload. A retry keeps its sequence number, so the board acts on it only once."""
        self._sequence = (self._sequence + 1) % 256
        message = encode(Frame(kind, self._sequence, payload))
        self._heard_bytes = 0
        deadline = time.monotonic() + self._timeout_s
        wait_s = _FIRST_RETRY_S
        with self._watching_port():
            while (left_s := deadline - time.monotonic()) > 0:
                self._line.write(message)
                for frame in self._frames(min(wait_s, left_s)):
                    if frame.kind == kind | REPLY and frame.sequence == self._sequence:
                        return frame.payload
                    self._raise_if_fatal(frame, kind)
                wait_s = min(2 * wait_s, _LONGEST_RETRY_S)
        raise self._silence(kind)

    def _raise_if_fatal(self, frame: Frame, pending: FrameKind) -> None:
        if frame.kind == FrameKind.READY and pending in (FrameKind.STEP, FrameKind.STEP_ONLY):
            raise self.failure(_RESET)
        if frame.kind == FrameKind.FAULT and frame.payload:
            fault = frame.payload[0]
            # An overflow may have overwritten the sequence number.
            if frame.sequence == self._sequence or fault == Fault.STACK_OVERFLOW:
                raise self.failure(_FAULTS.get(fault, f"reported the unknown fault {fault}"))

    def _silence(self, pending: FrameKind) -> CheckError:
        symptom = "sent no valid reply" if self._heard_bytes else "did not answer"
        if pending == FrameKind.HELLO:
            advice = "Check the port, and that the firmware is on the board (`fieldcast flash`)"
        elif self._heard_bytes:
            advice = "Check its cable"
        else:
            advice = "The firmware has hung or crashed, or the board has lost power"
        return self.failure(f"{symptom} in {self._timeout_s:g} s. {advice}")

    def _frames(self, wait_s: float) -> Iterator[Frame]:
        """The intact frames that arrive within `wait_s`."""
        deadline = time.monotonic() + wait_s
        while self._finished or time.monotonic() < deadline:
            if not self._finished:
                received = self._line.read(self._line.in_waiting or 1)
                self._heard_bytes += len(received)
                *finished, self._unfinished = (self._unfinished + received).split(END)
                self._finished.extend(finished)
            elif frame := decode(self._finished.popleft()):
                yield frame

    @contextmanager
    def _watching_port(self) -> Iterator[None]:
        from serial import SerialTimeoutException

        try:
            yield
        except SerialTimeoutException as error:
            raise self.failure("takes no more data. The firmware has hung or crashed") from error
        except OSError as error:
            raise self.failure("was disconnected, or has crashed") from error
