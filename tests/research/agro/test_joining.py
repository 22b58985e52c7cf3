import numpy as np
import pandas as pd
import pytest

from fieldcast import InputError
from fieldcast.pipeline.settings.table import gather
from fieldcast.pipeline.sources import load_log
from fieldcast.research.agro.gaps import interpolated
from fieldcast.research.agro.inputs import observe
from fieldcast.research.agro.join import join

COLUMNS = {"lst": "surface", "soil_moisture": "soil"}


def joined(data, **given):
    settings = gather("agro", {"latitude": 50.0045, "longitude": 10.0055} | given)
    log = load_log(data, settings)[0]
    return join(log, observe(log, settings, []), None, settings, [])


def test_the_future_changes_the_season_but_not_the_joined_table(station, raster, tmp_path):
    station.loc[20:49, "soil"] = np.nan
    tables = []
    for later in (0.2, 0.9):
        for date, value in {"2020-01-01": 0.3, "2020-01-17": 0.4, "2020-02-02": later}.items():
            raster(f"ndvi/{date}.tif", np.full((10, 10), value))
        station.loc[50:, "soil"] = later
        tables.append(joined(station[:60], columns=COLUMNS, layer={"ndvi": tmp_path / "ndvi"}))
    # The last composite covers 2 to 17 February.
    first, second = tables
    pd.testing.assert_frame_equal(first.causal[:"2020-02-17"], second.causal[:"2020-02-17"])
    assert list(second.causal.ndvi["2020-02-17":"2020-02-18"]) == [0.4, 0.9]
    assert second.causal.soil_moisture["2020-02-17"] == pytest.approx(station.soil[19])
    assert second.season.ndvi["2020-01-25"] == pytest.approx(0.65)
    assert second.causal.lst.to_numpy() == pytest.approx(station.surface[:60] - 273.15)


def test_ndvi_comes_from_bands_and_is_held_for_a_time(station, raster):
    scene = raster("20200110.tif", np.uint16([np.full((10, 10), 1000), np.full((10, 10), 4000)]))
    layer = {"red": f"{scene}#1", "nir": f"{scene}#2"}
    ndvi = joined(station[:60], layer=layer, delay={"ndvi": 2}, hold_days=3).causal.ndvi.dropna()
    assert list(ndvi.index.day) == [12, 13, 14, 15] and ndvi.to_numpy() == pytest.approx(0.6)


@pytest.mark.parametrize("every", [None, "1d"])
def test_an_hourly_log_is_averaged_by_its_local_day(every):
    times = pd.date_range("2020-01-01 01:00", periods=72, freq="h")
    log = pd.DataFrame({"time": times, "temperature (°C)": np.repeat([5.0, 6.0, 7.0], 24)})
    days = joined(log, timezone="UTC+09:00", every=every).causal.temperature
    assert dict(zip(days.index.day, days, strict=True)) == {1: 5, 2: 6, 3: 7}


def test_kriging_follows_a_curve_that_a_line_would_cut():
    days = pd.date_range("2020-01-01", periods=330, unit="s")
    truth = pd.Series(np.sin(np.arange(330) / 10), days)
    observed = truth.copy()
    observed.iloc[[0, *range(72, 86), *range(130, 320)]] = np.nan
    errors = (interpolated(observed, days) - truth).abs()
    assert errors[72:86].max() < (observed.interpolate() - truth).abs()[72:86].max() / 3
    assert list(np.flatnonzero(errors.isna())) == [0, *range(130, 320)]


def test_doubtful_inputs_are_refused(station, raster):
    unscaled = raster("2020-01-01.tif", np.full((10, 10), 7000))
    for given, message in (
        ({"layer": {"ndvi": unscaled}}, "--scale ndvi="),
        ({"layer": {"red": unscaled}}, "both red and nir"),
        ({"layer": {"ndvi": unscaled}, "latitude": None}, "--latitude"),
        ({"layer": {"ndvi": raster("ndvi.tif", np.ones((10, 10)))}}, "holds no date"),
        ({"constant": {"soil_moisture": 30}}, "from 0 to 1"),
        ({"constant": {"lst": 20}, "columns": COLUMNS}, "takes no constant"),
    ):
        with pytest.raises(InputError, match=message):
            joined(station[:20], **given)
