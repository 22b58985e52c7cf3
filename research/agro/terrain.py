"""Elevation, slope and aspect at a point of a DEM."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fieldcast.forecaster.errors import InputError
from fieldcast.research.agro.rasters import Patch, PixelCoding, Point, read_patch

MAP_REACH = 60  # pixels on each side of the point
_HORN = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]) / 8
_FEET = ("ft", "foot", "feet", "us survey foot")
_FOOT_M = 0.3048


@dataclass(frozen=True, eq=False)
class Terrain:
    elevation: float  # m
    slope: float  # degrees from level
    aspect: float  # degrees from true north to the way downhill; NaN on level ground
    surroundings: Patch


def read_terrain(
    path: Path, point: Point, coding: PixelCoding, band: str = "", reach: int = MAP_REACH
) -> Terrain:
    patch = read_patch(path, point, coding, band, reach)
    if patch.unit.lower() in _FEET and coding.scale is None:
        patch = replace(patch, values=patch.values * _FOOT_M, unit="m")
    around = patch.values[reach - 1 : reach + 2, reach - 1 : reach + 2]
    if np.isnan(around).any():
        raise InputError(
            f"A slope needs 3 by 3 pixels, and at {point} some are no data or beyond the edge of {path}."
        )
    rises = around - patch.middle  # so that level ground gives exactly zero
    east, north = np.linalg.solve(patch.steps_m, [(_HORN * rises).sum(), (_HORN.T * rises).sum()])
    aspect = np.degrees(np.arctan2(-east, -north)) % 360 if east or north else np.nan
    return Terrain(patch.middle, float(np.degrees(np.arctan(np.hypot(east, north)))), float(aspect), patch)
