"""A layer's dated values at the site, from rasters or from a table."""

import glob
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import pandas as pd

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.forecaster.station_log import StationLog
from fieldcast.pipeline.settings.agro import AgroOptions, Layer
from fieldcast.reader.log import read_log
from fieldcast.reader.options import ReadOptions
from fieldcast.research.agro.rasters import DRIVERS, PixelCoding, Point, read_patch
from fieldcast.research.agro.terrain import Terrain, read_terrain

MAX_RASTERS = 20_000
# MODIS's year and day come first, because its names also hold the date of processing.
_DATES = (
    (re.compile(r"(?:\bA|_A|doy)((?:19|20)\d\d)(\d{3})"), "%Y %j"),
    (re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?!\d)"), "%Y %m %d"),
)


def coding_of(name: Layer, options: AgroOptions) -> PixelCoding:
    return PixelCoding(options.scale.get(name), options.offset.get(name), options.nodata.get(name))


def point_of(options: AgroOptions) -> Point:
    if options.latitude is None or options.longitude is None:
        raise InputError("A raster needs the site's position. Add --latitude and --longitude.")
    return Point(options.latitude, options.longitude)


def local_times(log: StationLog) -> pd.DatetimeIndex:
    return pd.DatetimeIndex((log.times + (log.utc_offset_s or 0)).astype("datetime64[s]"))


def read_dem(options: AgroOptions) -> Terrain:
    paths, band = _files(options.layer["dem"])
    if len(paths) > 1:
        raise InputError(f"The layer dem takes one raster, and {options.layer['dem']} holds {len(paths)}.")
    return read_terrain(paths[0], point_of(options), coding_of("dem", options), band)


def read_layer(name: Layer, options: AgroOptions, reading: ReadOptions, notes: list[str]) -> pd.Series:
    """By time, with NaN for no data."""
    paths, part = _files(options.layer[name])
    coding = coding_of(name, options)
    if not is_raster(options.layer[name]):
        table = _read_table(paths, name, part or name, reading, notes)
        return pd.Series(coding.decode(table.values[name]), local_times(table))
    point, dates = point_of(options), [date_in_name(path) for path in paths]
    values = [read_patch(path, point, coding, part).middle for path in paths]
    return pd.Series(values, pd.DatetimeIndex(dates).as_unit("s")).sort_index()


def is_raster(layer: Path) -> bool:
    return any(path.suffix.lower() in DRIVERS for path in _files(layer)[0])


def date_in_name(path: Path) -> datetime:
    for pattern, spelling in _DATES:
        for found in pattern.finditer(path.stem):
            with suppress(ValueError):
                return datetime.strptime(" ".join(found.groups()), spelling)
    raise InputError(f"The name of {path} holds no date. Put one in it, as 2024-01-17, 20240117 or A2024017.")


def _files(given: Path) -> tuple[list[Path], str]:
    """Also the band or column after a #."""
    name, _, part = (given.name, "", "") if given.exists() else given.name.partition("#")
    path = (given.parent / name).expanduser()
    if path.is_file():
        return [path], part
    found = path.iterdir() if path.is_dir() else map(Path, glob.iglob(str(path)))  # noqa: PTH207, it may be absolute
    files = sorted(each for each in found if each.is_file() and not each.name.startswith("."))
    # Rasters come with side files.
    files = [each for each in files if each.suffix.lower() in DRIVERS] or files
    if not files:
        raise InputError(f"There is no file at {path}.")
    if len(files) > MAX_RASTERS:
        raise InputError(f"{path} holds {len(files):,} files, and a layer takes at most {MAX_RASTERS:,}.")
    return files, part


def _read_table(
    paths: list[Path], name: str, column: str, reading: ReadOptions, notes: list[str]
) -> StationLog:
    """The log's columns and layout say nothing about this file; its way of writing dates may."""
    options = ReadOptions(
        columns=dict.fromkeys(CHANNELS, "none") | {name: column},
        date_order=reading.date_order,
        missing=reading.missing,
    )
    try:
        table = read_log(paths, options)
    except InputError as error:
        raise InputError(
            f"The layer {name} needs a table with dates, and the column {column!r} or another named as "
            f"FILE#COLUMN. {error}"
        ) from error
    notes += [f"{name}: {note}" for note in table.assumptions]
    return table
