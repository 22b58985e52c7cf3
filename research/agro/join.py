"""Joins the station's days, the layers and the terrain in two tables: one for forecasts, one for seasons."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.forecaster.frontend.front_end import DAY_S
from fieldcast.pipeline.settings.agro import AgroOptions, Layer
from fieldcast.reader.records import InspectedLog
from fieldcast.reader.resample import resample
from fieldcast.research.agro.gaps import carried_forward, interpolated, step_days
from fieldcast.research.agro.inputs import INPUTS, Observed
from fieldcast.research.agro.layers import local_times
from fieldcast.research.agro.terrain import Terrain

MAX_DAYS = 20_000
NDVI_MEAN_DAYS = 7
_NOT_INTERPOLATED = ("wind_direction", "rain_rate", "rain_daily")


@dataclass(frozen=True, eq=False)
class Joined:
    """Each table has a row for every day."""

    causal: pd.DataFrame  # a row holds only what was known at the end of its day
    season: pd.DataFrame  # looks ahead
    observed: dict[Layer, pd.Series]  # by day, before any filling
    fresh: pd.DataFrame  # the inputs of `causal`, each only on the day on which an observation became known

    @property
    def readings(self) -> pd.DataFrame:
        """`causal` with the copies set apart, so that no forecast is scored against them."""
        return self.causal.assign(**self.fresh).join(self.causal[self.fresh.columns].add_suffix("_held"))


def join(
    log: InspectedLog | None,
    found: dict[Layer, Observed],
    terrain: Terrain | None,
    options: AgroOptions,
    notes: list[str],
) -> Joined:
    if log:
        from_log = {name: each.values.to_numpy() for name, each in found.items() if each.in_log}
        station = _station_days(replace(log, values=log.values | from_log), notes)
    else:
        station = pd.DataFrame(index=pd.DatetimeIndex([], dtype="datetime64[s]"))
    observed = {name: _by_day(each.values) for name, each in found.items()}
    observed |= {name: station[name] for name in INPUTS if name in found and found[name].in_log}
    dates = station.index if log else station.index.append([each.index for each in observed.values()])
    days = _calendar(dates)
    # A harvest is a target, and would be no input to a forecast.
    causal = station.drop(columns=["yield", "red", "nir"], errors="ignore").reindex(days)
    season, fresh = causal.copy(), pd.DataFrame(index=days)
    for column in season.columns.difference([*_NOT_INTERPOLATED, *INPUTS]):
        season[column] = interpolated(causal[column], days)
    for name in INPUTS:
        if name in options.constant:
            causal[name] = season[name] = options.constant[name]
        elif name in observed:
            # A composite is dated at the start of its period. A log's row is whole by its own day's end.
            step = step_days(observed[name].dropna().index)
            delay = options.delay.get(name, step - 1 if found[name].in_log else step)
            if delay and name not in options.delay:
                notes.append(f"{name} is taken as known {delay} day(s) after its date (--delay {name}=DAYS).")
            causal[name] = carried_forward(observed[name], days, delay, options.hold_days)
            fresh[name] = carried_forward(observed[name], days, delay, 0)
            season[name] = interpolated(observed[name], days)
    for table, centred in ((causal, False), (season, True)):
        if "ndvi" in observed:
            means = table.ndvi.rolling(NDVI_MEAN_DAYS, min_periods=1, center=centred).mean()
            table["ndvi_7d"] = means.where(table.ndvi.notna())
        if terrain:
            table[["elevation", "slope", "aspect"]] = terrain.elevation, terrain.slope, terrain.aspect
    return Joined(causal, season, observed, fresh)


def _by_day(values: pd.Series) -> pd.Series:
    return values.groupby(values.index.normalize()).mean()


def _station_days(log: InspectedLog, notes: list[str]) -> pd.DataFrame:
    """By the local day that each row describes."""
    if log.cadence_s >= 0.9 * DAY_S:
        values = {
            name: CHANNELS[name].in_range(each) if name in CHANNELS else each
            for name, each in log.values.items()
        }
        # The reader's resampling stamps a step at its end.
        dates = local_times(log) - pd.Timedelta(seconds=1 if log.resolved.every else 0)
        return pd.DataFrame(values, dates).groupby(dates.normalize()).first()
    daily = resample(log, DAY_S, None)
    readings = np.diff(np.searchsorted(log.times, daily.times, "right"), prepend=0)
    whole = readings * log.cadence_s >= DAY_S / 2
    if not whole.any():
        raise InputError("The log has no day with at least half of its readings.")
    if not whole.all():
        notes.append(f"{np.sum(~whole):,} day(s) have under half of their readings, and are left out.")
    return pd.DataFrame(daily.values, local_times(daily) - pd.Timedelta(days=1))[whole]


def _calendar(dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
    if dates.empty:
        return dates.rename("date")
    if (count := (dates.max() - dates.min()).days + 1) > MAX_DAYS:
        raise InputError(f"The data spans {count:,} days, and at most {MAX_DAYS:,} are taken. Add --last.")
    return pd.date_range(dates.min(), dates.max(), unit="s", name="date")
