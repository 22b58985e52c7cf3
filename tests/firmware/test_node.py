"""The real firmware on the emulator, against a coordinator written here on digi-xbee and zigpy."""

import struct
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from digi.xbee.exception import InvalidPacketException
from digi.xbee.models.mode import OperatingMode
from digi.xbee.packets.factory import build_frame
from support.logs import sample_log
from zigpy.zcl import foundation
from zigpy.zcl.clusters import general, measurement

import fieldcast
from fieldcast.codegen.field import radio_codes
from fieldcast.demo.world import Air, EmulatedNode, Message, World, replaying, split_frames
from fieldcast.forecaster.frontend.channels import MISSING
from fieldcast.gateway.radio import wire
from fieldcast.gateway.store.store import Store
from fieldcast.hil.emulate.stepper import step_through
from fieldcast.pipeline.progress import no_bar
from fieldcast.pipeline.settings.table import Settings
from fieldcast.pipeline.trainer import Trainer

pytestmark = pytest.mark.xdist_group("field")
START = int(sample_log(-1500).times[0])
OWN, READING, FORECAST, HEALTH = 0xFC00, 0, 1, 2
HOUR = 3600
WIND_BIT, RAIN_BIT = 4, 5


def attribute_of(payload):
    header, rest = foundation.ZCLHeader.deserialize(payload)
    assert header.command_id == foundation.GeneralCommand.Report_Attributes and len(payload) <= 57
    report, left_over = foundation.GENERAL_COMMANDS[header.command_id].schema.deserialize(rest)
    (attribute,) = report.attribute_reports
    assert not left_over
    return attribute.attrid, attribute.value.value


class Hub:
    def __init__(self, node, faulty_share=0.0):
        self.node, self.listening, self.readings, self.outgoing = node, True, {}, []
        self.world = World([node], START, self._exchange, Air(faulty_share))

    def heard(self, cluster, attribute=0):
        reports = (
            (time, *attribute_of(each.payload)) for time, each in self.world.heard if each.cluster == cluster
        )
        return [value for _, number, value in reports if number == attribute]

    def health(self):
        return struct.unpack("<HHBIIHHH", self.heard(OWN, HEALTH)[-1])

    def _exchange(self, frames):
        for frame in split_frames(b"".join(frames)) if self.listening else ():
            try:
                packet = build_frame(frame, OperatingMode.ESCAPED_API_MODE)
                number, value = attribute_of(bytes(packet.rf_data))
            except (InvalidPacketException, ValueError, AttributeError):
                continue
            if (packet.cluster_id, number) == (OWN, READING):
                boot, sequence, age, rain, _, *counts = struct.unpack("<HHIIB6h", value)
                self.readings.setdefault((boot, sequence), (self.world.now - age, rain, counts))
                receipt = struct.pack(
                    "<BHBBHBBHHIh", 0x14, 0xFFF1, 0, 5, 0x10, 0x41, 10, boot, sequence, int(self.world.now), 0
                )
                self.outgoing.append(Message(self.node.address, OWN, receipt))
        outgoing, self.outgoing = self.outgoing, []
        return outgoing

    def assert_has_every_reading(self):
        assert [counts for _, _, counts in self.readings.values()] == [
            counts[:6].tolist() for _, counts in self.node.sampled
        ]
        assert [time for time, _, _ in self.readings.values()] == pytest.approx(
            [time for time, _ in self.node.sampled], abs=10
        )


def test_standard_reports_forecasts_and_health_decode_to_the_right_values(power_up, auto):
    hub = Hub(node := power_up("node"))
    hub.world.advance(4 * HOUR + 60)
    times, counts = (np.array(part) for part in zip(*node.sampled, strict=True))
    assert np.diff(times) == pytest.approx([600] * 24, abs=1)
    hub.assert_has_every_reading()
    log = sample_log(-1500).values
    assert hub.heard(measurement.TemperatureMeasurement.cluster_id) == pytest.approx(
        100 * log["temperature"][:25], abs=0.51
    )
    assert hub.heard(measurement.PressureMeasurement.cluster_id) == log["pressure"][:25].tolist()
    assert hub.heard(measurement.RelativeHumidity.cluster_id) == counts[:, 1].tolist()
    assert hub.heard(measurement.WindSpeed.cluster_id) == counts[:, 3].tolist()
    boot, _, cause, model_hash, cadence, waiting, dropped, awake_ms = hub.health()
    assert (boot, cause, model_hash, cadence, waiting, dropped) == (
        0,
        1,
        auto.model_hash("fixed", "auto"),
        600,
        0,
        0,
    )
    assert 0 < awake_ms < 500

    # The first receipt sets the clock, which restarts the history; sleep does not.
    model = auto.forecaster
    expected = model.forecast(np.array([0, *(START + 600 * np.arange(1, 25))]), counts[:, :6]).values[-1]
    sent = {}
    for frame in (each for each in hub.heard(OWN, FORECAST) if each[2] == 24):
        for code, *pair in struct.iter_unpack("<Bhh", frame[8:]):
            sent[struct.unpack_from("<I", frame, 4)[0], code] = pair
    named = dict(zip((output.name for output in model.outputs), expected.tolist(), strict=True))
    assert len(sent) == 20 and sent[3600, 8] == [named["frost_chance_6"], MISSING]
    assert sent[600, 2] == [named["pressure_1"], named["pressure_1_spread"]]
    assert sent[3600, 0] == pytest.approx([named["temperature_6"], named["temperature_6_spread"]], abs=1)


def test_an_outage_and_a_reset_on_a_bad_link_lose_no_reading_and_the_radio_rests(power_up):
    hub = Hub(node := power_up("node"), faulty_share=0.2)
    hub.world.advance(HOUR)
    hub.listening, before = False, len(hub.heard(OWN, HEALTH))
    hub.world.advance(3 * HOUR + 100)
    node.chip.tell("reset")
    hub.world.advance(3 * HOUR)
    assert len(hub.heard(OWN, HEALTH)) - before < 10  # of 36 readings
    hub.listening = True
    hub.world.advance(3 * HOUR)
    hub.assert_has_every_reading()
    assert {boot for boot, _ in hub.readings} == {0, 1} and hub.health()[2] == 2
    assert max(struct.unpack("<HHBIIHHH", each)[-1] for each in hub.heard(OWN, HEALTH)) < 5200


def test_a_full_outbox_drops_the_oldest_and_says_so(power_up):
    hub = Hub(node := power_up("node"))
    hub.listening = False
    hub.world.advance(24 * HOUR)
    hub.listening = True
    hub.world.advance(3 * HOUR)
    dropped = hub.health()[6]
    assert dropped > 0 and len(hub.readings) > 100
    assert [sequence for _, sequence in hub.readings] == list(range(dropped, len(node.sampled)))


def test_the_watchdog_ends_a_hang_and_a_loss_of_power_starts_afresh(power_up):
    hub = Hub(node := power_up("node"))
    hub.world.advance(700)
    node.chip.tell("hang")
    hub.world.advance(700)
    assert hub.health()[:3:2] == (1, 4)
    node.chip.tell("power")
    hub.world.advance(10)
    assert hub.health()[:3:2] == (2, 1) and list(hub.readings) == [(0, 0), (0, 1), (1, 0), (2, 0)]


def test_a_failed_sensor_read_is_missing(power_up):
    hub = Hub(node := power_up("node"))
    node.sense = None
    hub.world.advance(10)
    assert (
        hub.readings[0, 0][2] == [MISSING] * 6
        and hub.heard(0x0402) == [-32768]
        and hub.heard(0x0405) == [0xFFFF]
    )


def test_bouncing_switches_are_counted_in_sleep_and_rain_runs_on_through_a_reset(power_up):
    hub = Hub(node := power_up("switches"))
    for bit in (WIND_BIT, RAIN_BIT):
        node.chip.tell(f"pin B {bit} 1")
    hub.world.advance(20)
    for closure in range(450):
        for bit in (WIND_BIT, RAIN_BIT) if closure % 90 == 0 else (WIND_BIT,):
            for level in (0, 1, 0):
                node.chip.tell(f"pin B {bit} {level}")
        hub.world.advance(0.5)
        for bit in (WIND_BIT, RAIN_BIT):
            node.chip.tell(f"pin B {bit} 1")
        hub.world.advance(0.5)
    hub.world.advance(200)
    _, rain, counts = hub.readings[0, 1]
    assert (rain, counts[3], counts[5]) == (139, 50, 419)  # 1.397 mm; 0.5 m/s; 8.38 mm/h
    node.chip.tell("reset")
    hub.world.advance(600)
    assert hub.readings[1, 0][1] == 139


def with_own_channels(*names):
    log = sample_log(-1500)
    values = dict.fromkeys(names, log.values["humidity"] / 200) | {"temperature": log.values["temperature"]}
    settings = Settings(horizon=[1, 2, 3, 4, 6], channel=list(values))
    return Trainer(replace(log, values=values), settings, no_bar).train("ridge").shipped


def test_a_users_own_channel_goes_from_their_sensor_to_the_store(tmp_path):
    bundle = with_own_channels("soil_moisture")
    with pytest.raises(fieldcast.InputError, match=r"float measure_soil_moisture\(\)"):
        fieldcast.build(bundle, app="node", sensor="replay", out=tmp_path / "node")
    (probe := tmp_path / "probe.cpp").write_text(
        "float measure_soil_moisture() {\n    static int calls;\n    pinMode(A2, INPUT);\n"
        "    return ++calls == 2 ? NAN : 0.312;\n}\n"
    )
    image = fieldcast.build(bundle, app="node", sensor=["replay", str(probe)], out=tmp_path / "node")
    address, kinds = "0013a20000007e11", []

    def exchange(frames):
        receipts = []
        for frame in split_frames(b"".join(frames)):
            packet = build_frame(frame, OperatingMode.ESCAPED_API_MODE)
            attribute_of(bytes(packet.rf_data))
            kinds.append(type(message := wire.decode(packet.cluster_id, bytes(packet.rf_data))))
            if isinstance(message, wire.Description) and len(kinds) > 1:  # the first is lost
                store.add_description(address, message, world.now)
            elif isinstance(message, wire.ReadingReport) and store.node(address):
                store.add_reading(address, message, world.now)
                receipt = wire.encode_receipt(0, message.boot, message.sequence, world.now, 0)
                receipts.append(Message(node.address, OWN, receipt))
            elif isinstance(message, wire.Forecast | wire.SeriesReport):
                store.add_forecast(address, message)
        return receipts

    with step_through(image) as chip, closing(Store(tmp_path / "field.sqlite")) as store:
        node = EmulatedNode(int(address, 16), chip, replaying(sample_log(-1500)))
        (world := World([node], START, exchange, Air())).advance(1300)
        readings, forecasts = store.readings(address), store.latest_forecasts(address)
    assert [reading.values.get("soil_moisture") for reading in readings] == [0.312, None, 0.312]
    assert [reading.values["temperature"] for reading in readings] == [
        counts[0] / 100 for _, counts in node.sampled
    ]
    assert kinds.count(wire.Description) == 2
    model = bundle.forecaster
    columns = {
        name: np.array([each.values.get(name, np.nan) for each in readings[1:]])
        for name in model.front_end.channels
    }
    counts = model.forecast(START + 600 * np.arange(1, 3), model.front_end.encode(columns)).values[-1]
    assert {(made.quantity, made.horizon_s): made.value for made in forecasts} == pytest.approx(
        {
            (each.channel.name, 600 * each.horizon): float(each.to_values(count))
            for each, count in zip(model.outputs, counts, strict=True)
        }
    )


@pytest.mark.parametrize(
    ("names", "cause"), [(["valve"], "another name"), ([f"probe_{n}" for n in range(9)], "one radio frame")]
)
def test_channels_that_the_radio_cannot_carry_are_refused(names, cause):
    with pytest.raises(fieldcast.InputError, match=cause):
        radio_codes(with_own_channels(*names).forecaster)


def command(hub, sequence, name, *arguments):
    definition = getattr(general.OnOff.ServerCommandDefs, name)
    header = bytes([0x11, sequence, definition.id])  # asks for no default response
    hub.outgoing.append(Message(hub.node.address, 6, header + definition.schema(*arguments).serialize()))


@pytest.mark.parametrize(
    ("arguments", "seconds"),
    [(("on_with_timed_off", 0, 900, 0), 90), (("on",), 600), (("on_with_timed_off", 0, 65000, 0), 3600)],
)
def test_the_valve_closes_by_itself_and_a_repeated_frame_does_not_prolong_it(power_up, arguments, seconds):
    hub = Hub(node := power_up("valve"))
    hub.world.advance(5)
    for _ in range(3):
        command(hub, 7, *arguments)
        hub.world.advance(20)
    hub.world.advance(4000)
    (opened, _), (closed, _) = node.valve_changes
    assert closed - opened == pytest.approx(seconds, abs=1.1)
    assert hub.heard(6)[:2] == [False, True] and not hub.heard(6)[-1]


@pytest.mark.parametrize("fault", ["off", "hang", "reset"])
def test_an_off_a_hang_or_a_reset_closes_the_valve(power_up, fault):
    hub = Hub(node := power_up("valve"))
    hub.world.advance(5)
    command(hub, 1, "on")
    hub.world.advance(5)
    assert node.valve_open
    command(hub, 2, "off") if fault == "off" else node.chip.tell(fault)
    hub.world.advance(10)
    assert [is_open for _, is_open in node.valve_changes] == [True, False]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"sensor": "dht22"}, "cannot supply pressure, wind_speed, wind_direction, rain_rate"),
        ({"sensor": "replay", "prefix": "weather"}, "Leave out --prefix"),
        ({"sensor": "absent.cpp"}, "Cannot read the sensor absent.cpp"),
        ({"sensor": "sundial"}, "no sensor 'sundial'"),
        ({"sensor": "replay", "board": "uno"}, "runs on mega2560"),
    ],
)
def test_a_node_that_cannot_work_is_refused(auto, settings, cause, tmp_path):
    with pytest.raises(fieldcast.InputError, match=cause):
        fieldcast.build(auto, app="node", out=tmp_path / "node", **settings)
    assert not (tmp_path / "node").exists()
