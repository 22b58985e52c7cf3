import warnings

import numpy as np
import pandas as pd
import pytest
import rasterio
from rasterio.transform import Affine


@pytest.fixture
def raster(tmp_path):
    """Writes a GeoTIFF; by default on WGS 84, with pixels of 0.001° from 50.01 N, 10 E."""

    def write(name, values, scale=1, offset=0, **profile):
        bands = np.asarray(values).reshape(-1, *np.shape(values)[-2:])
        profile = {"crs": "EPSG:4326", "transform": Affine(0.001, 0, 10, 0, -0.001, 50.01)} | profile
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        count, height, width = bands.shape
        with (
            warnings.catch_warnings(action="ignore"),
            rasterio.open(path, "w", "GTiff", width, height, count, dtype=bands.dtype, **profile) as file,
        ):
            file.write(bands)
            file.scales, file.offsets = [scale] * count, [offset] * count
        return path

    return write


@pytest.fixture
def station():
    """A daily log, with the surface temperature in kelvin."""
    random, days = np.random.default_rng(0), np.arange(400)
    warmth = 20 + 12 * np.sin(days / 15) + random.normal(0, 1, len(days))
    return pd.DataFrame(
        {
            "date": pd.date_range("2020-01-01", periods=len(days)),
            "temperature (°C)": warmth - 2,
            "wind speed (m/s)": 4 + np.sin(days / 9),
            "wind direction": days * 7.0 % 360,
            "surface": warmth + 273.15,
            "soil": random.uniform(0.1, 0.4, len(days)),
        }
    )
