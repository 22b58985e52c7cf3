"""From a station's export to a StationLog."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fieldcast.forecaster.errors import InputError
from fieldcast.trainer.reader.options import ReadOptions
from fieldcast.trainer.reader.records import ChannelSummary, LogSummary, StationLog

NAMES = {
    "temperature": ("temperature", "t"),
    "humidity": ("humidity", "rh", "rel_humidity"),
    "pressure": ("pressure", "p"),
    "wind_speed": ("wind_speed", "wv"),
    "wind_direction": ("wind_direction", "wd", "wind_dir"),
    "rain_rate": ("rain", "rainfall"),
    "dew_point": ("dew_point", "tdew"),
}


def read_log(
    source: str | Path | Sequence[str | Path] | pd.DataFrame, options: ReadOptions | None = None
) -> StationLog:
    """Read a metric CSV whose first column is the time."""
    table = source if isinstance(source, pd.DataFrame) else pd.read_csv(source)
    stamps = pd.to_datetime(table.iloc[:, 0]).to_numpy("datetime64[s]")
    times, keep = np.unique(stamps.astype(np.int64), return_index=True)
    steps, counts = np.unique(np.diff(times), return_counts=True)
    cadence = int(steps[counts.argmax()])
    values, channels = {}, {}
    for channel, names in NAMES.items():
        for column in table.columns:
            if column.split(" (")[0].lower() in names:
                read = table[column].replace(-9999, np.nan).to_numpy(float)
                read = read * 3600 / cadence if channel == "rain_rate" else read
                values[channel] = read[keep]
                valid = int(np.isfinite(read).sum())
                channels[channel] = ChannelSummary(column, "", valid, float(np.nanmean(read)))
    if not values:
        raise InputError("No weather column was recognised.")
    summary = LogSummary(len(table), str(stamps.min()), str(stamps.max()), cadence, channels)
    return StationLog(times, values, cadence, summary=summary, resolved=options or ReadOptions())
