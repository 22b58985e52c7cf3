"""Describes a log as it was read."""

import numpy as np

from fieldcast.forecaster.frontend.channels import CHANNELS, Channel
from fieldcast.reader.columns.conversion import ChannelValues
from fieldcast.reader.options import ReadOptions
from fieldcast.reader.records import ChannelSummary, LogSummary
from fieldcast.reader.time.clock import Clock
from fieldcast.reader.time.dates import iso_time
from fieldcast.reader.time.timeline import OrderedRows


def summarise(
    clock: Clock,
    timeline: OrderedRows,
    readings: dict[str, ChannelValues],
    values: dict[str, np.ndarray],
    options: ReadOptions,
    ignored: tuple[str, ...],
) -> LogSummary:
    channels = {}
    for channel, reading in readings.items():
        # A rate of rain exists only between distinct times.
        series = values[channel] if channel == "rain_rate" else reading.values
        valid = series[~gone] if (gone := np.isnan(series)).any() else series
        lacking = int(np.count_nonzero(np.isnan(reading.values)))
        if valid.size:
            possible = _possible(CHANNELS[channel], valid) if channel in CHANNELS else valid
            channels[channel] = ChannelSummary(
                column=reading.column.name,
                unit=str(reading.unit or options.units.get(channel, reading.column.unit_text)),
                valid=len(reading.values) - lacking,
                mean=float((possible if possible.size else valid).mean()),
                missing=lacking - reading.unreadable,
                unreadable=reading.unreadable,
                out_of_range=valid.size - possible.size,
            )
    steps = np.diff(timeline.times)
    gaps = steps[steps > 1.5 * timeline.cadence_s]
    return LogSummary(
        rows=len(clock.written),
        first=iso_time(clock.written.min()),
        last=iso_time(clock.written.max()),
        cadence_s=timeline.cadence_s,
        channels=channels,
        time_column="+".join(column.name for column in clock.columns),
        timezone=str(clock.zone) if clock.zone else None,
        gaps=len(gaps),
        longest_gap_s=int(gaps.max(initial=0)),
        duplicates=timeline.duplicates,
        clock_glitches=len(timeline.glitches),
        rows_without_time=clock.unreadable_rows,
        ignored_columns=ignored,
    )


def _possible(channel: Channel, values: np.ndarray) -> np.ndarray:
    if channel.low <= values.min() and values.max() <= channel.high:  # as a rule, and far quicker
        return values
    return values[np.isfinite(channel.in_range(values))]
