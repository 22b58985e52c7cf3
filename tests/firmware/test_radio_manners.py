"""What hubs and radios expect of the firmware, beyond its reports."""

import re

import pytest
from digi.xbee.models.mode import OperatingMode
from digi.xbee.packets.common import ATCommPacket
from digi.xbee.packets.factory import build_frame
from zigpy.zcl import foundation

from fieldcast.demo.world import RADIO_UART, SENSOR_UART, Air, Message, World, split_frames
from fieldcast.hil.paths import FIRMWARE_SOURCES

pytestmark = pytest.mark.xdist_group("field")
ON_OFF = 6
OFF, ON, TOGGLE, TIMED = 0x00, 0x01, 0x02, 0x42
ANSWER, SILENTLY = 0x01, 0x11  # frame controls
Status = foundation.Status


def default_responses(world):
    for _, message in world.heard:
        header, rest = foundation.ZCLHeader.deserialize(message.payload)
        if header.command_id == foundation.GeneralCommand.Default_Response:
            response, left_over = foundation.GENERAL_COMMANDS[header.command_id].schema.deserialize(rest)
            control = header.frame_control
            assert (message.cluster, left_over) == (ON_OFF, b"")
            assert control.is_general and control.disable_default_response
            assert control.direction == foundation.Direction.Server_to_Client
            yield header.tsn, response.command_id, response.status


def test_the_valve_gives_a_default_response_when_asked_or_when_it_cannot_obey(power_up):
    node, outgoing = power_up("valve"), []
    world = World([node], 0, lambda _: [outgoing.pop()] if outgoing else [], Air())
    world.advance(5)
    for frame in (
        [ANSWER, 1, ON],
        [ANSWER, 1, ON],  # sent again, as the first response was lost
        [ANSWER, 2, OFF],
        [SILENTLY, 3, TIMED, 0, 0, 9, 0, 0],
        [SILENTLY, 4, OFF],
        [ANSWER, 5, TIMED, 0, 0, 9, 0, 0],
        [SILENTLY, 6, TOGGLE],
        [ANSWER, 7, TIMED, 0],
    ):
        outgoing.append(Message(node.address, ON_OFF, bytes(frame)))
        world.advance(1)
    assert list(default_responses(world)) == [
        (1, ON, Status.SUCCESS),
        (1, ON, Status.SUCCESS),
        (2, OFF, Status.SUCCESS),
        (5, TIMED, Status.SUCCESS),
        (6, TOGGLE, Status.UNSUP_CLUSTER_COMMAND),
        (7, TIMED, Status.MALFORMED_COMMAND),
    ]
    assert [is_open for _, is_open in node.valve_changes] == [True, False, True, False, True]


def settings_sent(node):
    stream = b""
    while node.chip.now_ms < 10_000:
        output = node.chip.run(10_000)
        stream += output.uarts[RADIO_UART]
        if output.uarts[SENSOR_UART]:
            node.chip.send(SENSOR_UART, node.sense(0).astype("<i2").tobytes())
    packets = [build_frame(frame, OperatingMode.ESCAPED_API_MODE) for frame in split_frames(stream)]
    assert packets
    return {
        each.command: int.from_bytes(each.parameter) for each in packets if isinstance(each, ATCommPacket)
    }


def test_a_sleeping_xbee_is_told_to_stay_in_its_parents_table_and_to_rejoin(power_up):
    assert settings_sent(power_up("node")) == {"ET": 14, "NJ": 0xFE}
    assert settings_sent(power_up("valve")) == {}  # To a router, NJ is how long others may join through it.


def test_the_esp32_accepts_a_parent_of_any_link_quality():
    """Read from the source, as Espressif's stack cannot be built here."""
    source = (FIRMWARE_SOURCES / "field" / "esp32" / "radio.cpp").read_text()
    calls = re.findall(r"^ +[\w(]*esp_zb_(init|start|secur_network_min_join_lqi_set\(0\))", source, re.M)
    assert calls == ["init", "secur_network_min_join_lqi_set(0)", "start"]
