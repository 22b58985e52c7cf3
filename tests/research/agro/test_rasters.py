import subprocess
from datetime import datetime
from pathlib import Path

import numpy as np
import pyproj
import pytest
import rasterio
from rasterio.transform import Affine

from fieldcast import InputError
from fieldcast.research.agro.layers import date_in_name
from fieldcast.research.agro.rasters import PixelCoding, Point, read_patch
from fieldcast.research.agro.terrain import read_terrain

SITE = Point(50.0045, 10.0055)
SINUSOIDAL = "+proj=sinu +R=6371007.181 +units=m"


def point_at(crs, x, y):
    return Point(*pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform(x, y)[::-1])


def test_sampled_pixels_agree_with_gdallocationinfo(raster):
    grid = Affine(231.66, 0, -6_073_798, 0, -231.66, -1_278_279)
    stored = np.arange(600, dtype=np.int16).reshape(20, 30)
    path = raster("ndvi.tif", stored, scale=0.001, offset=-0.2, crs=SINUSOIDAL, transform=grid)
    places = np.random.default_rng(0).uniform(0, (30, 20), (12, 2))
    points = [point_at(SINUSOIDAL, *(grid @ tuple(place))) for place in places]
    asked = "".join(f"{point.longitude} {point.latitude}\n" for point in points)
    command = ["gdallocationinfo", "-wgs84", "-valonly", path]
    theirs = np.array(subprocess.check_output(command, input=asked, text=True).split(), float)
    assert [read_patch(path, point, PixelCoding()).middle for point in points] == pytest.approx(
        theirs / 1000 - 0.2
    )


def test_slope_and_aspect_agree_with_gdaldem(raster, tmp_path):
    crs, grid = "+proj=tmerc +lat_0=50 +lon_0=10 +ellps=WGS84", Affine(30, 0, -90, 0, -30, 90)
    path = raster("dem.tif", np.random.default_rng(1).uniform(0, 40, (6, 6)), crs=crs, transform=grid)
    cells = [(row, column) for row in range(1, 5) for column in range(1, 5)]
    ours = [read_terrain(path, point_at(crs, *(grid @ (x + 0.5, y + 0.5))), PixelCoding()) for y, x in cells]
    for name in ("slope", "aspect"):
        subprocess.run(["gdaldem", name, "-q", path, tmp_path / f"{name}.tif"], check=True)
        with rasterio.open(tmp_path / f"{name}.tif") as file:
            theirs = file.read(1)[1:5, 1:5].ravel()
        assert [getattr(each, name) for each in ours] == pytest.approx(theirs, abs=0.01)


@pytest.mark.parametrize("turn", [0, 30])
def test_degrees_become_metres_on_any_grid(raster, turn):
    grid = Affine.translation(10, 60) @ Affine.rotation(turn) @ Affine(0.001, 0, -0.0025, 0, -0.001, 0.0025)
    longitudes, latitudes = grid @ np.meshgrid(np.arange(5) + 0.5, np.arange(5) + 0.5)
    east, north = (longitudes - 10) * 55_800, (latitudes - 60) * 111_412  # metres in a degree at 60° N
    terrain = read_terrain(
        raster("dem.tif", 0.1 * (east + north), transform=grid), Point(60, 10), PixelCoding()
    )
    assert (terrain.slope, terrain.aspect) == pytest.approx((np.degrees(np.arctan(0.02**0.5)), 225), abs=0.01)


def test_level_ground_has_no_aspect_and_an_edge_no_slope(raster):
    path = raster("dem.tif", np.full((10, 10), 123.4))
    terrain = read_terrain(path, SITE, PixelCoding())
    assert terrain.slope == 0 and np.isnan(terrain.aspect)
    with pytest.raises(InputError, match="3 by 3"):
        read_terrain(path, Point(50.0095, 10.0055), PixelCoding())


def test_no_data_is_missing_and_a_band_can_be_chosen(raster):
    path = raster("two.tif", np.int16([np.full((10, 10), -3000), np.full((10, 10), 70)]), nodata=-3000)
    assert np.isnan(read_patch(path, SITE, PixelCoding(), "1").middle)
    assert read_patch(path, SITE, PixelCoding(scale=0.01), "2").middle == pytest.approx(0.7)
    assert np.isnan(read_patch(path, SITE, PixelCoding(nodata=70), "2").middle)
    with pytest.raises(InputError, match="2 band"):
        read_patch(path, SITE, PixelCoding())


def test_unusable_rasters_are_refused(raster):
    path = raster("a.tif", np.ones((10, 10)))
    with pytest.raises(InputError, match=r"outside .* latitude 50\.0000 to 50\.0100"):
        read_patch(path, Point(10.005, 50.005), PixelCoding())
    with pytest.raises(InputError, match="no projection"):
        read_patch(raster("b.tif", np.ones((10, 10)), crs=None), SITE, PixelCoding())
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match="Cannot read the raster"):
        read_patch(path, SITE, PixelCoding())


@pytest.mark.parametrize(
    "name", ["MOD13Q1.A2014017.h12v10.061.2021245123456", "012010_NDVI_2014-01-17", "LC08_20140117_20200912"]
)
def test_the_date_is_that_of_the_observation(name):
    assert date_in_name(Path(f"{name}.tif")) == datetime(2014, 1, 17)
