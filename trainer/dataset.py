"""A log as a forecasting problem: its split in time, its truth, and its readings under each scenario."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import minimum_filter1d, uniform_filter1d

from fieldcast.forecaster.bundle import Split
from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.frontend.channels import CHANNELS, Channel
from fieldcast.forecaster.frontend.cleaning import Signals, clean
from fieldcast.forecaster.frontend.front_end import DERIVED_FROM, FrontEnd
from fieldcast.forecaster.frontend.intmath import MAGNUS_B, MAGNUS_C
from fieldcast.forecaster.frontend.memory import FULLY_KNOWN, HOUR_S
from fieldcast.forecaster.frontend.timeline import MAX_BRIDGED, TIME_MASK, Timeline, follow_clock
from fieldcast.forecaster.outputs import FROST, HIGH, LOW, Output
from fieldcast.forecaster.station_log import StationLog
from fieldcast.trainer.scenarios import Scenario, degrade

MIN_ROWS = 200
LEAD_IN = 72  # readings replayed before the test block, so that it starts with a warm node
MEASURABLE_RAIN_MM = 0.19  # one tip of a common gauge is 0.2
_LONG_GAP_S = 6 * HOUR_S
_MOST_LOST = 0.25  # of the readings within a long horizon, for its low, high or rain to count as known


@dataclass(frozen=True)
class Blocks:
    """Rows, split by time."""

    training: slice
    validation: slice
    test: slice

    @classmethod
    def of(cls, rows: int, history: float = 1.0, split: tuple[int, ...] = (70, 15, 15)) -> "Blocks":
        """`history` is the most recent share of the training block to use, and `split` is in percent."""
        if rows < MIN_ROWS:
            raise InputError(
                f"Too little data: the log has {rows} readings, and at least {MIN_ROWS} are needed."
            )
        validation, test = rows * split[0] // 100, rows * (split[0] + split[1]) // 100
        return cls(
            slice(round(validation * (1 - history)), validation), slice(validation, test), slice(test, rows)
        )

    @property
    def replayed(self) -> slice:
        return slice(max(self.test.start - LEAD_IN, 0), self.test.stop)

    def replayed_by(self, model: Forecaster) -> slice:
        """A node that remembers the day needs longer to be warm."""
        lead_in = (
            FULLY_KNOWN * HOUR_S // model.front_end.cadence_s if model.remembered or model.day_ahead else 0
        )
        return slice(max(self.test.start - max(lead_in, LEAD_IN), 0), self.test.stop)


def check_log(log: StationLog, front_end: FrontEnd) -> None:
    """Refuses a log that this front end cannot step through."""
    if absent := [channel.name for channel in front_end.inputs if channel.name not in log.values]:
        raise InputError(f"The model reads {', '.join(absent)}, which the log lacks.")
    if abs(log.cadence_s - front_end.cadence_s) > front_end.cadence_s / 10:
        raise InputError(
            f"The model takes a reading every {front_end.cadence_s} s, and the log has one every "
            f"{log.cadence_s} s. A faster log can be resampled with --every {front_end.cadence_s}s."
        )


def node_times(log: StationLog, front_end: FrontEnd) -> np.ndarray:
    """Unsigned 32-bit seconds on the node's clock: UTC if it was trained with a time zone, else local."""
    shift = 0
    if (log.utc_offset_s is None) != (front_end.utc_offset_s is None):
        shift = (log.utc_offset_s or 0) - (front_end.utc_offset_s or 0)
    return ((log.times + shift) & TIME_MASK).astype(np.uint32)


@dataclass(frozen=True, eq=False)
class Dataset:
    log: StationLog
    front_end: FrontEnd
    blocks: Blocks
    sites: np.ndarray | None = None  # per row, where several stations are pooled

    @cached_property
    def times(self) -> np.ndarray:
        return node_times(self.log, self.front_end)

    @cached_property
    def data_hash(self) -> str:
        """Of the readings as the node gets them, so that it does not depend on how the file was saved."""
        return hashlib.sha256(
            self.times.tobytes() + self.front_end.encode(self.log.values).tobytes()
        ).hexdigest()

    @cached_property
    def undegraded(self) -> Signals:
        return clean(self.front_end, self.times, self.front_end.encode(self.log.values))

    @cached_property
    def truth(self) -> dict[str, np.ndarray]:
        """The in-range measurements, never smoothed or filled; NaN elsewhere."""
        truth = {
            channel.name: channel.in_range(self.log.values[channel.name]) for channel in self.front_end.inputs
        }
        for channel in self.front_end.derived:
            measured = np.all([~np.isnan(truth[part]) for part in DERIVED_FROM[channel.name]], axis=0)
            truth[channel.name] = np.where(measured, self._derive(channel, truth), np.nan)
        return truth

    def timeline_for(self, horizon: int) -> Timeline:
        """Beyond an hour ahead, the node's memory carries a forecast across a gap, so its target may too."""
        return self._gapless if horizon * self.front_end.cadence_s > HOUR_S else self.undegraded.timeline

    @cached_property
    def _gapless(self) -> Timeline:
        cadence_s = self.front_end.cadence_s
        return follow_clock(self.times, cadence_s, int(np.clip(_LONG_GAP_S // cadence_s, MAX_BRIDGED, 400)))

    def ahead(self, values: np.ndarray, horizon: int) -> np.ndarray:
        """For each row, the value `horizon` readings later; NaN across a gap."""
        rows = self.timeline_for(horizon).row_ahead(horizon)
        return np.where(rows >= 0, values[rows], np.nan)

    def extreme_ahead(self, values: np.ndarray, kind: str, horizon: int) -> np.ndarray:
        """For each row, the LOW or the HIGH within the horizon."""
        sign = 1 if kind == LOW else -1
        return sign * self._over_horizon(sign * values, horizon, minimum_filter1d, np.inf)

    def rain_ahead(self, horizon: int) -> np.ndarray:
        """For each row, the millimetres within the horizon. The model need not read the gauge."""
        rates = CHANNELS["rain_rate"].in_range(
            self.log.values.get("rain_rate", np.full(len(self.times), np.nan))
        )
        return self._over_horizon(rates, horizon, uniform_filter1d, 0) * horizon * self.log.cadence_s / HOUR_S

    def _over_horizon(
        self, values: np.ndarray, horizon: int, window: Callable[..., np.ndarray], neutral: float
    ) -> np.ndarray:
        timeline = self.timeline_for(horizon)
        ticks, origin = timeline.spread(values, np.nan), (horizon - 1) // 2  # of the ticks up to each one
        results = window(np.nan_to_num(ticks, nan=neutral), horizon, origin=origin)
        if timeline is not self.undegraded.timeline:
            results[uniform_filter1d(np.isnan(ticks) * 1.0, horizon, origin=origin) > _MOST_LOST] = np.nan
        return self.ahead(np.where(np.isnan(values), np.nan, results[timeline.row_tick]), horizon)

    def happens(self, chance: Output, horizon: int, frost_below: float) -> np.ndarray:
        """For each row, 1 if the frost or rain comes within the horizon, 0 if not, and NaN if unknown."""
        if chance.kind == FROST:
            return np.heaviside(frost_below - self.extreme_ahead(self.truth["temperature"], LOW, horizon), 1)
        if chance.channel.name == "rain_rate":
            return np.heaviside(self.extreme_ahead(self.truth["rain_rate"], HIGH, horizon), 0)
        return np.heaviside(self.rain_ahead(horizon) - MEASURABLE_RAIN_MM, 1)

    def read_by(self, model: Forecaster) -> "Dataset":
        """For a model that may take fewer channels, or clean them in its own way."""
        same = (model.front_end.inputs, model.front_end.derived) == (
            self.front_end.inputs,
            self.front_end.derived,
        )
        return self if same else replace(self, front_end=model.front_end)

    def check_scenario(self, scenario: Scenario) -> None:
        if scenario.channel not in (None, *(channel.name for channel in self.front_end.inputs)):
            raise InputError(
                f"The scenario {scenario.name} hits {scenario.channel}, which the model does not read. "
                f"Name one, as in dead:channel={self.front_end.inputs[0].name}."
            )

    def readings(self, scenario: Scenario, seed: int) -> np.ndarray:
        self.check_scenario(scenario)
        values = {}
        for channel in self.front_end.inputs:
            known = self._training_readings(channel)
            values[channel.name] = degrade(self.log.values[channel.name], channel, known, scenario, seed)
        return self.front_end.encode(values)

    def describe_splits(self) -> tuple[Split, ...]:
        return tuple(self._describe(name, rows) for name, rows in vars(self.blocks).items())

    def _training_readings(self, channel: Channel) -> np.ndarray:
        """They size the faults. A difference between sites is no part of that."""
        values = self.truth[channel.name][self.blocks.training]
        known = ~np.isnan(values)
        if self.sites is None or channel.circular or not known.any():
            return values[known] if known.any() else np.zeros(1)
        sites = self.sites[self.blocks.training][known]
        return values[known] - (np.bincount(sites, values[known]) / np.maximum(np.bincount(sites), 1))[sites]

    def _describe(self, name: str, rows: slice) -> Split:
        times = self.log.times[rows].astype("datetime64[s]")
        months = tuple(str(month) for month in np.unique(times.astype("datetime64[M]")))
        ranges = {}
        for channel, values in self.truth.items():
            known = values[rows][~np.isnan(values[rows])]
            ranges[channel] = (
                (round(float(known.min()), 2), round(float(known.max()), 2)) if len(known) else None
            )
        return Split(name, len(times), str(times.min()), str(times.max()), months, ranges)

    def _derive(self, channel: Channel, truth: dict[str, np.ndarray]) -> np.ndarray:
        if channel.name == "rain_daily":
            return channel.to_values(self.undegraded.values[channel.name][self.undegraded.timeline.row_tick])
        air = truth["temperature"]
        gamma = np.log(np.maximum(truth["humidity"], 1) / 100) + MAGNUS_B * air / (MAGNUS_C + air)
        return MAGNUS_C * gamma / (MAGNUS_B - gamma)
