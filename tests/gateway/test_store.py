import json
import shutil
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest
from support import coordinator as air
from support.coordinator import NODE, START, VALVE

from fieldcast.forecaster.errors import InputError
from fieldcast.gateway import store as storing
from fieldcast.gateway.store import RefusedError, Store
from fieldcast.gateway.wire import decode

SCHEMA_1 = Path(__file__).with_name("schema_1")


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


def test_what_was_stored_while_the_clock_was_ahead_does_not_stay_the_latest(store):
    assert store.newest_time() is None
    for sequence, (after, count) in enumerate([(0, 500), (365 * 86400, 400), (1200, -200)]):
        add(store, after, sequence, (count,))
        store.add_forecast(NODE, decode(*air.forecast(sequence, (0, 0, count, 30))))
        assert store.latest_reading(NODE).values == {"temperature": count / 100}
        assert [made.value for made in store.latest_forecasts(NODE)] == [count / 100]
        assert store.newest_time() == START + after
    assert [reading.sequence for reading in store.readings(NODE)] == [0, 2]
    assert [made.value for made in store.forecasts(NODE)] == [5, -2]
    assert store.time_of_latest(NODE, 2) == START
    assert len(store.readings(NODE, until=storing.FOREVER)) == 3


def test_a_database_of_schema_1_opens_whole(tmp_path):
    """The first release wrote the file, and read the contents from it. Neither ever changes."""
    path = Path(shutil.copy(SCHEMA_1 / "gateway.sqlite", tmp_path))
    for _ in range(2):
        with closing(Store(path)) as store:
            nodes = store.nodes()
            found = {
                "nodes": nodes,
                "readings": [each for node in nodes for each in store.readings(node.address)],
                "forecasts": [each for node in nodes for each in store.forecasts(node.address)],
                "orders": [store.order(VALVE)],
                "decisions": store.decisions(),
            }
        for table, rows in json.loads((SCHEMA_1 / "contents.json").read_text()).items():
            for old, new in zip(rows, found[table], strict=True):
                assert {field: asdict(new)[field] for field in old} == old
    with closing(Store(path)) as store:
        assert not add(store, 0, 3, (2153, 6400, 21325, 310, 2705, 0, 14, 1433), mask=255, rain=84)
        assert add(store, 1200, 4)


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
