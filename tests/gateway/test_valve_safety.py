"""The valve can always be closed and cannot stay open without end, whatever the sensors, disk or clock do."""

import logging
import re
import resource
import socket
import threading
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from support import coordinator as air
from support.coordinator import NODE, START, VALVE
from support.garden import GAUGE, MILD, Garden, ask

from fieldcast.forecaster.errors import InputError
from fieldcast.gateway.radio.wire import decode
from fieldcast.gateway.web.page import Page

HOUR, DAY, YEAR = 3600, 86400, 365 * 86400
RULE = {"valve": VALVE, "sensor": NODE}
OPEN, CLOSE, OFF = '{"action": "open", "minutes": 60}', '{"action": "close"}', b"\x00"


@pytest.fixture
def garden(store, clock):
    return Garden(store, clock)


def live(garden, counts, restart=None):
    """A temperature and its forecast every 10 minutes. Gives whether the valve was open after each."""
    states = []
    for count in counts:
        if restart:
            garden.start(**restart)
        garden.weather((0, 0, count, 0), counts=(count,))
        garden.run(600, step=300)
        states.append(garden.is_open)
    return states


def frost(hours):
    return [-200 - step % 7 for step in range(6 * hours)]


def test_a_sensor_stuck_at_freezing_gets_one_night_of_water_and_no_more(garden):
    garden.start(times=[], frost_protection=True)
    states = live(garden, [0] * 6 * 72)
    assert states == [True] * 95 + [False] * 337
    assert "temperature sensor has been stuck at 0 °C" in garden.log[-1]


def test_long_frost_nights_are_covered_without_a_break(garden):
    garden.start(times=[], frost_protection=True)
    for _ in range(3):
        assert all(live(garden, frost(15)))
        assert not any(live(garden, range(500, 554))[2:])


def test_no_day_has_more_than_the_limit_even_across_restarts(garden):
    states = live(garden, frost(50), restart={"times": [], "frost_protection": True})
    assert max(sum(states[at : at + 144]) for at in range(len(states))) in (95, 96) and states[-1]


def test_opening_by_hand_and_the_schedule_share_the_limit(garden):
    garden.clock.now -= HOUR
    garden.start(max_daily_minutes=45)
    garden.irrigation.open_by_hand(40)
    live(garden, range(1500, 1508))
    assert "over 45 min in 24 h" in garden.log[-1] and garden.log[-1].startswith("skip: Schedule")
    with pytest.raises(InputError, match="max_daily_minutes"):
        garden.irrigation.open_by_hand(6)
    garden.irrigation.open_by_hand(5)
    assert [seconds for _, seconds in garden.commands] == [2400, 0, 300]


@pytest.mark.parametrize(
    ("counts", "waters"),
    [
        ([1503] * 38, False),
        ([1502] * 8 + [1503] * 30, True),
        ([1700, 1600] + [1500] * 60, True),  # whole degrees
    ],
)
def test_a_stuck_thermometer_starts_no_run(garden, counts, waters):
    garden.clock.now -= 600 * len(counts)
    garden.start()
    live(garden, counts + counts[-1:] * 5)
    assert bool(garden.commands) == waters
    assert waters or "stuck at 15.03 °C" in garden.log[-1]


@pytest.mark.parametrize(
    ("tipped_ago", "humidity", "hours_humid", "outcome"),
    [
        (None, 92, 1, "skip: .*humidity is 92%.*may be disconnected.*since the node was switched on"),
        (22 * DAY, 92, 1, "skip: .*may be disconnected.*for 21 d"),
        (2 * DAY, 98, 13, "skip: .*may be disconnected.*12 h of saturated air"),
        (22 * DAY, 60, 13, "open: .*rain is unknown: .*may be disconnected"),
        (2 * DAY, 98, 8, "open: .*no rain is forecast"),  # dew
    ],
)
def test_a_silent_gauge_is_no_proof_of_dry_weather(start, clock, tipped_ago, humidity, hours_humid, outcome):
    gateway = start(irrigation=RULE | {"times": ["06:00"]})
    garden, total = Garden(gateway.store, clock), 28 if tipped_ago else 0
    moments = [
        -(tipped_ago or DAY) - 600,
        -(tipped_ago or DAY),
        *range(-hours_humid * HOUR, 1801, 1800),
        1801,
    ]
    for step, moment in enumerate(moments):
        clock.now = START + moment
        counts = (1500 + step, 100 * humidity if step > 1 else 5000, 0)
        garden.weather(MILD, (5, 0, 0, 0), counts=counts, mask=GAUGE["mask"] | 2, rain=total if step else 0)
        if moment >= 0:
            gateway.tick()
    assert re.match(outcome, garden.log[0])
    assert ("Doubted: the rain gauge" in ask(gateway, "/")[1]) == ("disconnected" in outcome)


@pytest.mark.parametrize(
    ("readings", "fallen"),
    [
        ([(1, 1, 1800, 41200), (1, 3, 1190, 41228), (1, 2, 1180, 41200), (1, 4, 0, 41228)], "0.28"),
        ([(1, 8, 1800, 41200), (2, 0, 1190, 0), (1, 9, 1180, 41228), (2, 1, 0, 28)], "0.56"),  # power lost
        ([(7, 8, 1800, 41200), (7, 9, 1200, 41228), (1, 0, 600, 0), (1, 1, 0, 56)], "0.84"),  # erased
        ([(1, 0, 1800, 0), (1, 1, 1200, 300), (1, 0, 600, 0), (1, 1, 0, 100)], "4"),  # erased when new
    ],
)
def test_rain_is_counted_in_the_nodes_order(garden, readings, fallen):
    for boot, sequence, age, rain in readings:
        garden.store.add_reading(NODE, decode(*air.reading(sequence, age=age, boot=boot, rain=rain)), START)
    garden.store.add_forecast(NODE, decode(*air.forecast(sequence, MILD, boot=boot)))
    garden.start(skip_rain_fallen=0.1)
    garden.run(10)
    assert garden.log == [f"skip: Schedule: {fallen} mm of rain fell in the last day."]


@pytest.fixture
def watering(start, coordinator):
    """A gateway whose valve is open, and a function that posts a command to it."""
    gateway = start(port=coordinator.port, irrigation=RULE)

    def post(body):
        return ask(gateway, "/valve", body, Authorization=f"Bearer {gateway.token}")[0]

    assert post(OPEN) == 200 and coordinator.sent.get(timeout=5)[2][2] == 0x42
    gateway.receive(VALVE, *air.valve_report(True))
    return gateway, post


def test_a_full_disk_lets_the_valve_close_but_not_open(watering, coordinator, clock):
    gateway, post = watering
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    logging.disable()  # the test's own output may be a file too
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
    try:
        answers = post(CLOSE), post(OPEN)
        clock.now += 2
        gateway.tick()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        logging.disable(logging.NOTSET)
    assert answers == (200, 503) and gateway.store.order(VALVE).cause == "manual"
    assert [coordinator.sent.get(timeout=5)[2][2:] for _ in range(2)] == [OFF, OFF]
    gateway.tick()
    assert gateway.store.order(VALVE).cause == "" and gateway.store.decisions()[0].action == "close"


def test_closing_does_not_wait_for_a_disk_that_hangs(watering, coordinator):
    gateway, post = watering
    with gateway.store.transaction():  # every other use of the database now waits
        hearing = threading.Thread(target=gateway.receive, args=(VALVE, *air.valve_report(False)))
        hearing.start()
        air.wait_for(lambda: not gateway.irrigation.order.confirmed)
        assert post(CLOSE) == 200 and coordinator.sent.get(timeout=5)[2][2:] == OFF
    hearing.join()
    gateway.tick()
    assert gateway.store.order(VALVE).cause == "" and coordinator.sent.empty()


@pytest.mark.parametrize(
    "request_text", [b"GET / HTTP/1.1\r\n", b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"]
)
def test_closing_does_not_wait_for_other_clients(watering, coordinator, monkeypatch, request_text):
    gateway, post = watering
    done, view = threading.Event(), Page.view
    monkeypatch.setattr(Page, "view", lambda *arguments: done.wait() and view(*arguments))
    with ExitStack() as clients:
        clients.callback(done.set)
        for _ in range(250):
            client = socket.create_connection(("127.0.0.1", urlsplit(gateway.url).port), timeout=5)
            clients.enter_context(client).sendall(request_text)
        assert post(CLOSE) == 200 and coordinator.sent.get(timeout=5)[2][2:] == OFF


def test_a_second_gateway_on_the_database_is_refused_until_the_first_stops(watering, start, tmp_path):
    gateway, _ = watering
    (link := tmp_path / "link.sqlite").symlink_to(gateway.settings.database)
    for database in (gateway.settings.database, link):
        with pytest.raises(InputError, match="Another gateway"):
            start(database=database, irrigation=RULE)
    gateway.__exit__()
    assert start(irrigation=RULE).irrigation.order.cause == "manual"


@pytest.mark.parametrize("restarts", [False, True])
def test_a_clock_that_was_ahead_leaves_frost_protection_working(start, clock, bundles, tmp_path, restarts):
    bundle = bundles["ridge"].save(tmp_path / "ridge.fieldcast")
    settings = {"bundle": bundle, "irrigation": RULE | {"frost_protection": True}}
    gateway = start(**settings)
    for step, (moment, count) in enumerate([(0, 400), (YEAR, 400), (1200, -200)]):
        clock.now = START + moment
        if restarts:
            gateway.__exit__()
            gateway = start(**settings)
        gateway.receive(NODE, *air.reading(step, (count,)))
        gateway.tick()
    assert gateway.irrigation.order.cause == "frost" and "It is -2.0 °C" in ask(gateway, "/")[1]


@pytest.mark.parametrize("wrong", [1000, START - 7 * DAY, START - HOUR])
def test_a_clock_that_starts_behind_misdates_nothing_and_waters_once(start, coordinator, clock, wrong):
    settings = {"port": coordinator.port, "irrigation": RULE | {"times": ["06:00"]}}

    def report(sequence, moment):
        clock.now = moment
        gateway.receive(NODE, *air.reading(sequence))
        gateway.receive(NODE, *air.forecast(sequence, MILD))
        gateway.tick()

    gateway = start(**settings)
    report(1, START)
    report(2, START + 600)
    gateway.__exit__()
    clock.now = wrong
    gateway = start(**settings)
    report(3, wrong)
    assert "clock is behind" in ask(gateway, "/")[1]
    report(4, START + 1200)
    assert [reading.time - START for reading in gateway.store.readings(NODE)] == [0, 600, 1200]
    assert [decision.action for decision in gateway.store.decisions()] == ["close", "open"]
    receipted = []
    while 4 not in receipted:
        _, cluster, frame = coordinator.sent.get(timeout=5)
        receipted += [frame[11]] if cluster == air.OWN else []
    assert receipted == [1, 2, 4]


@pytest.mark.parametrize(("wrong", "is_believed"), [(1000, False), (START - 7 * DAY, True)])
def test_a_possible_clock_is_believed_after_an_hour(start, store, clock, wrong, is_believed):
    store.add_reading(NODE, decode(*air.reading(1)), START)
    clock.now = wrong
    gateway = start()
    clock.now += HOUR
    gateway.receive(NODE, *air.reading(2))
    assert bool(gateway.store.readings(NODE, 0, START - 1)) == is_believed


@pytest.mark.parametrize("step", [YEAR, -YEAR])
def test_a_clock_that_is_set_and_set_back_waters_once(garden, step):
    garden.start()
    live(garden, [1500, 1501])
    garden.closes_at = 0  # the real valve has its own clock
    garden.clock.now += step
    garden.weather(MILD)
    garden.run(10)
    garden.clock.now -= step
    live(garden, [1502])
    assert garden.commands == [(0, 600), (600, 0)]


@pytest.mark.parametrize("step", [YEAR, -YEAR])
def test_a_pause_lasts_an_hour_across_a_change_of_the_clock(garden, step):
    garden.start(times=[], frost_protection=True)
    garden.irrigation.close_by_hand()
    garden.clock.now += step
    assert live(garden, frost(2)) == [False] * 6 + [True] * 6
