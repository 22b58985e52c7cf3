"""Reads local rasters around a latitude and longitude."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fieldcast.forecaster.errors import InputError, MissingToolError

# Only formats that hold their own pixels: a virtual raster could name a remote source.
DRIVERS = {".tif": "GTiff", ".tiff": "GTiff", ".jp2": "JP2OpenJPEG", ".img": "HFA", ".asc": "AAIGrid"}
_WGS84 = "EPSG:4326"


@dataclass(frozen=True)
class Point:
    latitude: float
    longitude: float

    def __str__(self) -> str:
        return f"latitude {self.latitude:.5f}, longitude {self.longitude:.5f}"


@dataclass(frozen=True)
class PixelCoding:
    """How stored numbers become values. A scale or offset replaces the file's; `nodata` adds to it."""

    scale: float | None = None
    offset: float | None = None
    nodata: float | None = None

    def decode(self, stored: np.ndarray, scale: float = 1, offset: float = 0) -> np.ndarray:
        missing = ~np.isfinite(stored)
        if self.nodata is not None:
            missing |= np.isclose(stored, self.nodata, rtol=1e-7, atol=0)  # it may be stored in 32 bits
        scale = scale if self.scale is None else self.scale
        return np.where(missing, np.nan, stored * scale + (offset if self.offset is None else self.offset))


@dataclass(frozen=True, eq=False)
class Patch:
    """A square of pixels with the point in its middle one. NaN is no data, or beyond the raster."""

    values: np.ndarray
    steps_m: np.ndarray  # the metres east and north from that pixel to the next column, and to the next row
    unit: str

    @property
    def middle(self) -> float:
        return float(self.values[len(self.values) // 2, len(self.values) // 2])


def read_patch(path: Path, point: Point, coding: PixelCoding, band: str = "", reach: int = 0) -> Patch:
    """The pixels up to `reach` from the point's. Only those are read, whatever the raster's size."""
    with _opened(path) as (raster, to_raster):
        index = _band(raster, band, path)
        column, row = _pixel(raster, to_raster, point, path)
        top, left = max(row - reach, 0), max(column - reach, 0)
        bottom, right = min(row + reach + 1, raster.height), min(column + reach + 1, raster.width)
        stored = raster.read(index, window=((top, bottom), (left, right)), masked=True)
        values = coding.decode(
            stored.astype(float).filled(np.nan), raster.scales[index - 1], raster.offsets[index - 1]
        )
        beyond = (
            (top - row + reach, row + reach + 1 - bottom),
            (left - column + reach, column + reach + 1 - right),
        )
        return Patch(
            np.pad(values, beyond, constant_values=np.nan),
            _ground_steps(raster, to_raster, column + 0.5, row + 0.5),
            raster.units[index - 1] or "",
        )


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    """The raster, and the transformer from WGS 84 to its projection."""
    try:
        import pyproj
        import rasterio
    except ImportError as error:
        raise MissingToolError(
            "Rasters need rasterio and pyproj. In Fieldcast's folder, run: pip install '.[agro]'"
        ) from error
    if path.suffix.lower() not in DRIVERS:
        raise InputError(f"{path} is not a raster ({', '.join(DRIVERS)}). Convert it with gdal_translate.")
    try:
        with warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning):
            raster = rasterio.open(path.absolute(), driver=DRIVERS[path.suffix.lower()])
        with raster:
            if not raster.crs or raster.transform.is_identity:
                raise InputError(
                    f"{path} has no projection or no position, so a point cannot be found in it. "
                    "Assign them with gdal_translate -a_srs and -a_ullr."
                )
            yield raster, pyproj.Transformer.from_crs(_WGS84, raster.crs.to_wkt(), always_xy=True)
    except rasterio.errors.RasterioError as error:
        raise InputError(f"Cannot read the raster {path}: {error.__cause__ or error}") from error
    except pyproj.exceptions.ProjError as error:
        raise InputError(f"The projection of {path} cannot be related to latitude and longitude.") from error


def _band(raster: Any, band: str, path: Path) -> int:
    if not band and raster.count == 1:
        return 1
    if not band.isdecimal() or not 1 <= int(band) <= raster.count:
        raise InputError(f"{path} has {raster.count} band(s). Choose one by number, as in {path.name}#1.")
    return int(band)


def _pixel(raster: Any, to_raster: Any, point: Point, path: Path) -> tuple[int, int]:
    x, y = to_raster.transform(point.longitude, point.latitude)
    # Some global grids run from 0 to 360 degrees.
    for turn in (0, 360) if raster.crs.is_geographic else (0,):
        column, row = ~raster.transform @ (x + turn, y)
        if 0 <= column < raster.width and 0 <= row < raster.height:
            return int(column), int(row)
    longitudes, latitudes = _degrees(
        raster, to_raster, np.array([0, 0, 1, 1]) * raster.width, np.array([0, 1, 0, 1]) * raster.height
    )
    raise InputError(
        f"The point at {point} is outside {path}, whose corners lie from latitude {min(latitudes):.4f} to "
        f"{max(latitudes):.4f} and from longitude {min(longitudes):.4f} to {max(longitudes):.4f}."
    )


def _degrees(raster: Any, to_raster: Any, columns: np.ndarray, rows: np.ndarray) -> tuple[Any, Any]:
    return to_raster.transform(*(raster.transform @ (columns, rows)), direction="INVERSE")


def _ground_steps(raster: Any, to_raster: Any, column: float, row: float) -> np.ndarray:
    """Measured on the ellipsoid, so that degrees, feet and a stretched or turned grid all come out right."""
    longitudes, latitudes = _degrees(
        raster, to_raster, column + np.array([0, 1, 0]), row + np.array([0, 0, 1])
    )
    bearings, _, metres = to_raster.source_crs.get_geod().inv(
        longitudes[[0, 0]], latitudes[[0, 0]], longitudes[1:], latitudes[1:]
    )
    return np.column_stack([metres * np.sin(np.radians(bearings)), metres * np.cos(np.radians(bearings))])
