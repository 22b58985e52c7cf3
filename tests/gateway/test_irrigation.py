import random
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from support import coordinator as air
from support.coordinator import MISSING, NODE, START
from support.garden import GAUGE, MILD, Garden, rule_of

from fieldcast.gateway.irrigation.rule import latest_start
from fieldcast.gateway.radio.wire import decode


@pytest.fixture
def garden(store, clock):
    return Garden(store, clock)


def test_a_scheduled_run_happens_once_across_a_restart(garden):
    garden.clock.now -= 60
    garden.weather(MILD)
    garden.start()
    garden.run(700)
    garden.start()
    garden.run(600)
    assert garden.commands == [(0, 600), (600, 0)]
    assert [line.split(":")[0] for line in garden.log] == ["open", "close"] and "15 °C" in garden.log[0]


def test_nothing_is_sent_without_a_schedule_or_frost_protection(garden):
    garden.weather((0, 0, -500, 30))
    garden.start(times=[])
    garden.run(100)
    assert garden.commands == garden.log == []


@pytest.mark.parametrize(
    ("entries", "fields", "rule", "reason"),
    [
        ([MILD, (5, 0, 0, 0), (9, 0, 50, 0)], GAUGE, {}, "chance of rain is 50%"),
        ([MILD, (5, 0, 10, 0)], GAUGE, {}, "rain rate is 0.2 mm/h"),
        ([(0, 0, 399, 0)], {}, {}, "3.99 °C, below 4 °C"),
        ([MILD, (1, 0, 9100, 0)], {"counts": (1, 9000), "mask": 3}, {"max_humidity": 90}, "91%, above 90%"),
        ([MILD], {}, {"max_wind_speed": 5}, "no forecast of wind speed"),
        ([MILD], GAUGE, {}, "no forecast of rain rate"),
        ([(0, 3, MISSING, MISSING)], {}, {}, "temperature sensor"),
        ([(0, 1, 1500, 0)], {"counts": (MISSING,)}, {}, "temperature sensor"),
        ([(0, 2, 1500, 0)], {"counts": (8500,)}, {}, "temperature sensor"),
        ([MILD, (5, 3, MISSING, 0)], GAUGE, {}, "rain rate sensor"),
        ([MILD], {"age": 1801}, {}, "stale"),
    ],
)
def test_a_start_is_skipped_with_its_reason(garden, entries, fields, rule, reason):
    garden.weather(*entries, **fields)
    garden.start(max_age_minutes=35 if "age" not in fields else 30, **rule)
    garden.run(2000, step=100)
    assert garden.commands == []
    assert len(garden.log) == 1 and garden.log[0].startswith("skip") and reason in garden.log[0]


def test_rain_that_fell_counts_across_a_loss_of_power(garden):
    garden.clock.now -= 2400
    for total in (9000, 9300, 100, 200):
        garden.clock.now += 600
        garden.weather(MILD, rain=total)
    garden.start()
    garden.run(10)
    assert garden.log == ["skip: Schedule: 5 mm of rain fell in the last day."]


def test_a_start_waits_a_little_for_a_forecast_but_is_not_made_up_later(garden):
    garden.start()
    garden.run(300)
    garden.weather(MILD)
    garden.run(700)
    garden.clock.now = START + 27 * 3600
    garden.weather(MILD)
    garden.run(10)
    assert garden.commands == [(300, 600), (900, 0)] and "missed by 3 h" in garden.log[-1]


def test_repeats_carry_the_time_that_remains_also_after_a_restart(garden):
    garden.weather(MILD)
    garden.start()
    garden.loss = 1
    garden.run(30)
    garden.clock.now += 100
    garden.start()
    garden.loss = 0
    garden.run(100)
    garden.closes_at = 0  # the valve is reset
    garden.run(100)
    assert garden.commands == [(0, 600), (10, 590), (20, 580), (130, 470), (250, 350)]


@pytest.mark.parametrize("seed", range(5))
def test_the_valve_closes_on_time_over_a_bad_link(garden, seed):
    garden.loss, garden.chance = 0.5, random.Random(seed)
    garden.weather(MILD)
    garden.start()
    garden.run(590)
    assert garden.closes_at == START + 600


def test_an_unconfirmed_run_ends_when_the_sensor_dies(garden):
    garden.weather(MILD)
    garden.start()
    garden.loss = 1
    garden.run(10)
    garden.weather((0, 1, 1500, 0), counts=(MISSING,))
    garden.loss = 0
    garden.run(100)
    assert garden.commands == [(0, 600), (10, 0)] and "has not confirmed" in garden.log[-1]


@pytest.mark.parametrize("entries", [[(0, 0, 50, 0)], [(0, 0, 200, 0), (8, 0, 60, 0)]])
def test_frost_protection_runs_unbroken_until_the_forecasts_go_stale(garden, entries):
    garden.weather(*entries)
    garden.start(times=[], frost_protection=True)
    garden.run(4000, step=20)
    assert garden.commands == [(0, 1200), (600, 1200), (1200, 1200), (1800, 1200), (3000, 0)]
    assert garden.log[0].startswith("open: Frost") and "stale" in garden.log[-1] and len(garden.log) == 7


def evening(garden, now, by_hours, low=None):
    """A reading with a day-ahead model's forecasts, in hundredths of a degree."""
    garden.weather((0, 0, now - 20, 10), counts=(now,))
    points = [(0, 0, 3600 * hours, count, 50) for hours, count in by_hours.items()]
    points += [] if low is None else [(1, 0, 12 * 3600, low, MISSING)]
    garden.store.add_forecast(NODE, decode(*air.series(garden.sequence, 0, *points)))


def test_tonights_low_holds_a_watering_back_and_the_sprinklers_wait_until_the_frost_is_near(garden):
    garden.start(frost_protection=True)
    for count in range(800, 0, -20):  # 1.2 °C colder each hour
        evening(garden, count, {1: count - 120, 3: count - 360, 12: 500}, low=-300)
        garden.run(600, step=300)
        assert garden.is_open == (count <= 100)  # 25 minutes before it is 0.5 °C
    assert garden.log[0].startswith("skip: Schedule: frost is coming") and "-3 °C" in garden.log[0]


def test_a_model_that_only_looks_hours_ahead_neither_starts_early_nor_stops_in_the_frost(garden):
    garden.start(times=[], frost_protection=True)
    for now, ahead, is_open in [(900, -200, False), (80, -200, True), *[(-10, 900, True)] * 4]:
        garden.weather((0, 0, ahead, 0), (8, 0, 90, 0), horizon=6 * 3600, counts=(now,))
        garden.run(600, step=300)
        assert garden.is_open == is_open


@pytest.mark.parametrize(
    ("hours", "rule", "waters"), [(6, {}, 0), (24, {}, 1), (24, {"look_ahead_hours": 24}, 0)]
)
def test_only_the_rain_of_the_coming_hours_holds_a_watering_back(garden, hours, rule, waters):
    garden.weather(MILD, (9, 0, 5, 0))
    garden.store.add_forecast(NODE, decode(*air.forecast(1, (9, 0, 70, 0), horizon=3600 * hours)))
    garden.start(**rule)
    garden.run(10)
    assert len(garden.commands) == waters


def test_closing_by_hand_holds_against_the_rule(garden):
    garden.weather((0, 0, -100, 0))
    garden.start(frost_protection=True)
    garden.run(10)
    garden.irrigation.close_by_hand()
    garden.run(900)
    assert garden.commands == [(0, 1200), (10, 0)]


def test_a_valve_that_is_open_without_an_order_is_closed(garden):
    garden.start(times=[])
    garden.closes_at = START + 600
    garden.run(30)
    assert not garden.is_open and garden.log == ["close: The valve is open without an order."]


def test_a_clock_that_goes_back_does_not_lengthen_a_run(garden):
    garden.start(times=[])
    garden.irrigation.open_by_hand(5)
    garden.clock.now -= 7200
    garden.run(10)
    assert garden.commands == [(0, 300), (-7200, 0)]


def test_starts_follow_local_time_and_the_chosen_days():
    berlin = ZoneInfo("Europe/Berlin")
    monday = datetime(2026, 3, 30, 12, tzinfo=berlin).timestamp()  # summer time began the day before
    starts = [latest_start(rule_of(days=[day]), monday, berlin) for day in ("sat", "sun")]
    assert starts == [datetime(2026, 3, *at, tzinfo=UTC).timestamp() for at in ((28, 5), (29, 4))]
