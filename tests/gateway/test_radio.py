import queue
import random
import struct
import subprocess
import sys
import time
from contextlib import closing

import pytest
from support import coordinator as air
from support.coordinator import NODE, START, VALVE, Coordinator, wait_for

from fieldcast.forecaster.errors import CheckError, InputError
from fieldcast.gateway.radio import xbee
from fieldcast.gateway.store.store import Store


def test_a_receipt_follows_each_copy_and_tells_the_time(start, coordinator):
    gateway = start(port=coordinator.port, timezone="Europe/Berlin")
    for _ in range(2):
        address, cluster, payload = coordinator.exchange(NODE, air.reading(0x7E11, age=21_600))
        assert (address, cluster) == (NODE, air.OWN)
        assert struct.unpack("<HHIh", payload[9:]) == (1, 0x7E11, START, 60)  # not summer time's 120
    assert [reading.time for reading in gateway.store.readings(NODE)] == [START - 21_600]
    assert gateway.counts["repeated"] == 1
    assert gateway.store.run("PRAGMA synchronous") == [(2,)]


def test_no_receipt_leaves_while_the_disk_refuses(start, coordinator):
    gateway = start(port=coordinator.port)
    gateway.store.run("PRAGMA query_only = ON")
    coordinator.write(air.received(NODE, *air.reading(1)))
    wait_for(lambda: gateway.counts["failed"])
    gateway.store.run("PRAGMA query_only = OFF")
    assert coordinator.exchange(NODE, air.reading(2))[2][11] == 2


def test_damage_is_counted_and_costs_no_other_frame(start, coordinator):
    gateway = start(port=coordinator.port)
    good = air.received(NODE, *air.reading(1))
    damaged = [good[:-1] + b"\x00", good[:12], b"\x7e\xff\xff\x91", b"\x7e\x7d", air.api_frame(b"\x91")]
    coordinator.write(b"noise" + b"".join(damaged) + air.received(NODE, air.OWN, b"\x1c"))
    for byte in good:
        coordinator.write(bytes([byte]))
        time.sleep(0.001)
    assert coordinator.sent.get(timeout=20)[0] == NODE
    assert gateway.counts["malformed"] == 6 and len(gateway.store.readings(NODE)) == 1


def test_an_unplugged_adapter_is_taken_up_again(start, coordinator, tmp_path, monkeypatch):
    monkeypatch.setattr(xbee, "REOPEN_S", 0.02)
    (link := tmp_path / "xbee").symlink_to(coordinator.port)
    gateway = start(port=str(link))
    link.unlink()
    coordinator.close()
    wait_for(lambda: not gateway.links()["Radio"])
    with closing(Coordinator()) as second:
        link.symlink_to(second.port)
        wait_for(lambda: gateway.links()["Radio"])
        assert second.exchange(NODE, air.reading(1))[0] == NODE
        link.unlink()


def test_a_wrong_port_or_mode_is_explained(start, tmp_path):
    with pytest.raises(InputError, match="Cannot open"):
        start(port=str(tmp_path / "absent"))
    with closing(Coordinator(AO=0)) as plain, pytest.raises(CheckError, match="Set AP=2 and AO=1"):
        start(port=plain.port)


def test_the_rule_reaches_the_valve_and_hears_it(start, coordinator):
    gateway = start(port=coordinator.port, irrigation={"valve": VALVE, "sensor": NODE, "times": ["06:00"]})
    coordinator.exchange(NODE, air.reading(1))
    coordinator.write(air.received(NODE, *air.forecast(1, (0, 0, 2200, 30))))
    wait_for(lambda: gateway.store.forecasts(NODE))
    gateway.tick()
    assert coordinator.sent.get(timeout=20) == (VALVE, air.ON_OFF, bytes.fromhex("1101420070170000"))
    coordinator.write(air.received(VALVE, *air.valve_report(True)))
    wait_for(lambda: gateway.irrigation.order.confirmed)


def test_a_gateway_killed_while_it_writes_loses_and_doubles_nothing(coordinator, tmp_path):
    database, chance, waiting = tmp_path / "field.sqlite", random.Random(0), 0
    serve = f"main(port={coordinator.port!r}, database={str(database)!r}, http_port=0)"
    command = [sys.executable, "-c", f"from fieldcast.cli.gateway import main; {serve}"]

    def frame(sequence):
        return air.reading(sequence, (sequence,), age=round(time.time() - began) + 600 * (200 - sequence))

    began = time.time()
    for _ in range(3):
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as gateway:
            try:
                assert "The page is at" in gateway.stdout.readline()
                coordinator.sent = queue.Queue()
                for _ in range(20):
                    receipt = coordinator.exchange(NODE, frame(waiting))[2]
                    waiting += receipt[11] == waiting and chance.random() > 0.2  # or the receipt is lost
                # A burst keeps it writing, so that the kill finds it at work.
                coordinator.write(b"".join(air.received(NODE, *frame(waiting + at)) for at in range(12)))
                receipted = coordinator.sent.get(timeout=20)[2][11]
            finally:
                gateway.kill()
        with closing(Store(database)) as store:
            stored = [reading.sequence for reading in store.readings(NODE)]
            assert stored == list(range(len(stored))) and len(stored) > receipted
            assert store.run("PRAGMA integrity_check") == [("ok",)]
