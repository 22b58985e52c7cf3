"""Encodings, JSON, databases, and what a file says about its own columns."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from fieldcast.forecaster.errors import InputError
from fieldcast.reader.log import read_log
from fieldcast.reader.notes import OpenQuestionsError
from fieldcast.reader.options import ReadOptions

TWO_ROWS = "\n2024-03-01 00:00,41\n2024-03-01 00:10,50\n"


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *(("T (°F)", encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252")),
        ("Außentemperatur °F", "cp1252"),
        ("気温(°F)", "cp932"),
    ],
)
def test_names_keep_their_letters(name, encoding, read):
    log = read(f"time,{name}{TWO_ROWS}".encode(encoding))
    assert (log.summary.time_column, log.summary.channels["temperature"].column) == ("time", name)
    assert log.values["temperature"] == pytest.approx([5, 10])


JSON = {
    "lines": lambda f: f.to_json(orient="records", lines=True),
    "array": lambda f: f.to_json(orient="records", indent=2),
    "array beside others": lambda f: json.dumps({"by": [{"id": 1}], "got": {"data": f.to_dict("records")}}),
    "object of arrays": lambda f: json.dumps({"height": 3, "hourly": f.to_dict("list")}),
    "lines with a log message": lambda f: "Tuned to 433.92MHz.\n" + f.to_json(orient="records", lines=True),
}


@pytest.mark.parametrize("shape", JSON)
def test_json(shape, mast, read, assert_is_mast):
    assert_is_mast(read(JSON[shape](mast.astype({"time": str}))))


def test_json_gives_units_and_zone_beside_the_table(read):
    hourly = {"time": ["2024-03-01T00:00", "2024-03-01T01:00"], "wind_speed_10m": [36, 18]}
    log = read(json.dumps({"timezone": "CET", "hourly_units": {"wind_speed_10m": "km/h"}, "hourly": hourly}))
    assert (log.values["wind_speed"], log.utc_offset_s) == (pytest.approx([10, 5]), 3600)


@pytest.mark.parametrize(("text", "message"), [('[{"time": 1', "cut short"), ('{"a": 1}', "no array")])
def test_bad_json(text, message, read):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_receiver_that_hears_several_sensors_asks_which(read):
    heard = [("Toyota", "f0a1", 30), ("Nexus", 7, 4), ("Nexus", 7, 5), ("Nexus", 8, 6)]
    text = "\n".join(
        json.dumps({"time": f"2024-03-01 00:0{minute}:00", "model": model, "id": id_, "temperature_C": t})
        for minute, (model, id_, t) in enumerate(heard)
    )
    with pytest.raises(OpenQuestionsError, match="Nexus/7, Toyota/f0a1, Nexus/8") as asked:
        read(text)
    assert list(read(text, **asked.value.settings).values["temperature"]) == [4, 5]
    assert list(read(text, station="nexus").values["temperature"]) == [4, 5, 6]


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_weewx_archive_is_read_during_a_write_and_left_alone(journal, tmp_path):
    path = tmp_path / "a #1?.sdb"
    with closing(sqlite3.connect(path)) as weewx:
        weewx.executescript(
            f"PRAGMA journal_mode = {journal};"
            "CREATE TABLE archive (dateTime, usUnits, outTemp, windSpeed, barometer, pressure, UV);"
            "INSERT INTO archive VALUES (1700000000, 16, 5, 36, 1010, 990, NULL),"
            "(1700000300, 16, NULL, 18, 1011, 991, NULL);"
        )
        weewx.execute("INSERT INTO archive VALUES (1700000600, 16, 7, 0, 1012, 992, NULL)")
        before, values = path.read_bytes(), read_log(path).values
        np.testing.assert_equal(
            values, {"temperature": [5, np.nan], "pressure": [990, 991], "wind_speed": [10, 5]}
        )
        assert path.read_bytes() == before
        weewx.commit()
        assert len(read_log(path).times) == 3


def test_another_database_gives_its_table_of_readings(mast, tmp_path, assert_is_mast):
    path = tmp_path / "log.db"
    with closing(sqlite3.connect(path)) as database:
        pd.DataFrame({"rain": [1, 2], "price": [3, 4]}).to_sql("tariff", database, index=False)
        mast.to_sql('the "mast"', database, index=False)
    assert_is_mast(read_log(path))
    with pytest.raises(InputError, match="There are: tariff"):
        read_log(path, ReadOptions(sheet="archive"))
    path.write_text("time,temperature" + TWO_ROWS)
    with pytest.raises(InputError, match="not a database"):
        read_log(path)


def test_a_unit_system_that_changes_is_refused(read_rows):
    with pytest.raises(InputError, match="'usUnits' is both 1 and 16"):
        read_rows("usUnits,outTemp", ["1,41", "16,5"])


def test_a_row_of_totals_is_no_unit_system(read):
    log = read("time,usUnits,outTemp\n2024-03-01 00:00,1,41\n2024-03-01 00:10,1,50\nTotal,2,91\n")
    assert log.values["temperature"] == pytest.approx([5, 10])


def test_units_above_the_names(read):
    log = read("Unit,°C,km/h\ntime,temp,wind\n2024-03-01 00:00,5,18\n2024-03-01 00:10,5,9\n")
    assert log.values["wind_speed"] == pytest.approx([5, 2.5])


def test_meteostat_in_fahrenheit_is_not_taken_for_metric(read_rows):
    with pytest.raises(OpenQuestionsError, match="'wspd'"):
        read_rows("temp,wspd,wpgt,prcp", ["71,5,,0", "72,6,,0"])


def test_a_legend_names_a_column_only_with_a_fitting_unit(read):
    legend = "abc - Mean Wind Speed (knots)\nxyz - Rain seen (0 or 1)\n\n"
    log = read(legend + "time,abc,xyz\n2024-03-01 00:00,0,1\n2024-03-01 00:10,36,0\n")
    assert log.values == {"wind_speed": pytest.approx([0, 18.52])}


@pytest.mark.parametrize("names", ["Y,M,D,H,M", "yr,mo,da,hr,mn", "ano,mes,dia,hora,min", "JJJJ,MM,TT,HH,MI"])
def test_a_time_split_under_short_names(names, read):
    log = read(f"{names},temp\n2024,3,1,9,5,1\n2024,3,1,9,15,2\n")
    assert (log.summary.first, log.cadence_s) == ("2024-03-01T09:05:00", 600)


def test_quoted_rows_of_different_lengths(read):
    log = read('time,note,temp,rh\n"2024-03-01 00:00","a,b",1\n"2024-03-01 00:10",5" of 6",2,80,,\n')
    np.testing.assert_equal(log.values, {"temperature": [1, 2], "humidity": [np.nan, 80]})
