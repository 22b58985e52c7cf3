import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import coordinator as air
from zigpy.zcl import foundation
from zigpy.zcl.clusters.general import OnOff

from fieldcast.forecaster.frontend.cleaning import Status
from fieldcast.forecaster.zigbee import MAX_VALVE_S, ResetCause
from fieldcast.gateway.radio import wire
from fieldcast.gateway.settings import MAX_RUN_MINUTES

FRAMES = [
    air.reading(5, (-325, 21325, air.MISSING), mask=0b100101, age=70_000, rain=1234),
    air.forecast(5, (2, 1, 21300, 12), (9, 0, 70, air.MISSING), (15, 0, 1, 1)),
    air.health(),
    air.standard(0x0402, -325),
    air.standard(0x0405, 0xFFFF, kind=0x21),
    air.valve_report(True),
    air.reading(6, described=[(300, -7)]),
    air.description(300, "soil", 0.1, 101_325.3),
    air.series(6, 300, (1, 2, 86400, -7, 3), (15, 0, 600, 1, 1)),
]


def test_frames_decode_to_the_channels_units():
    estimates = (
        wire.Estimate("pressure", Status.DEGRADED, 1013, 0.12),
        wire.Estimate("rain", Status.OK, 70, None),
    )
    assert [wire.decode(*frame) for frame in FRAMES] == [
        wire.ReadingReport(
            1, 5, 70_000, 12.34, {"temperature": -3.25, "pressure": 1013.25, "rain_rate": None}
        ),
        wire.Forecast(1, 5, 600, estimates),
        wire.Health(1, 3712, ResetCause.WATCHDOG, 0xC0FFEE42, 600, 3, 2, 180),
        wire.StandardReport({"temperature": -3.25}),
        wire.StandardReport({"humidity": None}),
        wire.ValveReport(True),
        wire.ReadingReport(1, 6, 0, 0, {"temperature": 21.5}, {300: -7}),
        wire.Description(300, "soil", 0.1, 101_325.3),
        wire.SeriesReport(1, 6, 300, ((86400, Status.WARMING_UP, -7, 3, "low"),)),
    ]


@pytest.mark.parametrize(
    "fields",
    [
        *((300, name, 1) for name in ("", "temperature", "frost", "valve", "a/#", "=1+1", "é")),
        *((300, "soil", scale) for scale in (0, -1, float("nan"), float("inf"))),
        (300, "soil", 1, float("nan")),
        (0, "soil", 1),
    ],
)
def test_a_description_that_could_mislead_is_malformed(fields):
    with pytest.raises(wire.MalformedFrameError):
        wire.decode(*air.description(*fields))


def test_other_attributes_and_commands_are_passed_over():
    scaled_first = bytes.fromhex("18010a" "1000299427" "1400" "28ff" "000029f503")  # fmt: skip
    assert wire.decode(0x0403, scaled_first) == wire.StandardReport({"pressure": 1013})
    assert wire.decode(0x0019, b"") is None
    assert wire.decode(air.ON_OFF, bytes.fromhex("18010b4200")) is None


@pytest.mark.parametrize(("cluster", "payload"), FRAMES)
def test_a_frame_cut_short_never_gives_values(cluster, payload):
    for length in set(range(len(payload))) - {3}:  # a bare header is an empty report
        with pytest.raises(wire.MalformedFrameError):
            wire.decode(cluster, payload[:length])


@given(
    st.sampled_from(FRAMES), st.dictionaries(st.integers(0, 30), st.integers(0, 255)), st.binary(max_size=4)
)
def test_damage_raises_nothing_else(frame, changes, tail):
    payload = bytes(changes.get(at, byte) for at, byte in enumerate(frame[1])) + tail
    try:
        assert isinstance(wire.decode(frame[0], payload), wire.Message | None)
    except wire.MalformedFrameError as error:
        assert payload.hex() in str(error)


def test_zigpy_reads_what_the_gateway_sends():
    header, rest = foundation.ZCLHeader.deserialize(wire.encode_receipt(300, 4, 9, air.START, -5 * 3600))
    attribute, left = foundation.Attribute.deserialize(rest)
    assert (header.manufacturer, header.tsn, header.command_id, attribute.attrid, left) == (
        0xFFF1,
        44,
        5,
        16,
        b"",
    )
    assert struct.unpack("<HHIh", attribute.value.value) == (4, 9, air.START, -300)

    header, rest = foundation.ZCLHeader.deserialize(wire.encode_open(8, 90.57))
    command = OnOff.server_commands[header.command_id]
    assert header.frame_control.is_cluster and command.name == "on_with_timed_off"
    assert command.schema.deserialize(rest)[0].on_time == 905
    header, _ = foundation.ZCLHeader.deserialize(wire.encode_close(9))
    assert OnOff.server_commands[header.command_id].name == "off"


def test_no_opening_is_longer_than_the_valve_allows():
    assert 60 * MAX_RUN_MINUTES == MAX_VALVE_S
    with pytest.raises(ValueError, match="cannot open"):
        wire.encode_open(0, MAX_VALVE_S + 1)
