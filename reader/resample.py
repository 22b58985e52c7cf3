"""Moves readings to a regular cadence. A step's value never uses a reading taken after its time."""

from dataclasses import replace

import numpy as np

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.reader.columns.conversion import ChannelValues
from fieldcast.reader.columns.rain import HOUR_S, Rain, read_rain
from fieldcast.reader.records import InspectedLog
from fieldcast.reader.time.timeline import OrderedRows

LONGEST_HOLD_S = 6 * HOUR_S  # a log of changes that is silent for longer has lost its sensor


def resample(log: InspectedLog, every: int, rain: Rain | None) -> InspectedLog:
    if every < 0.9 * log.cadence_s:
        raise InputError(
            f"--every asks for a reading each {every} s, but the log has one each {log.cadence_s} s. "
            "Choose that cadence or a slower one."
        )
    steps = Steps(log.times, every, log.utc_offset_s or 0)
    values = {channel: steps.combine(channel, series) for channel, series in log.values.items()}
    if rain and rain.amounts is not None:
        possible = np.isfinite(CHANNELS["rain_rate"].in_range(rain.rate))
        values["rain_rate"] = steps.rain_rate(np.where(possible, rain.amounts, np.nan))
    return replace(log, times=steps.ends, values=values, cadence_s=every)


def hold_changes(
    log: InspectedLog,
    every: int,
    timeline: OrderedRows,
    readings: dict[str, ChannelValues],
    rain: Rain | None,
) -> InspectedLog:
    """A log of changes, read at regular times."""
    steps = Steps(log.times, every, log.utc_offset_s or 0, LONGEST_HOLD_S)
    values = {}
    for channel, reading in readings.items():
        logged = np.isfinite(timeline.gather(np.where(reading.column.cells.is_valid(), 0.0, np.nan)))
        # Rain stays at zero, or at its total, for as long as it is dry.
        hold = int(np.ptp(steps.ends)) + every if channel.startswith("rain") else LONGEST_HOLD_S
        values[channel] = steps.latest(timeline.gather(reading.values), logged, hold)
    if rain and rain.amounts is not None and (unit := readings["rain_rate"].unit):
        if unit.base.endswith("counter"):
            meanings = readings["rain_rate"].meanings
            values["rain_rate"] = read_rain(steps.ends, values["rain_rate"], unit, meanings, every).rate
        else:
            summed = steps.rain_rate(rain.amounts)
            values["rain_rate"] = np.where(np.isnan(summed) & (values["rain_rate"] == 0), 0, summed)
    return replace(log, times=steps.ends, values=values, cadence_s=every)


class Steps:
    """The periods `(end - every, end]` that hold a reading, aligned with the station's standard time."""

    def __init__(self, times: np.ndarray, every: int, utc_offset: int, hold: int = 0) -> None:
        """With `hold`, the periods that end up to that long after a reading are included too."""
        ends = times + -(times + utc_offset) % every
        self.ends = ends[np.append(True, np.diff(ends) > 0)]
        if hold:
            counts = np.minimum(np.diff(self.ends, append=self.ends[-1] + every), hold + every) // every
            since_first = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
            self.ends = np.repeat(self.ends, counts) + since_first * every
        self._times, self._every = times, every
        self._step_of_row = np.searchsorted(self.ends, ends)

    def combine(self, channel: str, values: np.ndarray) -> np.ndarray:
        """The mean of each period's readings; for a direction on the circle, for daily rain the last."""
        if channel not in CHANNELS:
            return self._mean(values)
        # Once averaged with good ones, an impossible value could no longer be told from them.
        values = CHANNELS[channel].in_range(values)
        if channel == "rain_daily":
            return self.latest(values, np.isfinite(values), self._every - 1)
        if CHANNELS[channel].circular:
            east, north = self._mean(np.sin(np.radians(values))), self._mean(np.cos(np.radians(values)))
            bearings = np.degrees(np.arctan2(east, north)).round(9) % 360
            return np.where(np.hypot(east, north) > 1e-9, bearings, np.nan)
        return self._mean(values)

    def rain_rate(self, amounts: np.ndarray) -> np.ndarray:
        """All the rain of each period, in mm/h."""
        return self._total(amounts)[0] * HOUR_S / self._every

    def latest(self, values: np.ndarray, logged: np.ndarray, hold: int) -> np.ndarray:
        """At the end of each period, the last logged value unless it is more than `hold` seconds old."""
        times = np.append(self.ends[0] - hold - 1, self._times[logged])
        last = np.searchsorted(times[1:], self.ends, side="right")
        return np.where(self.ends - times[last] <= hold, np.append(np.nan, values[logged])[last], np.nan)

    def _total(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        valid = np.isfinite(values)
        counts = np.bincount(self._step_of_row[valid], minlength=len(self.ends))
        sums = np.bincount(self._step_of_row[valid], values[valid], minlength=len(self.ends))
        return np.where(counts > 0, sums, np.nan), counts

    def _mean(self, values: np.ndarray) -> np.ndarray:
        sums, counts = self._total(values)
        return sums / np.maximum(counts, 1)
