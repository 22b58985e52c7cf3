"""A log's time: the rows that --from and --to choose, and its moments as timestamps."""

import numpy as np
import pandas as pd

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.station_log import StationLog
from fieldcast.pipeline.settings.table import Settings


def period_rows(log: StationLog, settings: Settings, fewest: int = 1) -> slice:
    """Both ends count whole, so a period that ends with 2017-02 includes all of February."""
    times = log.times.astype("datetime64[s]")
    start = int(np.searchsorted(times, np.datetime64(settings.start))) if settings.start else 0
    stop = int(np.searchsorted(times, np.datetime64(settings.end) + 1)) if settings.end else len(times)
    if stop - start < fewest:
        raise InputError(
            f"The period from {settings.start or 'the start'} to {settings.end or 'the end'} holds "
            f"{max(stop - start, 0)} readings, and needs at least {fewest}. "
            f"The log runs from {times[0]} to {times[-1]}."
        )
    return slice(start, stop)


def timestamps(log: StationLog, seconds: np.ndarray) -> pd.DatetimeIndex:
    """In UTC if the log has a time zone. Fractions are kept to the microsecond."""
    microseconds = np.rint(np.asarray(seconds) * 1e6).astype(np.int64)
    return pd.to_datetime(microseconds, unit="us", utc=log.utc_offset_s is not None).rename("time")


def seconds_of(moments: "pd.Series | pd.Index") -> np.ndarray:
    return pd.DatetimeIndex(moments).as_unit("us").asi8 / 1e6
