"""The serial link over a bad line: a relay between the host and the emulated board edits what passes."""

import os
import select
import threading
import tty
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import pytest
import serial

from fieldcast.forecaster.errors import CheckError, InputError
from fieldcast.hil import link
from fieldcast.hil.boards import BOARDS
from fieldcast.hil.emulate.emulator import emulate
from fieldcast.hil.frames import END, REPLY, Frame, FrameKind, decode, encode
from fieldcast.hil.replay import connect

UNO = replace(BOARDS["uno"], boot_s=0.05)


@contextmanager
def terminal():
    near, far = os.openpty()
    tty.setraw(far)
    with os.fdopen(near, "r+b", buffering=0) as stream, os.fdopen(far):
        yield stream, os.ttyname(far)


@pytest.fixture
def relay(probe_firmware, monkeypatch):
    """Gives a port to a board that does not reset on opening. An edit turns a frame into bytes."""
    monkeypatch.setattr(link, "_FIRST_RETRY_S", 0.02)
    stop = threading.Event()

    def pump(host, board, to_board, to_host):
        routes = {host: (board, to_board), board: (host, to_host)}
        unfinished = dict.fromkeys(routes, b"")
        while not stop.is_set():
            for source in select.select(list(routes), [], [], 0.01)[0]:
                *finished, unfinished[source] = (unfinished[source] + os.read(source.fileno(), 4096)).split(
                    END
                )
                target, edit = routes[source]
                for frame in filter(None, map(decode, finished)):
                    if (passed := edit(frame)) is None:
                        host.close()
                        return
                    target.write(passed)

    with ExitStack() as stack:

        def start(to_board=encode, to_host=encode):
            board = stack.enter_context(serial.Serial(stack.enter_context(emulate(probe_firmware("uno")))))
            board.read(20)  # The announcement, so that the board is up before the host connects.
            host, port = stack.enter_context(terminal())
            thread = threading.Thread(target=pump, args=(host, board, to_board, to_host))
            thread.start()
            stack.callback(thread.join)
            stack.callback(stop.set)
            return port

        yield start


DAMAGE = {
    "lost frame": lambda sent: b"",
    "repeated frame": lambda sent: sent * 2,
    "lost byte": lambda sent: sent[:3] + sent[4:],
    "lost end": lambda sent: sent[:-1],
    "flipped bit": lambda sent: sent[:2] + bytes([sent[2] ^ 1]) + sent[3:],
    "noise": lambda sent: bytes(range(256)) * 2 + b"\xdb" + sent,
}


@pytest.mark.parametrize("direction", ["to_board", "to_host"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_line_never_loses_or_repeats_a_step(relay, check_replay, direction, damage):
    seen = []

    def edit(frame):
        seen.append(frame)
        return DAMAGE[damage](encode(frame)) if len(seen) % 5 == 1 else encode(frame)

    with connect(relay(**{direction: edit}), UNO) as device:
        check_replay(device, 20)


def test_boot_noise_and_an_announcement_before_the_first_reply(relay, check_replay):
    def after_a_boot_log(frame):
        if frame.kind != FrameKind.HELLO | REPLY:
            return encode(frame)
        log = b"\xff\xfe\xdbrst:0x1 (POWERON_RESET),boot:0x13\r\n" * 50
        return log + encode(frame._replace(kind=FrameKind.READY)) + log + encode(frame)

    with connect(relay(to_host=after_a_boot_log), UNO) as device:
        check_replay(device, 5)


def test_a_reset_is_noticed_even_if_its_announcement_is_lost(relay):
    def hide_ready(frame):
        return b"" if frame.kind == FrameKind.READY else encode(frame)

    with connect(relay(to_host=hide_ready), UNO) as device, pytest.raises(CheckError, match="was reset"):
        device.replay([1, 0xFFFFFF02], [[0] * 8] * 2)


def test_a_skipped_request_is_refused(relay, check_replay):
    def skip_a_number(frame):
        return encode(frame._replace(sequence=frame.sequence + (frame.kind == FrameKind.STEP)))

    def restore_number(frame):
        return encode(frame._replace(sequence=frame.sequence - (frame.kind == FrameKind.FAULT)))

    with (
        connect(relay(skip_a_number, restore_number), UNO) as device,
        pytest.raises(CheckError, match="order"),
    ):
        check_replay(device, 3)


def test_another_protocol_version(relay):
    def newer(frame):
        return encode(Frame(FrameKind.HELLO | REPLY, frame.sequence, b"\x02 and a new layout"))

    with pytest.raises(CheckError, match="protocol version 2, not 1"), connect(relay(to_host=newer), UNO):
        pass


def test_unplugged_port(relay, check_replay):
    def unplug(frame):
        return None if frame.kind == FrameKind.STEP else encode(frame)

    with connect(relay(to_board=unplug), UNO) as device, pytest.raises(CheckError, match="disconnected"):
        check_replay(device, 3)


def test_silent_port():
    with (
        terminal() as (_, port),
        pytest.raises(CheckError, match=f"{port} did not answer .* firmware is on the board"),
        connect(port, UNO, timeout_s=0.2),
    ):
        pass


def test_missing_port(tmp_path):
    with pytest.raises(InputError, match="No such file"), connect(str(tmp_path / "ttyACM0"), UNO):
        pass


def test_port_in_use():
    with (
        terminal() as (_, port),
        serial.Serial(port, exclusive=True),
        pytest.raises(InputError, match="another program is using it"),
        connect(port, UNO),
    ):
        pass
