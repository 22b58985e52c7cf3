"""An XBee coordinator on a pty, and frames written from docs/internals/radio.md, not the gateway's code."""

import os
import queue
import re
import select
import struct
import threading
import time
import tty

NODE, VALVE = "0013a20041117e01", "0013a20041117d02"  # with bytes that the serial line must escape
OWN, ON_OFF, MISSING = 0xFC00, 0x0006, -32768
START = 1_781_503_200  # Monday 15 June 2026, 06:00 UTC


def own(attribute, body):
    return OWN, struct.pack("<BHBBHBB", 0x1C, 0xFFF1, 7, 0x0A, attribute, 0x41, len(body)) + body


def reading(sequence, counts=(2150,), mask=1, age=0, boot=1, rain=0, described=()):
    """`described` are pairs of a code and a count."""
    pairs = b"".join(struct.pack("<Hh", *pair) for pair in described)
    return own(0, struct.pack(f"<HHIIB{len(counts)}h", boot, sequence, age, rain, mask, *counts) + pairs)


def description(code, name, scale, offset=0):
    return own(3, struct.pack("<Hfd", code, scale, offset) + name.encode())


def series(sequence, code, *points, boot=1):
    """Each point is a kind, a status, a horizon, a value and a spread."""
    packed = (struct.pack("<BIhh", kind | status << 4, *rest) for kind, status, *rest in points)
    return own(4, struct.pack("<HHH", boot, sequence, code) + b"".join(packed))


def forecast(sequence, *entries, horizon=600, boot=1):
    """Each entry is a code, a status, a value and a spread."""
    packed = (struct.pack("<Bhh", code | status << 4, *rest) for code, status, *rest in entries)
    return own(1, struct.pack("<HHI", boot, sequence, horizon) + b"".join(packed))


def health(battery=3712, cause=4):
    return own(2, struct.pack("<HHBIIHHH", 1, battery, cause, 0xC0FFEE42, 600, 3, 2, 180))


def standard(cluster, count, kind=0x29):
    return cluster, struct.pack("<BBBHBH", 0x18, 9, 0x0A, 0, kind, count & 0xFFFF)


def valve_report(is_open):
    return ON_OFF, bytes([0x18, 3, 0x0A, 0, 0, 0x10, is_open])


def api_frame(data):
    raw = len(data).to_bytes(2) + data + bytes([0xFF - sum(data) % 256])
    return b"\x7e" + re.sub(rb"[\x7e\x7d\x11\x13]", lambda found: bytes([0x7D, found[0][0] ^ 0x20]), raw)


def received(address, cluster, payload):
    return api_frame(
        b"\x91" + bytes.fromhex(address) + struct.pack(">HBBHHB", 1, 1, 1, cluster, 0x104, 1) + payload
    )


def wait_for(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return result


class Clock:
    def __init__(self, now=START):
        self.now = now

    def __call__(self):
        return self.now


class Coordinator:
    """Answers the two AT commands that the gateway sends on opening, and queues what it transmits."""

    def __init__(self, **registers):
        self.registers = {"AP": 2, "AO": 1} | registers
        self.sent = queue.Queue()  # address, cluster, payload
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        self.port, self._open = os.ttyname(self._far), True
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    def write(self, data):
        os.write(self._near, data)

    def exchange(self, address, frame):
        self.write(received(address, *frame))
        return self.sent.get(timeout=20)

    def close(self):
        if self._open:
            self._open = False
            self._thread.join()
            os.close(self._near)
            os.close(self._far)

    def _listen(self):
        pending = b""
        while self._open:
            if select.select([self._near], [], [], 0.02)[0]:
                pieces, pending = (pending + os.read(self._near, 4096)).split(b"\x7e")[1:], b""
                for piece in pieces:
                    raw = re.sub(
                        rb"(?s)\x7d(.?)", lambda found: bytes(byte ^ 0x20 for byte in found[1]), piece
                    )
                    pending = b"" if len(raw) == int.from_bytes(raw[:2]) + 3 else b"\x7e" + piece
                    if not pending and sum(raw[2:]) % 256 == 0xFF:
                        self._answer(raw[2:-1])

    def _answer(self, data):
        if data[0] == 0x08:
            self.write(api_frame(b"\x88" + data[1:4] + bytes([0, self.registers[data[2:4].decode()]])))
        elif data[0] == 0x11 and data[12:14] + data[16:18] == b"\x01\x01\x01\x04":
            self.sent.put((data[2:10].hex(), int.from_bytes(data[14:16]), data[20:]))
