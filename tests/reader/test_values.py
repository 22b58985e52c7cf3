"""Which column is which channel, in what unit, and what its cells mean."""

import numpy as np
import pytest

from fieldcast.forecaster.errors import InputError

NAN = np.nan


@pytest.mark.parametrize(
    ("header", "cell", "channel", "value"),
    [
        ("Outdoor Temperature(℉)", 50, "temperature", 10),
        ("tempf", 14, "temperature", -10),
        ("AirTemp", 283.15, "temperature", 10),
        ("outTemp", 68, "temperature", 20),
        ("Temperatur in °C", 40, "temperature", 40),
        ("temp", "50 °F", "temperature", 10),
        ("Tdew (degC)", 3, "dew_point", 3),
        ("Point de rosée", 3, "dew_point", 3),
        ("RH", 0.55, "humidity", 55),
        ("Luftfeuchtigkeit", 55, "humidity", 55),
        ("PressurehPa", 750, "pressure", 750),
        ("Barometer - in Hg", 30, "pressure", 1015.917),
        ("Presión", 101325, "pressure", 1013.25),
        ("Stn Press", 99.9, "pressure", 999),
        ("pressure [mmHg]", 760, "pressure", 1013.25),
        ("pressure", '"1,013.2"', "pressure", 1013.2),
        ("windspeedmph", 10, "wind_speed", 4.4704),
        ("Vitesse du vent (km/h)", 36, "wind_speed", 10),
        ("sknt", 10, "wind_speed", 5.14444),
        ("Compass True Direction", 200, "wind_direction", 200),
        ("wind_deg", 200, "wind_direction", 200),
        ("Wind Dir (10s deg)", 27, "wind_direction", 270),
        ("winddir", 3.14159265, "wind_direction", 180),
        ("Rain Rate (in/hr)", 1, "rain_rate", 25.4),
        ("Rain (mm/10min)", 0.5, "rain_rate", 3),
        ("dailyrainin", 1, "rain_daily", 25.4),
    ],
)
def test_names_and_units(header, cell, channel, value, read_rows):
    assert read_rows(header, [cell] * 2).values[channel][0] == pytest.approx(value, abs=1e-3)


@pytest.mark.parametrize(
    "decoy",
    [
        *("Indoor Temperature", "temp_in", "inTemp", "Temp In (°C)", "soil_temperature_6cm", "Tlog (degC)"),
        *("TemperatureLogger_Avg", "Hi Temp", "Tmax", "Wet Bulb Temp", "Water Temp", "Temp 5 cm", "lat"),
        *("Wind Chill", "Wind Gust (m/s)", "Absolute Humidity", "RH (g/kg)", "Fan speed", "Rain last 24h"),
    ],
)
def test_lookalikes_are_ignored(decoy, read_rows):
    log = read_rows(f"{decoy},pressure", ["15,1000", "16,1001"])
    assert list(log.values) == ["pressure"]
    assert log.summary.ignored_columns == (decoy,)


@pytest.mark.parametrize(
    ("header", "channel"),
    [
        ("Temperature,Outdoor Temperature", "temperature"),
        ("Temperature2_Avg,Temperature_Avg", "temperature"),
        ("temperature_80m,temperature_2m", "temperature"),
        ("Temp,Air Temp", "temperature"),
        ("DS3231_temp,BME280_temp", "temperature"),
        ("PTemp_C,AirTC_Avg", "temperature"),
        ("Cellar humidity,Humidity", "humidity"),
        ("wind_speed_80m (m/s),wind_speed_10m (m/s)", "wind_speed"),
    ],
)
def test_the_better_name_wins(header, channel, read_rows):
    assert list(read_rows(header, ["1,5", "2,6"]).values[channel]) == [5, 6]


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("field1,field2", "12,60", "--column temperature=field1"),
        ("temp1,temp2", "12,13", "'temp1', 'temp2'.*--column temperature=temp1"),
        ("Temp (S/N: 7 LBL: 5),Temp (S/N: 7 LBL: 25)", "12,3", "Several columns may be the temperature"),
        ("temp", "41", "--unit 'temperature=°F'"),
        ("pressure", "755", "--unit pressure="),
        ("wind", "4", "--unit wind_speed=km/h"),
        ("temp (F),pressure,rain", "50,29.9,0.1", "--unit rain_rate="),
        ("temp,bar,wind speed,wind run", "5,1000,4,1", "--unit wind_speed=km/h"),
        ("temp,pressure,wind (Bft)", "5,1000,4", "'Bft', is not known"),
        ("pressure", '"1,013"', "--decimal"),
    ],
)
def test_what_cannot_be_known_names_its_setting(header, row, message, read_rows):
    with pytest.raises(InputError, match=f"(?s){message}"):
        read_rows(header, [row] * 2)


def test_a_metric_log_is_assumed_to_have_metric_wind(read_rows):
    log = read_rows("temp,pressure,wind", ["5,1000,3.6"] * 2)
    assert log.values["wind_speed"][0] == 3.6
    assert "m/s for 'wind'" in " ".join(log.assumptions)
    assert log.resolved.units["wind_speed"] == "m/s"


def test_settings_override_what_the_log_says(read_rows):
    settings = {"columns": {"temperature": "indoor temp", "humidity": "none"}, "units": {"wind": "KPH"}}
    log = read_rows("Indoor Temp (C),temp,humidity,wind (m/s)", ["21,5,80,36"] * 2, **settings)
    np.testing.assert_allclose(list(log.values.values()), [[21, 21], [10, 10]])


def test_codes_are_missing_but_impossible_values_stay(read_rows):
    cells = ["5", "-9999", "NAN", "---", "#DIV/0!", "999.9", "-90", "85", "6", "7"]
    log = read_rows("temp (C),pressure", [f"{cell},999.9" for cell in cells], missing=("85",))
    np.testing.assert_equal(log.values["temperature"], [5, NAN, NAN, NAN, NAN, NAN, -90, NAN, 6, 7])
    assert set(log.values["pressure"]) == {999.9}
    summary = log.summary.channels["temperature"]
    assert (summary.valid, summary.missing, summary.out_of_range) == (4, 6, 1)
    assert summary.mean == 6


def test_a_few_bad_cells_are_reported_and_many_are_refused(read_rows):
    log = read_rows("temp", [5] * 20 + ["oops"])
    assert log.summary.channels["temperature"].unreadable == 1
    with pytest.raises(InputError, match="--missing oops"):
        read_rows("temp", [5, "oops"] * 10)
    assert np.isnan(read_rows("temp", [5, "oops"] * 10, missing=("OOPS",)).values["temperature"][1])


def test_dead_sensors_are_left_out(read_rows):
    log = read_rows("temp,humidity,pressure", ["5,-185,-999"] * 3)
    assert list(log.values) == ["temperature"]
    assert "'humidity' is around -185" in " ".join(log.assumptions)
    assert "'pressure' is not read as pressure: it has no readings" in " ".join(log.assumptions)


def test_each_cell_is_read_in_its_own_unit(read_rows):
    np.testing.assert_allclose(read_rows("temp", ["5 °C", "41 °F"]).values["temperature"], [5, 5])


@pytest.mark.parametrize(
    ("name", "channel"),
    [("Wind speed raw", "wind_speed"), ("BMP (hPa)", "pressure"), ("myhumidity", "humidity")],
)
def test_a_column_like_a_missing_channel_is_named(name, channel, read_rows):
    log = read_rows(f"temp,{name}", ["5,3", "6,4"])
    assert f"The {channel} is not read from {name!r}" in " ".join(log.assumptions)


@pytest.mark.parametrize(
    ("cells", "degrees"),
    [
        (["N", "ssw", "North-East", "---"], [0, 202.5, 45, NAN]),
        (["NO", "O", "SW"], [45, 90, 225]),
        (["NO", "O", "SE", "Suroeste"], [315, 270, 135, 225]),
        ([0, 2, 4, 8, 14, 15], [0, 45, 90, 180, 315, 337.5]),
    ],
)
def test_compass_points(cells, degrees, read_rows):
    log = read_rows("wind direction,temp", [f"{cell},5" for cell in cells])
    np.testing.assert_equal(log.values["wind_direction"], degrees)


def test_a_rain_counter_through_a_dropout_and_a_reset(read_rows):
    totals = [999.9] * 30 + [1000.9, "", 1001.9, 0, 1001.9, 1001.6, 1001.9, 0.5, 1.5]
    log = read_rows("rain (mm)", totals)
    assert log.resolved.units["rain_rate"] == "mm-counter"
    np.testing.assert_allclose(log.values["rain_rate"][29:], [0, 6, NAN, 3, 0, 0, 0, 0, 3, 6])


def test_rain_during_a_long_dropout_is_counted_once(read_rows):
    log = read_rows("rain counter (mm)", [50, 50, 0, 0, 0, 50.5, 51])
    assert np.nansum(log.values["rain_rate"]) / 6 == pytest.approx(1)


@pytest.mark.parametrize("name", ["Daily rain (mm)", "Rain counter (mm)"])
@pytest.mark.parametrize(("first_hour", "days"), [(0, 1), (1, 1), (9, 1), (0, 7)])
def test_a_total_that_restarts_in_the_rain_loses_none(name, first_hour, days, read):
    rain = np.random.default_rng(1).choice([0, 0, 0.2, 0.4], 24 * 30)
    period = (np.arange(len(rain)) - first_hour) // (24 * days)
    if days == 1:
        rain[period == 10] = 0
        rain[first_hour + 24 * 10 + 5], rain[first_hour + 24 * 11] = 0.2, 3  # the total rises as it restarts
    totals = np.concatenate([rain[period == p].cumsum() for p in np.unique(period)])
    rows = "".join(f"{1_704_067_200 + 3600 * hour},{total:.1f}\n" for hour, total in enumerate(totals))
    np.testing.assert_allclose(read(f"time,{name}\n{rows}").values["rain_rate"][1:], rain[1:], atol=1e-6)


def test_rain_per_reading_follows_a_change_of_cadence_but_not_a_gap(read):
    minutes = np.r_[0:200:10, 400:600:10, 620:1000:30]
    rows = "".join(f"{1_700_000_000 + 60 * minute},1\n" for minute in minutes)
    rate = read("time,rain (mm)\n" + rows, units={"rain": "mm"}).values["rain_rate"]
    assert list(rate) == [6] * 40 + [2] * 13
