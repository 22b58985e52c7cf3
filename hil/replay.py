"""Replays readings through a board, real or emulated, and collects its answers and measurements."""

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fieldcast.forecaster.errors import InputError
from fieldcast.hil.boards import Board
from fieldcast.hil.build.image import Firmware
from fieldcast.hil.emulate.emulator import emulate
from fieldcast.hil.frames import PROTOCOL_VERSION, FrameKind
from fieldcast.hil.link import Link, open_port

_IDENTITY = struct.Struct("<BBHHHII")
_METERS = np.dtype([("model_count", "<u4"), ("step_stack", "<u2"), ("model_stack", "<u2")])
# Timing the model alone costs as much as a step, so it is done about this often, evenly over a replay.
_MODEL_TIMINGS = 256
# A batch of slow steps must end well before the link sends it again.
_BATCH_S = 0.15


@dataclass(frozen=True)
class Identity:
    protocol_version: int
    batch: int  # The most readings that one request may hold.
    inputs: int
    outputs: int
    state_bytes: int
    model_hash: int
    ram_bytes: int


@dataclass(frozen=True)
class Replay:
    """A board's answers, one row a reading. Counts are in the board's `step_unit`."""

    values: NDArray[np.int16]
    status: NDArray[np.uint8]
    events: NDArray[np.uint8]
    step_counts: NDArray[np.int64]
    model_counts: NDArray[np.int64]  # The model alone, timed after the steps in `model_steps`.
    model_steps: NDArray[np.int64]
    state_bytes: int
    stack_bytes: int
    model_stack_bytes: int

    def ram_bytes(self, firmware: Firmware) -> int:
        return firmware.static_ram_bytes + self.state_bytes + self.stack_bytes


class Device:
    def __init__(self, link: Link, board: Board, identity: bytes) -> None:
        self._link = link
        self.board = board
        if identity[:1] != bytes([PROTOCOL_VERSION]) or len(identity) != _IDENTITY.size:
            raise link.failure(
                f"speaks protocol version {int.from_bytes(identity[:1])}, not {PROTOCOL_VERSION}. "
                "Build and flash the firmware again"
            )
        self.identity = Identity(*_IDENTITY.unpack(identity))
        if self.identity.ram_bytes != board.ram_bytes:
            raise link.failure(
                f"is not the {board.title}: it has {self.identity.ram_bytes:,} bytes of RAM, "
                f"not {board.ram_bytes:,}"
            )
        inputs, outputs = self.identity.inputs, self.identity.outputs
        self._reading = np.dtype([("time", "<u4"), ("values", "<i2", (inputs,))])
        self._answer = np.dtype(
            [("count", "<u4"), ("values", "<i2", (outputs,)), ("status", "u1", (outputs,)), ("events", "u1")]
        )

    def require_model(self, model_hash: int) -> None:
        if self.identity.model_hash != model_hash:
            raise self._link.failure(
                f"holds the model {self.identity.model_hash:08x}, not {model_hash:08x}. "
                "Build and flash this model first"
            )

    def replay(
        self,
        times: NDArray[np.integer],
        readings: NDArray[np.integer],
        progress: Callable[[int], None] | None = None,
    ) -> Replay:
        """Steps a fresh state through the readings. `progress` gets the steps done since its last call."""
        records = self._pack(np.asarray(times), np.asarray(readings))
        answers = np.empty(len(records), self._answer)
        meter_bytes = bytearray()
        model_steps, model_counts = [], []
        stride = max(1, len(records) // _MODEL_TIMINGS)
        largest = min(self.identity.batch, stride)
        done, size, slowest = 0, 1, 1
        self._link.request(FrameKind.START)
        while done < len(records):
            batch = records[done : done + size]
            timed = -done % stride < len(batch)  # it holds a multiple of the stride
            reply = self._link.request(FrameKind.STEP if timed else FrameKind.STEP_ONLY, batch.tobytes())
            if len(reply) != _METERS.itemsize + len(batch) * self._answer.itemsize:
                raise self._link.failure("sent a reply of the wrong length")
            meter_bytes += reply[: _METERS.itemsize]
            fresh = np.frombuffer(reply, self._answer, offset=_METERS.itemsize)
            answers[done : done + len(batch)] = fresh
            done += len(batch)
            if timed:
                model_steps.append(done - 1)
                model_counts.append(int.from_bytes(reply[:4], "little"))
            # The model's own time shows what is coming while a warming-up step still skips it.
            slowest = max(slowest, int(fresh["count"].max()), model_counts[-1])
            size = max(1, min(largest, int(_BATCH_S * self.board.clock_hz) // slowest))
            if progress:
                progress(len(batch))
        meters = np.frombuffer(meter_bytes, _METERS)
        return Replay(
            values=answers["values"].copy(),
            status=answers["status"].copy(),
            events=answers["events"].copy(),
            step_counts=answers["count"].astype(np.int64),
            model_counts=np.array(model_counts, np.int64),
            model_steps=np.array(model_steps, np.int64),
            state_bytes=self.identity.state_bytes,
            stack_bytes=int(meters["step_stack"].max(initial=0)),
            model_stack_bytes=int(meters["model_stack"].max(initial=0)),
        )

    def _pack(self, times: NDArray[np.integer], readings: NDArray[np.integer]) -> NDArray[np.void]:
        if times.ndim != 1 or readings.shape != (len(times), self.identity.inputs):
            raise InputError(
                f"The board takes one time and {self.identity.inputs} readings a step, "
                f"but got times of shape {times.shape} and readings of shape {readings.shape}."
            )
        records = np.empty(len(times), self._reading)
        with np.errstate(invalid="ignore"):
            records["time"], records["values"] = times, readings
        if not (np.array_equal(records["time"], times) and np.array_equal(records["values"], readings)):
            raise InputError("Times must be unsigned 32-bit integers, and readings signed 16-bit integers.")
        return records


@contextmanager
def connect(port: str, board: Board, timeout_s: float = 8.0) -> Iterator[Device]:
    """`timeout_s` is how long one request may go unanswered, retries included."""
    with open_port(port, board.baud, release_lines=board.lines_reset) as line:
        link = Link(line, timeout_s)
        # Opening the port resets an Arduino. Bytes sent before its bootloader has left would keep it there.
        announced = link.await_ready(min(board.boot_s, timeout_s))
        yield Device(link, board, announced or link.request(FrameKind.HELLO))


@contextmanager
def running(firmware: Firmware, port: str | None = None) -> Iterator[Device]:
    """The board on `port`, which must hold the firmware already, or else an emulated one."""
    with nullcontext(port) if port else emulate(firmware) as line, connect(line, firmware.board) as device:
        yield device


def replay_emulated(firmware: Firmware, times: NDArray[np.integer], readings: NDArray[np.integer]) -> Replay:
    with running(firmware) as device:
        return device.replay(times, readings)
