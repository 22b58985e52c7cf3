import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import coordinator as air
from support.coordinator import NODE, START, VALVE

from fieldcast.forecaster.errors import InputError
from fieldcast.gateway import store as storing
from fieldcast.gateway.store import RefusedError, Store
from fieldcast.gateway.wire import decode


def add(store, after, *arguments, address=NODE, **fields):
    return store.add_reading(address, decode(*air.reading(*arguments, **fields)), START + after)


@pytest.mark.parametrize(
    ("after", "age"),
    [(0, 0), (45, 0), (600, 600), (6 * 3600, 19_400), (10**7, 600)],
    ids=["at once", "delayed", "next cycle", "a slow node clock", "the gateway's clock was set"],
)
def test_a_repeat_is_stored_once(store, after, age):
    assert add(store, 0, 7)
    assert not add(store, after, 7, age=age)
    assert [reading.time for reading in store.readings(NODE)] == [START]


def test_a_repeat_may_come_after_later_readings(store):
    assert add(store, 0, 1, age=600) and add(store, 1, 2) and not add(store, 2, 1, age=600)


def test_numbers_that_are_used_again_lose_nothing(store):
    assert add(store, 0, 0)
    assert add(store, 30, 0, boot=2)  # reset
    assert add(store, 60, 0, (2151,))  # erased
    assert add(store, 600, 0, (2151,))  # erased again, in the very same weather
    assert add(store, 600, 0, (2151,), address=VALVE)
    assert len(store.readings(NODE)) == 4


def test_a_forecast_joins_its_reading_once(store):
    add(store, 0, 1)
    add(store, 600, 2)
    for _ in range(2):
        store.add_forecast(NODE, decode(*air.forecast(1, (0, 0, 2200, 30))))
    assert [(made.time, made.value, made.spread) for made in store.forecasts(NODE)] == [(START, 22, 0.3)]
    with pytest.raises(RefusedError):
        store.add_forecast(NODE, decode(*air.forecast(3, (0, 0, 2200, 30))))


def test_standard_reports_make_one_reading_unless_they_copy_one(store):
    add(store, 0, 1)
    for address in (NODE, VALVE):
        for after, frame in enumerate([air.standard(0x0402, 2150), air.standard(0x0403, 990)] * 2):
            store.add_standard(address, decode(*frame), START + after)
    assert [reading.values for reading in store.readings(NODE)] == [{"temperature": 21.5}]
    assert [reading.values for reading in store.readings(VALVE)] == [{"temperature": 21.5, "pressure": 990}]


def test_limits_refuse_and_keep_the_rest(store, monkeypatch):
    monkeypatch.setattr(storing, "MAX_NODES", 1)
    add(store, 0, 1)
    with pytest.raises(RefusedError, match="nodes"):
        add(store, 0, 1, address=VALVE)
    with pytest.raises(RefusedError, match="horizons"):
        for horizon in range(1, 99):
            store.add_forecast(NODE, decode(*air.forecast(1, (0, 0, 1, 1), horizon=horizon)))
    assert len(store.nodes()) == 1 and len(store.forecasts(NODE)) == storing.MAX_HORIZONS


def test_a_database_of_schema_1_opens(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old")) as old:
        old.executescript(Path(__file__).with_name("schema_1.sql").read_text())
    with closing(Store(tmp_path / "old")) as store:
        assert store.readings(NODE)[0].values == {"temperature": 21.5, "humidity": 64}
        assert store.latest_forecasts(NODE)[0].value == 21.8
        assert store.node(NODE).health.battery_mv == 3712 and store.node(VALVE).valve_open
        assert store.order(VALVE).until == START + 600 and store.decisions()[0].action == "open"
        assert not add(store, 0, 1, (2150, 6400), mask=3) and add(store, 600, 2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("user_version = 2", "schema 2.*Upgrade"),
        ("application_id = 0", "another program"),
        (None, "not a database"),
    ],
)
def test_a_foreign_file_is_refused_untouched(tmp_path, change, message):
    path = tmp_path / "other"
    if change:
        with closing(Store(path)) as store:
            store.run(f"PRAGMA {change}")
    else:
        path.write_text("time,temperature\n" * 99)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        Store(path)
    assert path.read_bytes() == before
