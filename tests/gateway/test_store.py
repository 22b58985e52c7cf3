import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest
from support import coordinator as air
from support.coordinator import NODE, START, VALVE

from fieldcast.forecaster.errors import InputError
from fieldcast.gateway.radio.wire import decode
from fieldcast.gateway.settings import GatewaySettings
from fieldcast.gateway.store import store as storing
from fieldcast.gateway.store.export import export_log
from fieldcast.gateway.store.store import RefusedError, Store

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
        store.add_description(NODE, decode(*air.description(300, "soil", 10)), START + 1200)
        assert add(store, 1200, 4, described=[(300, 312)])
        assert store.latest_reading(NODE).values == {"temperature": 21.5, "soil": 31.2}


def test_a_migration_that_fails_leaves_schema_1_as_it_was(tmp_path):
    path = Path(shutil.copy(SCHEMA_1 / "gateway.sqlite", tmp_path))
    with closing(sqlite3.connect(path)) as old:
        old.execute("CREATE TABLE descriptions (mine)")  # in the way of the last step
    before = path.read_bytes()
    with pytest.raises(InputError, match="descriptions"):
        Store(path)
    assert path.read_bytes() == before


def test_a_described_channel_is_stored_once_it_can_be_read_and_is_exported(store, tmp_path):
    with pytest.raises(RefusedError, match="not described"):
        add(store, 0, 1, described=[(300, 3125)])
    for code, scale in [(300, 10_000), (301, 1000)]:  # a new model brings a new scale
        store.add_description(NODE, decode(*air.description(code, "soil", scale)), START)
    assert add(store, 0, 1, described=[(300, 3125)]) and not add(store, 1, 1, described=[(300, 3125)])
    assert add(store, 600, 2, described=[(301, 313)]) and add(store, 1200, 3, described=[(301, air.MISSING)])
    with pytest.raises(RefusedError, match="not described"):
        add(store, 0, 1, described=[(300, 3125)], address=VALVE)
    export_log(GatewaySettings(database=tmp_path / "field.sqlite"), log := tmp_path / "log.csv")
    rows = [line.split(",")[1:] for line in log.read_text("utf-8").splitlines()]
    assert rows == [["temperature (°C)", "soil"], ["21.5", "0.3125"], ["21.5", "0.313"], ["21.5", ""]]


def test_a_day_of_hourly_values_is_kept_apart_from_its_low_and_high(store):
    add(store, 0, 1)
    points = [(0, 0, 3600 * hour, 100 * hour, 30) for hour in range(1, 25)]
    for point in [*points, (1, 0, 86400, -150, 40), (2, 0, 86400, 2600, 50)]:
        store.add_forecast(NODE, decode(*air.series(1, 0, point)))
    assert [made.value for made in store.latest_forecasts(NODE)] == list(range(1, 25))
    extremes = store.forecasts(NODE, kinds=("low", "high"))
    assert [(made.kind, made.value, made.spread) for made in extremes] == [
        ("low", -1.5, 0.4),
        ("high", 26, 0.5),
    ]


def test_a_new_row_of_the_channel_table_moves_no_code_and_needs_no_column(tmp_path):
    script = f"""
from fieldcast.forecaster.frontend import channels
channels.CHANNELS = {{"solar": channels.Channel("solar", "W/m²", 0, 1500, 10)}} | channels.CHANNELS
from pathlib import Path
from fieldcast.gateway.store.store import Store
from fieldcast.gateway.radio.wire import decode
store = Store(Path({shutil.copy(SCHEMA_1 / "gateway.sqlite", tmp_path)!r}))
store.add_description({NODE!r}, decode(*{air.description(300, "solar", 10)}), {START + 900})
store.add_reading({NODE!r}, decode(*{air.reading(9, described=[(300, 8005)])}), {START + 900})
store.add_forecast({NODE!r}, decode(*{air.forecast(9, (8, 0, 70, air.MISSING))}))
assert store.latest_reading({NODE!r}).values == {{"temperature": 21.5, "solar": 800.5}}
assert [(made.quantity, made.value) for made in store.latest_forecasts({NODE!r})] == [("frost", 70)]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("user_version = 99", "schema 99.*Upgrade"),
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
