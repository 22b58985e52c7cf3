"""A day-ahead node on the emulator: what it sends, and what it keeps through a loss of power."""

from contextlib import closing

import numpy as np
import pytest
from digi.xbee.models.mode import OperatingMode
from digi.xbee.packets.factory import build_frame
from support.logs import sample_log

from fieldcast.demo.world import Air, Message, World, split_frames
from fieldcast.forecaster.frontend.cleaning import Status
from fieldcast.forecaster.on_air import sent_outputs
from fieldcast.forecaster.zigbee import FIELDCAST_CLUSTER, KINDS
from fieldcast.gateway.radio import wire
from fieldcast.gateway.store.store import Store

pytestmark = pytest.mark.xdist_group("field")
START, HOUR, ADDRESS = int(sample_log(-1500).times[0]), 3600, "0013a20000007e11"


class Station:
    def __init__(self, node, store):
        self.node, self.store, self.listening = node, store, True
        self.world = World([node], START, self._exchange, Air())

    def _exchange(self, frames):
        receipts = []
        for frame in split_frames(b"".join(frames)) if self.listening else ():
            packet = build_frame(frame, OperatingMode.ESCAPED_API_MODE)
            message = wire.decode(packet.cluster_id, bytes(packet.rf_data))
            if isinstance(message, wire.ReadingReport):
                self.store.add_reading(ADDRESS, message, self.world.now)
                receipt = wire.encode_receipt(0, message.boot, message.sequence, self.world.now, 0)
                receipts.append(Message(self.node.address, FIELDCAST_CLUSTER, receipt))
            elif isinstance(message, wire.Forecast | wire.SeriesReport):
                self.store.add_forecast(ADDRESS, message)
        return receipts

    def latest(self):
        forecasts = self.store.forecasts(ADDRESS, self.store.latest_reading(ADDRESS).time, kinds=KINDS)
        return {(made.kind, made.quantity, made.horizon_s): made for made in forecasts}

    def hours_known(self):
        return self.latest()["known", "temperature", 0].value


@pytest.fixture
def station(power_up, tmp_path):
    with closing(Store(tmp_path / "field.sqlite")) as store:
        store.run("PRAGMA synchronous = OFF")
        yield Station(power_up("starter"), store)


def assert_sent(station, model, times, sampled):
    expected = model.forecast(np.array(times), np.array([counts[:3] for _, counts in sampled]))
    made, sent = station.latest(), sent_outputs(model)
    assert len(made) == len(sent) and made["frost_below", "temperature", 0].value == 2.5
    for each in sent[:-1]:
        found = made[each.kind, each.quantity, each.horizon_s]
        value = model.outputs[each.value].to_values(expected.values[-1, each.value])
        # The node's clock is a few seconds from the test's.
        assert found.value == pytest.approx(value, abs=1 if each.quantity != "temperature" else 0.1), each
        assert found.status == expected.status[-1, each.value]


def test_every_output_arrives_and_a_saved_profile_learns_how_long_the_power_was_off(station, starter):
    sampled = station.node.sampled
    station.world.advance(6 * HOUR + 60)
    times = [0, *(START + 600 * np.arange(1, 37))]
    assert_sent(station, starter.forecaster, times, sampled)
    assert station.latest()["low", "temperature", 24 * HOUR].status == Status.WARMING_UP
    assert len(station.store.forecasts(ADDRESS, kinds=["hour"])) == 7 * 24

    station.world.advance(2 * HOUR)
    station.node.chip.tell("power")
    station.listening = False  # the gateway takes longer to start
    station.world.advance(60)
    station.listening = True
    station.world.advance(600)
    assert station.hours_known() > 5
    assert_sent(station, starter.forecaster, [*times, round(sampled[-1][0])], [*sampled[:37], sampled[-1]])


def test_a_save_that_is_cut_short_leaves_the_one_before(station):
    station.world.advance(12 * HOUR - 30)
    while len(station.node.sampled) < 73 or "known" not in {kind for kind, _, _ in station.latest()}:
        station.world.advance(0.05)
    # The save follows the last frame, and the emulator stops 2 ms after that.
    while not isinstance(
        wire.decode((last := station.world.heard[-1][1]).cluster, last.payload), wire.Health
    ):
        station.world.advance(0.001)
    assert station.hours_known() >= 12
    station.node.chip.tell("power")
    station.world.advance(30)
    assert 6 <= station.hours_known() <= 8


def test_a_sketch_without_a_clock_forecasts_at_once_when_its_time_restarts(starter):
    model = starter.forecaster
    counts = model.front_end.encode(sample_log(-721).values)
    answers = model.forecast(np.append(600 * np.arange(720), 0), counts)
    assert answers.values[-2:, -1].tolist() == [120, 72] and Status.INVALID not in answers.status[-1]
