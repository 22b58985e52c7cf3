"""The nodes' radio drivers and their readers of ZCL, on the host under sanitizers, fed damaged frames."""

import random
import re
import struct
from pathlib import Path

import pytest
from support.bundles import STORED
from support.fuzzing import mutated, sanitized
from support.stand_ins import stand_in_flag

from fieldcast.codegen.field import node_settings
from fieldcast.codegen.library import write_library
from fieldcast.forecaster import zigbee
from fieldcast.forecaster.bundle import load_bundle
from fieldcast.gateway.radio.wire import encode_close, encode_open, encode_receipt
from fieldcast.hil.paths import FIRMWARE_SOURCES

HOST, FIELD = Path(__file__).with_name("host"), FIRMWARE_SOURCES / "field"
FRAMES, RECEIPTS, VALVE = range(3)  # the readers in host/listen.c
BOOT, SEQUENCE = 7, 300  # of the reading that waits there
START, SPECIAL, RECEIVED = b"\x7e", b"\x7e\x7d\x11\x13", 0x91
HEADER = struct.Struct(">BQHBBHHB")  # type, long and short source, endpoints, cluster, profile, options


def listener(folder, *radio):
    bundle = load_bundle(STORED / "auto.fieldcast")
    library = write_library(bundle, folder / "library") / "src"
    (folder / "field_settings.h").write_text(node_settings(bundle.forecaster, [], False, 8000))
    sources = [FIELD / name for name in ("zcl.c", "node/reports.c", "valve/valve.c")]
    includes = [f"-I{each}" for each in (folder, HOST, FIELD, library)]
    run = sanitized(folder / "listen", *includes, *radio, *sources, HOST / "listen.c")
    return lambda reader, stream: run(bytes([reader]) + stream).decode().split()


@pytest.fixture(scope="module")
def listen(tmp_path_factory):
    return listener(tmp_path_factory.mktemp("radio"), FIELD / "mega/xbee.cpp")


def framed(body):
    inner = len(body).to_bytes(2) + body + bytes([0xFF - sum(body) % 256])
    return START + b"".join(bytes([0x7D, byte ^ 0x20] if byte in SPECIAL else [byte]) for byte in inner)


def accepted(stream):
    """The cluster and payload of each whole frame from the coordinator."""
    for piece in stream.split(START)[1:]:
        inner = re.sub(rb"(?s)\x7d(.?)", lambda found: bytes(byte ^ 0x20 for byte in found[1]), piece)
        size = int.from_bytes(inner[:2])
        if 0 <= size - HEADER.size <= zigbee.MAX_FRAME_BYTES and len(inner) >= size + 3:
            kind, _, source, _, _, cluster, profile, _ = HEADER.unpack_from(inner, 2)
            if (sum(inner[2 : size + 3]) % 256, kind, source, profile) == (0xFF, RECEIVED, 0, zigbee.PROFILE):
                yield cluster, inner[2 + HEADER.size : size + 2]


@pytest.fixture(scope="module")
def stream():
    """The gateway's own frames: whole, damaged before the checksum is taken, or damaged on the line."""
    rng, sent = random.Random(0), bytearray()
    for number in range(6000):
        cluster, payload = rng.choice(
            [
                (
                    zigbee.FIELDCAST_CLUSTER,
                    encode_receipt(number % 256, BOOT, SEQUENCE, rng.randrange(2**32), 3600),
                ),
                (zigbee.ON_OFF_CLUSTER, encode_open(number % 256, rng.randrange(1, 3000))),
                (zigbee.ON_OFF_CLUSTER, encode_close(number % 256)),
            ]
        )
        payload = mutated(rng, payload, SPECIAL) if rng.random() < 0.5 else payload
        body = HEADER.pack(RECEIVED, rng.randrange(2**64), 0, 1, 1, cluster, zigbee.PROFILE, 0) + payload
        frame = framed(mutated(rng, body, SPECIAL) if rng.random() < 0.2 else body)
        sent += mutated(rng, frame, SPECIAL) if rng.random() < 0.2 else frame
    return bytes(sent)


def test_the_driver_passes_on_exactly_the_whole_frames_that_fit(listen, stream):
    expected = list(accepted(stream))
    assert {0, zigbee.MAX_FRAME_BYTES} <= {len(payload) for _, payload in expected}
    assert listen(FRAMES, stream) == [f"{cluster:04x}{payload.hex()}" for cluster, payload in expected]


def test_only_a_receipt_for_the_waiting_reading_sets_the_clock(listen, stream):
    layout, expected = struct.Struct("<xHxBHxxHHIh"), []
    for cluster, payload in accepted(stream):
        if cluster == zigbee.FIELDCAST_CLUSTER and len(payload) == layout.size:
            *marks, time, offset_minutes = layout.unpack(payload)
            if marks == [zigbee.MANUFACTURER, 5, zigbee.Attribute.RECEIPT, BOOT, SEQUENCE]:
                expected.append(str((time + 60 * offset_minutes) % 2**32))
    assert len(expected) > 500 and listen(RECEIPTS, stream) == expected


def test_only_a_whole_new_command_moves_the_valve(listen, stream):
    expected, last = [], None
    for cluster, payload in accepted(stream):
        if cluster != zigbee.ON_OFF_CLUSTER or len(payload) < 3 or payload[0] & 0x0F != 1:
            continue
        command = payload[2]
        if command == 0:
            expected.append("0")
        elif payload != last and (command == 1 or (command == 0x42 and len(payload) >= 8)):
            last = payload
            expected.append("1" if command == 1 or int.from_bytes(payload[4:6], "little") >= 10 else "0")
    assert expected.count("1") > 500 and listen(VALVE, stream) == expected


def test_the_esp32_passes_on_only_the_coordinators_commands_and_receipts_that_fit(tmp_path):
    radio = [stand_in_flag(tmp_path / "vendors"), FIELD / "esp32/radio.cpp", HOST / "zigbee_stack.cpp"]
    rng, sent, expected = random.Random(0), bytearray(), []
    for _ in range(6000):
        source, profile = rng.choice([0, 0, 0x1234]), rng.choice([zigbee.PROFILE, zigbee.PROFILE, 0])
        cluster = rng.choice([zigbee.FIELDCAST_CLUSTER, zigbee.ON_OFF_CLUSTER, 0])
        payload = rng.randbytes(rng.randrange(zigbee.MAX_FRAME_BYTES + 10))
        sent += struct.pack("=4H", source, profile, cluster, len(payload)) + payload
        if (source, profile) == (0, zigbee.PROFILE) and 0 < len(payload) <= zigbee.MAX_FRAME_BYTES:
            switches = cluster == zigbee.ON_OFF_CLUSTER and payload[0] & 3 == 1
            if switches or cluster == zigbee.FIELDCAST_CLUSTER:
                expected.append(f"{cluster:04x}{payload.hex()}")
    assert len(expected) > 500 and listener(tmp_path, *radio)(FRAMES, bytes(sent)) == expected
