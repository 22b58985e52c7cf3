"""The firmware's frame code against the host's, under sanitizers."""

import random
import subprocess
from pathlib import Path

from fieldcast.hil.frames import END, Frame, FrameKind, decode, encode
from fieldcast.hil.paths import FIRMWARE_SOURCES

LARGEST_PAYLOAD = 36  # What the buffer in echo_frames.c holds.


def test_the_documented_example():
    assert encode(Frame(FrameKind.HELLO, 1)).hex(" ") == "c0 01 01 3e 1f c0"


def test_the_firmware_accepts_exactly_the_intact_frames_that_fit(tmp_path):
    sources, echo = FIRMWARE_SOURCES / "replay", tmp_path / "echo"
    flags = "-std=c99 -Wall -Wextra -Wconversion -Werror -fsanitize=address,undefined -fno-sanitize-recover"
    files = [Path(__file__).with_name("echo_frames.c"), sources / "hil_frame.c"]
    subprocess.run(["gcc", *flags.split(), "-I", sources, *files, "-o", echo], check=True)

    rng = random.Random(1)
    stream, expected = bytearray(), []
    for number in range(3000):
        payload = bytes(rng.choices([0xC0, 0xDB, 0xDC, 0xDD, rng.randrange(256)], k=rng.randrange(45)))
        frame = Frame(rng.randrange(256), number % 256, payload)
        sent = bytearray(encode(frame))
        if rng.random() < 0.3:
            sent[rng.randrange(1, len(sent) - 1)] ^= 1 << rng.randrange(8)
        elif len(payload) <= LARGEST_PAYLOAD:
            expected.append(frame)
        stream += rng.randbytes(rng.choice([0, 0, 3, 100])) + sent

    echoed = subprocess.run([echo], input=stream, capture_output=True, check=True).stdout
    assert [decode(piece) for piece in echoed.split(END) if piece] == expected
