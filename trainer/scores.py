"""Scores forecasts against the undegraded measurements, beside persistence."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.frontend import intmath
from fieldcast.forecaster.frontend.channels import Channel
from fieldcast.forecaster.frontend.cleaning import Signals, Status, clean, latest_where
from fieldcast.forecaster.frontend.front_end import DAY_S, FrontEnd, components_of
from fieldcast.forecaster.outputs import SPREAD
from fieldcast.trainer.dataset import Dataset
from fieldcast.trainer.scenarios import Scenario

MOSTLY_ZERO = ("rain_rate", "rain_daily")  # persistence misses each shower twice, and "no rain" only once
_FEWEST_DAYS = 3


def signed_error(forecast: np.ndarray, truth: np.ndarray, *, circular: bool) -> np.ndarray:
    """The shorter way round, for a direction."""
    return (forecast - truth + 180) % 360 - 180 if circular else forecast - truth


@dataclass(frozen=True)
class Score:
    """None stands for a figure that the data leaves undefined."""

    rows: int
    abstained: int
    mae: float | None = None
    rmse: float | None = None
    r2: float | None = None
    persistence_mae: float | None = None
    skill: float | None = (
        None  # the share of persistence's MAE removed; for rain, of "no rain" if that is less
    )
    coverage: float | None = None  # the share of measurements within the spread of the forecast
    spread: float | None = None  # its mean


@dataclass(frozen=True)
class Comparison:
    """One output over the scored rows, in the channel's unit."""

    channel: Channel
    horizon: int
    times: np.ndarray  # at which each forecast was made
    truth: np.ndarray
    forecast: np.ndarray  # NaN where the node abstained
    persistence: np.ndarray
    lost: np.ndarray  # the reading was missing, impossible or a spike
    spread: np.ndarray | None = None

    def score(self) -> Score:
        known = ~np.isnan(self.truth)
        truth, persistence, forecast = self.truth[known], self.persistence[known], self.forecast[known]
        if not len(truth):
            return Score(0, 0)
        abstained = np.isnan(forecast)
        forecast = np.where(abstained, persistence, forecast)
        error = self._distance(forecast, truth)
        mae, naive = float(error.mean()), float(self._distance(persistence, truth).mean())
        rival = min(naive, float(np.abs(truth).mean())) if self.channel.name in MOSTLY_ZERO else naive
        rmse, skill = float(np.sqrt((error**2).mean())), 1 - mae / rival if rival else None
        score = Score(len(truth), int(abstained.sum()), mae, rmse, self._r2(forecast, truth), naive, skill)
        if self.spread is None or abstained.all():
            return score
        spread = self.spread[known][~abstained]
        # Half a count, because the measurement reaches the node rounded.
        inside = error[~abstained] <= spread + 0.5 / self.channel.scale
        return replace(score, coverage=float(inside.mean()), spread=float(spread.mean()))

    @property
    def loses_beyond_chance(self) -> bool:
        """To persistence, by a one-sided t-test over days: errors within one are far from independent."""
        excess = self._distance(self.forecast, self.truth) - self._distance(self.persistence, self.truth)
        known = ~np.isnan(excess)
        day = np.unique(self.times[known] // DAY_S, return_inverse=True)[1]
        daily = np.bincount(day, excess[known])
        if len(daily) < _FEWEST_DAYS:
            return False
        return bool(daily.mean() > stdtrit(len(daily) - 1, 0.995) * daily.std(ddof=1) / np.sqrt(len(daily)))

    def _distance(self, forecast: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return np.abs(signed_error(forecast, truth, circular=self.channel.circular))

    def _r2(self, forecast: np.ndarray, truth: np.ndarray) -> float | None:
        pairs = [(forecast, truth)]
        if self.channel.circular:
            pairs = [(part(np.radians(forecast)), part(np.radians(truth))) for part in (np.sin, np.cos)]
        if any(np.ptp(actual) == 0 for _, actual in pairs):
            return None
        return float(np.mean([1 - ((guess - actual) ** 2).mean() / actual.var() for guess, actual in pairs]))


def compare(
    dataset: Dataset, model: Forecaster, readings: np.ndarray, values: np.ndarray, scored: slice
) -> list[Comparison]:
    """`readings` and the answers in `values` end with the `scored` rows, and may start before them."""
    rows = scored.stop - scored.start
    times = dataset.times[scored.stop - len(readings) : scored.stop]
    signals = clean(replace(model.front_end, fill_outages=False), times, readings)
    spreads = {
        (output.channel.name, output.horizon): output.to_values(column[-rows:])
        for output, column in zip(model.outputs, values.T, strict=True)
        if output.kind == SPREAD
    }
    return [
        Comparison(
            output.channel,
            output.horizon,
            dataset.log.times[scored],
            dataset.ahead(dataset.truth[output.channel.name], output.horizon)[scored],
            output.channel.to_values(column[-rows:]),
            latest_reading(output.channel, signals, readings, model.front_end)[-rows:],
            _lost(signals, output.channel)[-rows:],
            spreads.get((output.channel.name, output.horizon)),
        )
        for output, column in zip(model.value_outputs, values.T, strict=False)
    ]


def score_on_host(dataset: Dataset, model: Forecaster, scenario: Scenario, seed: int) -> list[Score]:
    """What a replay of the test block would give."""
    dataset, rows = dataset.read_by(model), dataset.blocks.replayed_by(model)
    readings = dataset.readings(scenario, seed)[rows]
    values = model.forecast(dataset.times[rows], readings).values
    return [
        comparison.score() for comparison in compare(dataset, model, readings, values, dataset.blocks.test)
    ]


def _lost(signals: Signals, channel: Channel) -> np.ndarray:
    track = signals.tracks[channel.name]
    return ((track.age > 0) | track.spike)[signals.timeline.row_tick]


def latest_reading(
    channel: Channel, signals: Signals, readings: np.ndarray, front_end: FrontEnd
) -> np.ndarray:
    """Persistence: the latest reading that cleaning let through, however old."""
    track, timeline = signals.tracks[channel.name], signals.timeline
    if not channel.circular:
        latest = latest_where(track.status != Status.INVALID)[timeline.row_tick]
        return channel.to_values(signals.values[channel.name][latest])
    # From the reading itself, since its sine and cosine are rounded.
    angles = timeline.spread(readings[:, front_end.inputs.index(channel)], 0)
    held = intmath.direction(*(signals.values[part.name] for part in components_of(channel)))
    return channel.to_values(
        np.where(track.age == 0, angles, held)[latest_where(track.age == 0)[timeline.row_tick]]
    )
