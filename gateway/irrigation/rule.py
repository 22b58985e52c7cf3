"""The irrigation rule's questions: is a start due, can the forecasts be trusted, and what do they say?"""

from datetime import datetime, timedelta, tzinfo
from itertools import pairwise
from typing import get_args

from fieldcast.forecaster.frontend.front_end import DAY_S
from fieldcast.forecaster.outputs import CHANCES
from fieldcast.gateway.doubts import STUCK_S, doubts
from fieldcast.gateway.settings import IrrigationSettings, Weekday
from fieldcast.gateway.store.records import StoredReading
from fieldcast.gateway.store.store import Store
from fieldcast.gateway.wording import amount, label

RAINY_HUMIDITY = 90  # at or above this, only a working gauge can tell that it is not raining
_ROUNDING_S = 1  # readings are stored at the nearest second


class UntrustedError(Exception):
    """A forecast that the rule needs is absent, stale or from a dead or stuck sensor."""


def latest_start(rule: IrrigationSettings, now: float, zone: tzinfo | None) -> float | None:
    today = datetime.fromtimestamp(now, zone).date()
    days = (today - timedelta(back) for back in range(8))
    starts = (
        datetime.combine(day, start, zone).timestamp()
        for day in days
        if get_args(Weekday)[day.weekday()] in rule.days
        for start in rule.times
    )
    return max((start for start in starts if start <= now), default=None)


class Outlook:
    """What the rule's sensor node has said in the last day. Each answer may raise UntrustedError."""

    def __init__(self, store: Store, rule: IrrigationSettings, now: float, *, allow_stuck: bool) -> None:
        self._store, self._allow_stuck = store, allow_stuck
        self._rule, self._fresh_since = rule, now - 60 * rule.max_age_minutes
        self._readings = store.readings(rule.sensor, now - DAY_S, now + _ROUNDING_S)
        forecasts = store.forecasts(rule.sensor, now - DAY_S, now + _ROUNDING_S)
        self._latest = {(forecast.quantity, forecast.horizon_s): forecast for forecast in forecasts}

    def frost_warning(self) -> str | None:
        temperature = self._ahead("temperature")[0]
        if temperature <= self._rule.frost_temperature:
            return _forecast_of("temperature", temperature, "at or below", self._rule.frost_temperature)
        if self._is_forecast("frost") and (chance := self._ahead("frost")[0]) >= self._rule.frost_chance:
            return _forecast_of("frost", chance, "at or above", self._rule.frost_chance)
        return None

    def reason_to_skip(self) -> str | None:
        rule = self._rule
        if (temperature := self._ahead("temperature")[0]) < rule.min_temperature:
            return _forecast_of("temperature", temperature, "below", rule.min_temperature)
        for name, limit in (("humidity", rule.max_humidity), ("wind_speed", rule.max_wind_speed)):
            if limit is not None and (value := self._ahead(name)[0]) > limit:
                return _forecast_of(name, value, "above", limit)
        for name, limit in (("rain", rule.skip_rain_chance), ("rain_rate", rule.skip_rain_rate)):
            if self._is_forecast(name) and (value := max(self._ahead(name))) >= limit:
                return _forecast_of(name, value, "at or above", limit)
        if (fallen := rain_fallen(self._readings)) >= rule.skip_rain_fallen:
            return f"{fallen:g} mm of rain fell in the last day"
        humidity = self._readings[-1].possible("humidity") or 0
        if humidity >= RAINY_HUMIDITY and (doubt := self._doubt("rain_rate")):
            raise UntrustedError(f"the humidity is {amount('humidity', humidity)}, and {doubt}")
        return None

    def summary(self) -> str:
        is_forecast = self._is_forecast("rain_rate") or self._is_forecast("rain")
        rain = "no rain is forecast" if is_forecast else "the node does not forecast rain"
        if doubt := self._doubt("rain_rate"):
            rain = f"rain is unknown: {doubt}"
        return (
            f"the forecast temperature is {amount('temperature', self._ahead('temperature')[0])} and {rain}"
        )

    def _is_forecast(self, quantity: str) -> bool:
        """Or ought to be: a lost frame must not make a node with a rain gauge pass for one without."""
        is_measured = any(quantity in reading.values for reading in self._readings)
        return is_measured or any(name == quantity for name, _ in self._latest)

    def _ahead(self, quantity: str) -> list[float]:
        """The fresh forecasts of a quantity, from the shortest horizon up."""
        known = [forecast for (name, _), forecast in sorted(self._latest.items()) if name == quantity]
        if not known:
            raise UntrustedError(f"there is no forecast of {label(quantity)}")
        fresh = [forecast.usable for forecast in known if forecast.time >= self._fresh_since]
        if not fresh:
            raise UntrustedError(f"the forecast of {label(quantity)} is stale")
        channel = CHANCES.get(quantity, quantity)
        if quantity == "rain" and not self._is_forecast(channel):
            channel = "temperature"  # without a gauge, the chance of rain is read from the air
        if None in fresh or not self._is_alive(channel):
            raise UntrustedError(f"the {label(channel)} sensor gives no valid reading")
        if channel in STUCK_S and not self._allow_stuck and (doubt := self._doubt(channel)):
            raise UntrustedError(doubt)
        return [value for value in fresh if value is not None]

    def _is_alive(self, channel: str) -> bool:
        """A node forecasts on from its last good value for a while, so the status alone is too slow."""
        recent = [reading for reading in self._readings if reading.time >= self._fresh_since]
        if recent and recent[-1].is_numbered:  # standard reports bring each channel in its own time
            recent = recent[-1:]
        return any(reading.possible(channel) is not None for reading in recent)

    def _doubt(self, channel: str) -> str | None:
        latest = next((each for each in reversed(self._readings) if channel in each.values), None)
        return doubts(self._store, self._rule.sensor, latest).get(channel) if latest else None


def rain_fallen(readings: list[StoredReading]) -> float:
    """In mm. The node's numbers give the order, since the times of late readings are estimates."""
    runs: list[dict[tuple[int, int], float]] = []
    for reading in readings:
        if reading.rain_mm is not None:
            number = reading.boot, reading.sequence
            # An erased node numbers its readings from the start again.
            if not runs or number in runs[-1] or number < next(iter(runs[-1])):
                runs.append({})
            runs[-1][number] = reading.rain_mm
    steps = (step for run in runs for step in pairwise(run[number] for number in sorted(run)))
    # The counter starts again from 0 when the node loses power.
    return round(sum(new - old if new >= old else new for old, new in steps), 2)


def _forecast_of(quantity: str, value: float, relation: str, limit: float) -> str:
    return (
        f"the forecast {label(quantity)} is {amount(quantity, value)}, {relation} {amount(quantity, limit)}"
    )
