"""The same readings, saved in different ways."""

import gzip
import re

import numpy as np
import pandas as pd
import pytest

from fieldcast.forecaster.errors import InputError
from fieldcast.reader.log import read_log
from fieldcast.reader.options import ReadOptions

NAMES = "time,temperature,humidity,pressure,wind_speed,wind_direction,rain\n"


def csv(frame, **style):
    return frame.to_csv(index=False, **style)


def body(frame, **style):
    return csv(frame, header=False, **style)


SAVED = {
    "semicolons and decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: csv(f, decimal=","),
    "tabs": lambda f: csv(f, sep="\t"),
    "pipes": lambda f: csv(f, sep="|"),
    "aligned with spaces": lambda f: f.to_string(index=False),
    "spaces and decimal commas": lambda f: NAMES.replace(",", " ") + body(f, sep=" ", decimal=","),
    "a space before each quote": lambda f: csv(f, quoting=1).replace('","', '", "'),
    "Windows": lambda f: "\ufeff" + csv(f, lineterminator="\r\n"),
    "cp1252": lambda f: csv(f).encode("cp1252"),
    "old Mac": lambda f: csv(f, lineterminator="\r"),
    "upper case": lambda f: csv(f).upper(),
    "title": lambda f: "Wind and rain at the mast, 2017\n\n" + csv(f),
    "dated preamble": lambda f: "Export,,,,,,\n2024-05-01 10:00,by,,,,,\n" + csv(f),
    "unit row": lambda f: NAMES + ",°C,%,hPa,m/s,deg,mm\n,Avg,Smp,Avg,WVc,WVc,Tot\n" + body(f),
    "split header": lambda f: ",Temp,Out,,Wind,Wind,\nTime,Out,Hum,Bar,Speed,Dir,Rain\n" + body(f),
    "empty rows and a total": lambda f: csv(f[:9]) + "\n,,,,,,\n" + body(f[9:]) + "Total,,,,,,2.3",
    "header again after a restart": lambda f: csv(f[:9]) + "\0\0\0" + csv(f[9:]),
    "trailing separators": lambda f: csv(f[:0]) + body(f).replace("\n", ",\n"),
    "columns reversed, with an index": lambda f: f.iloc[:, ::-1].to_csv(),
    "rows reversed": lambda f: csv(f[::-1]),
    "rows shuffled and repeated": lambda f: csv(pd.concat([f, f[:50]]).sample(frac=1, random_state=0)),
    "rows without their last cell": lambda f: csv(f.assign(note="")).replace("0,\n", "0\n", 99),
    "a stray quote in a note": lambda f: csv(f.assign(note="ok")).replace("ok", '"6 in', 1),
    "a note of two lines": lambda f: csv(f.assign(note="ok")).replace("ok", '"iced\nover"', 1),
    "typographic minus": lambda f: csv(f).replace(",-", ",\u2212"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_log_reads_the_same_however_it_is_saved(way, mast, read, assert_is_mast):
    assert_is_mast(read(SAVED[way](mast)))


def test_the_whole_sample_equals_pandas(mast_path):
    log, frame = read_log(mast_path), pd.read_csv(mast_path)
    assert list(log.values) == [*NAMES.split(",")[1:-1], "rain_rate"]
    np.testing.assert_allclose(log.values["pressure"], frame["pressure (hPa)"])
    np.testing.assert_allclose(log.values["rain_rate"], 6 * frame["rain (mm)"])
    summary = log.summary.to_json()
    assert (summary["rows"], summary["first"], summary["cadence_s"]) == (
        len(frame),
        "2016-05-01T00:00:00",
        600,
    )
    assert summary["longest_gap_s"] == pd.to_datetime(frame.time).diff().max().total_seconds()
    assert summary["channels"]["temperature"]["mean"] == pytest.approx(frame["temperature (°C)"].mean())


def test_utf16_without_a_byte_order_mark_is_read_on_request(mast, read, assert_is_mast):
    with pytest.raises(InputError, match="--encoding utf-16-le"):
        read(csv(mast).encode("utf-16-le"))
    assert_is_mast(read(csv(mast).encode("utf-16-le"), encoding="utf-16-le"))


def test_frames_and_parquet(mast, tmp_path, assert_is_mast):
    assert_is_mast(read_log(mast))
    assert_is_mast(read_log(mast.astype(str)))
    assert_is_mast(read_log(mast.set_index("time").tz_localize("Europe/Berlin")), shift_s=-3600)
    mast.set_index("time").to_parquet(tmp_path / "log.parquet")
    assert_is_mast(read_log(tmp_path / "log.parquet"))


def test_a_workbook_gives_its_one_sheet_of_readings(mast, tmp_path, assert_is_mast):
    path = tmp_path / "log.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["From the mast"]}).to_excel(book, sheet_name="Notes")
        mast.to_excel(book, sheet_name="North", index=False, startrow=2, startcol=1)
    assert_is_mast(read_log(path))
    with pd.ExcelWriter(path, mode="a") as book:
        mast[:5].to_excel(book, sheet_name="South", index=False)
    with pytest.raises(InputError, match=r"North, South. Add --sheet"):
        read_log(path)
    assert len(read_log(path, ReadOptions(sheet="south")).times) == 5


def test_a_folder_is_one_log(mast, tmp_path, assert_is_mast):
    (tmp_path / "2017").mkdir()
    (tmp_path / "2017" / "b.csv").write_text(csv(mast[:300]), "utf-8")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(csv(mast.iloc[290:, ::-1], sep=";").encode()))
    (tmp_path / "README.txt").write_text("Logs of the mast")
    assert_is_mast(read_log(tmp_path))
    (tmp_path / "c.csv").write_text(csv(mast).replace("°C", "°F"), "utf-8")
    with pytest.raises(InputError, match=r"not parts of one log.*°F"):
        read_log(tmp_path)


def test_words_of_an_aligned_header_go_to_the_column_below(read):
    log = read(
        "                     Hi   Temp    In\n"
        "    Date     Time  Temp    Out  Temp     Bar\n"
        "--------------------------------------------\n"
        "14/02/20 11:50 PM  13.0   12.2  20.1  1015.5\n"
        "15/02/20 12:00 AM  13.0    ---  20.1  1015.4\n"
    )
    np.testing.assert_equal(log.values, {"temperature": [12.2, np.nan], "pressure": [1015.5, 1015.4]})
    assert log.summary.last == "2020-02-15T00:00:00"


def test_a_group_heading_covers_its_columns(read):
    rows = "2024-03-01 00:00,21,40,5,90\n2024-03-01 00:10,21,40,6,91\n"
    log = read(",Indoor,,Outdoor,\nTime,Temperature,Humidity,Temperature,Humidity\n" + rows)
    np.testing.assert_equal(log.values, {"temperature": [5, 6], "humidity": [90, 91]})


def test_units_and_zone_come_from_the_preamble(read):
    log = read(
        "Source,Site,Time Zone,Wind Speed Units,Height\nModel,12,-7,km/h,2168\n"
        "Year,Month,Day,Hour,Wind Speed\n2023,1,1,0,36\n2023,1,1,1,18\n"
    )
    assert log.values["wind_speed"] == pytest.approx([10, 5])
    assert (log.utc_offset_s, log.times[0] % 86400) == (-7 * 3600, 7 * 3600)


def test_a_legend_tells_rain_from_humidity(read):
    legend = "# T = Temperature (in 0.1 degrees Celsius)\n# RH = Precipitation (in 0.1 mm)\n"
    log = read(legend + "# STN,YYYYMMDD, HH, T, RH\n#\n 260,20230131, 23, 45, 0\n 260,20230131, 24, -5, 12\n")
    np.testing.assert_equal(log.values, {"temperature": [4.5, -0.5], "rain_rate": [0, 1.2]})
    assert log.summary.last == "2023-02-01T00:00:00"


def test_a_first_row_with_an_empty_cell_is_still_data(read):
    log = read("rain (mm),time,temp\n,2024-03-01 00:00,1\n0,2024-03-01 00:10,2\n0,2024-03-01 00:20,3\n")
    assert list(log.values["temperature"]) == [1, 2, 3]


def test_rows_that_ran_together_are_left_out_and_reported(mast, read):
    log = read(csv(mast[:10]).rstrip() + body(mast[10:]))
    assert len(log.times) == len(mast) - 2
    assert any("1 row(s) do not have the table's 7 columns" in note for note in log.assumptions)


def test_one_of_several_stations_must_be_chosen(mast, read, assert_is_mast):
    text = csv(pd.concat([mast.assign(Station="Hill"), mast.assign(Station="Dale", **{"humidity (%)": 5})]))
    with pytest.raises(InputError, match=r"(?s)Hill, Dale. Choose one.*--station Hill"):
        read(text)
    assert_is_mast(read(text, station="hill"))
    with pytest.raises(InputError, match=r"no station 'Moor'. It has: Hill, Dale"):
        read(text, station="Moor")
    text = text.replace("Station", "who")
    with pytest.raises(InputError, match="--column station=NAME"):
        read(text)
    assert_is_mast(read(text, station="Hill", columns={"station": "who"}))


def test_the_long_form(mast, read, assert_is_mast):
    assert_is_mast(read(csv(mast.melt("time"))))


def test_a_log_of_changes_holds_each_value(read):
    changes = [
        ("outdoor_temperature", "5.5", "00:01"),
        ("outdoor_temperature", "unavailable", "00:25"),
        ("outdoor_temperature", "7", "00:39"),
        ("bedroom_temperature", "21", "00:02"),
        ("rain_total_mm_cumulative", "100", "00:00"),
        ("rain_total_mm_cumulative", "101", "00:31"),
    ]
    rows = "".join(f"sensor.{name},{state},2024-03-01T{at}:00.000Z\n" for name, state, at in changes)
    log = read("entity_id,state,last_changed\n" + rows)
    np.testing.assert_equal(log.times % 86400, [0, 600, 1200, 1800, 2400])
    np.testing.assert_equal(log.values["temperature"], [np.nan, 5.5, 5.5, np.nan, 7])
    np.testing.assert_equal(log.values["rain_rate"], [np.nan, 0, 0, 0, 6])


def test_a_log_without_a_header_takes_column_numbers(mast, read):
    with pytest.raises(
        InputError, match=re.escape("Say which is which. The columns are: 1 'column 1' (2017")
    ):
        read(body(mast))
    log = read(body(mast), columns={"Temperature": "2", "soil-moisture": "3"})
    np.testing.assert_equal(log.values["soil_moisture"], mast["humidity (%)"].to_numpy())
    assert list(log.values) == ["temperature", "soil_moisture"]
