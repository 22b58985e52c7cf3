"""Dates, clocks, zones and the order of rows."""

import numpy as np
import pandas as pd
import pytest

from fieldcast.forecaster.errors import InputError


def at(times):
    return "time,temp\n" + "".join(f"{time},{row % 20}\n" for row, time in enumerate(times))


@pytest.mark.parametrize(
    "spelling",
    [
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M:%S %p",
        "%d.%m.%y %H.%M",
        "%y-%m-%d %H:%M:%S",
        "%Y/%m/%d %Hh%M",
        "%d-%b-%Y %H:%M",
        "%B %d, %Y at %I:%M %p",
        "%a %b %d %H:%M:%S %Y",
        "%H:%M %d/%m/%Y",
        "%Y%m%d%H%M",
        "%Y%m%dT%H%M%SZ",
        "%Y-%m-%d %H:%M:%S UTC",
    ],
)
def test_spellings_of_one_column(spelling, mast, read, assert_is_mast):
    assert_is_mast(read(mast.to_csv(index=False, date_format=spelling)))


@pytest.mark.parametrize(
    "columns",
    [
        {"Date": "%d/%m/%Y", "Time": "%H:%M"},
        {"Time": "%I:%M", "AM/PM": "%p", "Date": "%Y-%m-%d 00:00:00"},
        {"YY": "%Y", "MM": "%m", "DD": "%d", "hh": "%H", "mm": "%M"},
        {"Day": "%d", "Month": "%b", "Year": "%Y", "Time": "%H:%M"},
        {"Year": "%Y", "DOY": "%j", "HHMM": "%H%M"},
        {"Data": "%Y/%m/%d", "Hora UTC": "%H%M UTC"},
    ],
    ids="+".join,
)
def test_a_time_in_several_columns(columns, mast, read, assert_is_mast):
    parts = pd.DataFrame({name: mast.time.dt.strftime(spelling) for name, spelling in columns.items()})
    assert_is_mast(read(parts.join(mast.drop(columns="time")).to_csv(index=False)))


@pytest.mark.parametrize(("per_second", "start"), [(1, 0), (1000, 0), (10**9, 0), (1 / 86400, 25569)])
def test_counts_from_an_epoch(per_second, start, mast, read, assert_is_mast):
    counts = mast.time.to_numpy("datetime64[s]").astype(int) * per_second + start
    assert_is_mast(read(mast.assign(time=counts).to_csv(index=False)))


def test_seconds_since_a_start_are_not_a_date(read):
    with pytest.raises(InputError, match="No column holds a date and time"):
        read(at(range(30_000, 60_000, 600)))


def test_an_unusual_spelling_takes_a_format(mast, read, assert_is_mast):
    text = mast.to_csv(index=False, date_format="%M%H%d%m%y")
    assert_is_mast(read(text, time_format="%M%H%d%m%y"))


def test_day_and_month_are_decided_by_how_the_log_runs_on(read):
    assert read(at(["01/02/2024 23:00", "02/02/2024 00:00"])).summary.first == "2024-02-01T23:00:00"
    assert read(at(["01/02/2024 23:00", "01/03/2024 00:00"])).summary.first == "2024-01-02T23:00:00"


def test_dates_that_stay_ambiguous_need_an_order(read):
    text = at(["01/02/2024 10:00", "01/02/2024 11:00"])
    with pytest.raises(InputError, match=r"'01/02/2024'.*--date-order dmy or --date-order mdy"):
        read(text)
    assert read(text, date_order="mdy").summary.first == "2024-01-02T10:00:00"


def test_a_wrong_date_order_is_refused(mast, read):
    with pytest.raises(InputError, match=r"no readable time.*13/01/2017"):
        read(mast.to_csv(index=False, date_format="%d/%m/%Y %H:%M"), date_order="mdy")


@pytest.mark.parametrize("day", ["2023-03-25", "2023-10-28"])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("spelling", ["%F %R", "%FT%T%z", "%d.%m.%Y %R %Z"])
def test_daylight_saving(day, order, spelling, read):
    utc = pd.date_range(day, periods=100, freq="30min", tz="UTC")
    written = utc.tz_convert("Europe/Berlin").strftime(spelling)[::order]
    log = read(at(written), timezone="europe/berlin" if spelling == "%F %R" else None)
    np.testing.assert_equal(log.times, utc.as_unit("s").asi8)
    assert log.utc_offset_s == 3600


@pytest.mark.parametrize("arranged", [list, sorted, reversed])
@pytest.mark.parametrize("cadence", ["10min", "30min", "h"])
def test_a_repeated_hour_without_a_zone_asks_for_one(cadence, arranged, read):
    local = pd.date_range("2023-10-28 20:00", periods=60, freq=cadence, tz="Europe/Berlin")
    text = at(list(arranged(local.strftime("%F %R"))))
    with pytest.raises(InputError, match=r"goes back an hour at 2023-10-29T02.*--timezone"):
        read(text)
    np.testing.assert_equal(read(text, timezone="Europe/Berlin").times, local.as_unit("s").asi8)


def test_a_clock_on_standard_time_contradicts_a_zone_with_daylight_saving(read):
    with pytest.raises(InputError, match=r"--timezone UTC\+01:00"):
        read(at(pd.date_range("2023-03-26", periods=9, freq="h")), timezone="Europe/Berlin")


def test_an_offset_in_the_heading(read):
    log = read(at(["2024-03-01 00:00", "2024-03-01 00:10"]).replace("time", '"Date Time, GMT+05:30"'))
    assert (log.utc_offset_s, log.times[0] % 86400) == (19800, 86400 - 19800)
    assert log.summary.first == "2024-03-01T00:00:00"


@pytest.mark.parametrize(
    ("rows", "leap_days"), [([40], 8766), ([99], 8766), ([0, 1, 2], -8000), ([40, 41], 30), ([40, 45], 30)]
)
def test_clock_glitches_are_dropped_but_counted(rows, leap_days, read):
    times = 1_700_000_000 + 600 * np.arange(100)
    written = times.copy()
    written[rows] += leap_days * 86400
    log = read(at(written))
    np.testing.assert_equal(log.times, np.delete(times, rows))
    assert (log.summary.rows, log.summary.clock_glitches) == (100, len(rows))


def test_an_outage_is_a_gap_and_not_a_glitch(read):
    times = 1_700_000_000 + 600 * np.r_[0:5, 20_000:20_200, 200_000:201_000]
    log = read(at(times))
    np.testing.assert_equal(log.times, times)
    assert log.summary.gaps == 2


def test_jitter_is_kept_and_the_cadence_is_round(read):
    times = 1_700_000_000 + np.cumsum(np.random.default_rng(0).integers(290, 316, 300))
    log = read(at(times))
    np.testing.assert_equal(log.times, times)
    assert log.cadence_s == 300


def test_a_12_hour_clock_without_am_and_pm_is_refused(mast, read):
    with pytest.raises(InputError, match="AM/PM"):
        read(mast.to_csv(index=False, date_format="%Y-%m-%d %I:%M"))
