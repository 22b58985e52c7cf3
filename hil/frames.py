"""The serial protocol's frames (docs/internals/protocol.md). The firmware's twin is replay/hil_frame.c."""

import binascii
from enum import IntEnum
from typing import NamedTuple

PROTOCOL_VERSION = 1
END = b"\xc0"
_ESCAPE, _ESCAPED_END, _ESCAPED_ESCAPE = b"\xdb", b"\xdb\xdc", b"\xdb\xdd"
_CRC_START = 0xFFFF
REPLY = 0x80  # Added to the kind of the request.


class FrameKind(IntEnum):
    HELLO = 0x01
    START = 0x02
    STEP = 0x03
    STEP_ONLY = 0x04  # without timing the model alone
    READY = 0xF0
    FAULT = 0xF1


class Fault(IntEnum):
    BAD_REQUEST = 1
    NOT_STARTED = 2
    OUT_OF_ORDER = 3
    STACK_OVERFLOW = 4


class Frame(NamedTuple):
    kind: int
    sequence: int
    payload: bytes = b""


def encode(frame: Frame) -> bytes:
    body = bytes((frame.kind, frame.sequence)) + frame.payload
    body += binascii.crc_hqx(body, _CRC_START).to_bytes(2, "big")
    return END + body.replace(_ESCAPE, _ESCAPED_ESCAPE).replace(END, _ESCAPED_END) + END


def decode(escaped: bytes) -> Frame | None:
    """The frame in the bytes between two `END`s, or None if they are damaged."""
    body = escaped.replace(_ESCAPED_END, END).replace(_ESCAPED_ESCAPE, _ESCAPE)
    if len(body) < 4 or binascii.crc_hqx(body, _CRC_START) != 0:
        return None
    return Frame(body[0], body[1], body[2:-2])
