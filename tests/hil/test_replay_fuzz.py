"""The replay app on the host, under sanitizers, against docs/internals/protocol.md."""

import random
import struct
from collections import Counter
from pathlib import Path

import pytest
from support.fuzzing import mutated, sanitized
from support.running import STRICT

from fieldcast.hil.frames import END, REPLY, Fault, Frame, FrameKind, decode, encode
from fieldcast.hil.paths import FIRMWARE_SOURCES

READING = struct.Struct("<I8H")
MISBEHAVING = range(0xFFFFFF01, 0xFFFFFF04)  # the probe's special times
STEPS = (FrameKind.STEP, FrameKind.STEP_ONLY)


class Specification:
    def __init__(self, identity):
        self.identity, self.batch = identity, identity[1]
        self.last = self.answers = None

    def reply(self, request):
        kind, sequence, payload = request

        def fault(code):
            return Frame(FrameKind.FAULT, sequence, bytes([code]))

        if kind == FrameKind.HELLO:
            return Frame(kind | REPLY, sequence, self.identity)
        if kind == FrameKind.START:
            self.last, self.answers, self.steps, self.sums = sequence, None, 0, [0] * 8
            return Frame(kind | REPLY, sequence)
        if kind not in STEPS or not payload or len(payload) % READING.size:
            return fault(Fault.BAD_REQUEST)
        if self.last is None:
            return fault(Fault.NOT_STARTED)
        if sequence == (self.last + 1) % 256:
            self.last, self.answers = sequence, b"".join(map(self._step, READING.iter_unpack(payload)))
        elif sequence != self.last or not self.answers:
            return fault(Fault.OUT_OF_ORDER)
        return Frame(kind | REPLY, sequence, bytes(8) + self.answers)

    def _step(self, reading):
        time, *values = reading
        assert time not in MISBEHAVING
        self.sums = [(total + value) % 2**16 for total, value in zip(self.sums, values[::-1], strict=True)]
        status = [(self.steps + at) % 256 for at in range(8)]
        self.steps += 1
        return struct.pack("<I8H9B", 0, *self.sums, *status, (time ^ time >> 24) % 256)


@pytest.mark.parametrize("batch", [1, 64])
def test_every_request_gets_the_specified_reply_and_damage_gets_none(batch, probe_library, tmp_path):
    library, sources = probe_library() / "src", FIRMWARE_SOURCES / "replay"
    (tmp_path / "hil_binding.h").write_text(
        '#include "probe.h"\n#define HIL_NAME(name) probe_##name\n#define HIL_MACRO(name) PROBE_##name\n'
    )
    serve = sanitized(
        tmp_path / "replay",
        *STRICT,
        *(f"-I{folder}" for folder in (library, sources, tmp_path)),
        *("-DHIL_RAM_BYTES=65536", f"-DHIL_MAX_BATCH={batch}"),
        *(sources / "hil_replay.c", sources / "hil_frame.c", library / "probe.c"),
        Path(__file__).with_name("host_port.c"),
    )
    ready = decode(serve(b"").strip(END))
    board, rng = Specification(ready.payload), random.Random(batch)
    assert board.batch == batch

    stream, expected = bytearray(), [ready]
    for number in range(4000):
        kind = rng.choice([FrameKind.HELLO, *STEPS * 6, *[FrameKind.START] * (number > 100)])
        sequence = ((board.last or 0) + rng.choice([0, 1, 1, 1, 2, -1])) % 256
        readings = rng.choice([0, 1, 1, 1, 2, 3, batch, batch + 1]) * (kind in STEPS)
        body = bytes([kind, sequence]) + rng.randbytes(readings * READING.size)
        if rng.random() < 0.3:  # before the checksum, so that it reaches the handler
            body = mutated(rng, body, FrameKind).ljust(2, b"\0")
        sent = encode(Frame(body[0], body[1], body[2:]))
        if rng.random() < 0.2:
            sent = mutated(rng, sent, b"\xc0\xdb\xdc\xdd") + END
        stream += sent
        for request in filter(None, map(decode, sent.split(END))):
            # The host's decoder lets a stray escape pass if the checksum holds; the board's does not.
            if encode(request)[1:-1] in sent.split(END) and len(request.payload) <= batch * READING.size:
                expected.append(board.reply(request))

    assert [decode(piece) for piece in serve(stream).split(END) if piece] == expected
    seen = Counter(each.payload[0] if each.kind == FrameKind.FAULT else each.kind for each in expected[1:])
    assert len(seen) == 7 and min(seen.values()) > 10
