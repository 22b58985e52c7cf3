"""A station's readings, as the reader hands them to training."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class StationLog:
    """Readings in the channel table's units, not yet cleaned; NaN is missing."""

    times: np.ndarray  # int64 seconds since 1970, ascending: UTC if `utc_offset_s` is set, else as logged
    values: dict[str, np.ndarray]
    cadence_s: int
    utc_offset_s: int | None = None  # the station's standard offset
    assumptions: tuple[str, ...] = ()
