"""The irrigation rule's questions: is a start due, can the forecasts be trusted, and what do they say?"""

from datetime import datetime, timedelta, tzinfo
from itertools import pairwise
from typing import get_args

import numpy as np

from fieldcast.forecaster.frontend.front_end import DAY_S
from fieldcast.forecaster.frontend.memory import HOUR_S
from fieldcast.forecaster.outputs import CHANCES, FROST, RAIN, VALUE
from fieldcast.gateway.ahead import Ahead
from fieldcast.gateway.doubts import STUCK_S, doubts
from fieldcast.gateway.settings import IrrigationSettings, Weekday
from fieldcast.gateway.store.records import StoredReading
from fieldcast.gateway.store.store import Store
from fieldcast.gateway.wording import amount, exact_span, label

RAINY_HUMIDITY = 90  # at or above this, only a working gauge can tell that it is not raining
_HORIZON_SLACK = 1.1  # horizons are rounded up to whole readings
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

    def __init__(self, store: Store, rule: IrrigationSettings, now: float, *, is_sprinkling: bool) -> None:
        self._store, self._is_sprinkling = store, is_sprinkling
        self._rule, self._fresh_since = rule, now - 60 * rule.max_age_minutes
        self._readings = store.readings(rule.sensor, now - DAY_S, now + _ROUNDING_S)
        newest = store.newest_of_each(rule.sensor, now - DAY_S, now + _ROUNDING_S)
        self._latest = [made for made in newest if made.kind == VALUE]
        self._fresh = Ahead(made for made in newest if made.time >= self._fresh_since)

    def frost_warning(self) -> str | None:
        """Why the sprinklers should run now. A frost that is hours away is no reason."""
        rule, limit = self._rule, self._rule.frost_temperature
        nearest_s = min(self._ahead("temperature"))
        # A run under way looks further, since a break in a frost does more harm than the water.
        lead_s = HOUR_S if self._is_sprinkling else max(60 * rule.frost_lead_minutes, min(nearest_s, HOUR_S))
        measured = [(each.time, each.possible("temperature")) for each in self._readings]
        start, current = next((at, value) for at, value in reversed(measured) if value is not None)
        course = self._fresh.forecasts("temperature")
        points = sorted([(start, current), *((made.due, made.value) for made in course)])
        times, levels = np.array(points, float).T
        end = course[0].time + lead_s
        passed = [made.value for made in course if made.horizon_s <= lead_s and made.value is not None]
        if (lowest := min([round(float(np.interp(end, times, levels)), 2), *passed])) <= limit:
            return _forecast_of("temperature", lowest, "at or below", limit, lead_s)
        if self._is_sprinkling and current <= limit:
            return f"the temperature is still {amount('temperature', current)}"
        if self._is_forecast(FROST):
            for horizon_s, chance in self._ahead(FROST).items():
                if horizon_s <= lead_s and chance >= rule.frost_chance:
                    return _forecast_of(FROST, chance, "at or above", rule.frost_chance, horizon_s)
        return None

    def reason_to_skip(self) -> str | None:
        rule, span_s = self._rule, round(HOUR_S * self._rule.look_ahead_hours)
        reach_s = _HORIZON_SLACK * span_s
        if (temperature := self._next("temperature")) < rule.min_temperature:
            return _forecast_of("temperature", temperature, "below", rule.min_temperature)
        if (low := self._fresh.low(reach_s)) is not None and low <= rule.frost_temperature:
            return "frost is coming: " + _forecast_of(
                "temperature", low, "at or below", rule.frost_temperature, span_s
            )
        if (chance := max(self._fresh.of(FROST, within_s=reach_s).values(), default=0)) >= rule.frost_chance:
            return _forecast_of(FROST, chance, "at or above", rule.frost_chance, span_s)
        for name, limit in (("humidity", rule.max_humidity), ("wind_speed", rule.max_wind_speed)):
            if limit is not None and (value := self._next(name)) > limit:
                return _forecast_of(name, value, "above", limit)
        for name, limit in ((RAIN, rule.skip_rain_chance), ("rain_rate", rule.skip_rain_rate)):
            ahead = self._ahead(name) if self._is_forecast(name) else {}
            for horizon_s, value in ahead.items():
                if value >= limit and horizon_s <= max(reach_s, min(ahead)):
                    return _forecast_of(name, value, "at or above", limit, horizon_s)
        if (fallen := rain_fallen(self._readings)) >= rule.skip_rain_fallen:
            return f"{fallen:g} mm of rain fell in the last day"
        humidity = self._readings[-1].possible("humidity") or 0
        if humidity >= RAINY_HUMIDITY and (doubt := self._doubt("rain_rate")):
            raise UntrustedError(f"the humidity is {amount('humidity', humidity)}, and {doubt}")
        return None

    def summary(self) -> str:
        is_forecast = self._is_forecast("rain_rate") or self._is_forecast("rain")
        rain = (
            "no rain is forecast for the coming hours" if is_forecast else "the node does not forecast rain"
        )
        if doubt := self._doubt("rain_rate"):
            rain = f"rain is unknown: {doubt}"
        return f"the forecast temperature is {amount('temperature', self._next('temperature'))} and {rain}"

    def _is_forecast(self, quantity: str) -> bool:
        """Or ought to be: a lost frame must not make a node with a rain gauge pass for one without."""
        is_measured = any(quantity in reading.values for reading in self._readings)
        return is_measured or any(made.quantity == quantity for made in self._latest)

    def _next(self, quantity: str) -> float:
        return next(iter(self._ahead(quantity).values()))

    def _ahead(self, quantity: str) -> dict[int, float]:
        """The fresh forecasts of a quantity by horizon, from the shortest up."""
        known = [made for made in self._latest if made.quantity == quantity]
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
        # Freezing spray can hold a sound sensor at one value, so there the daily limit ends the run.
        if channel in STUCK_S and not self._is_sprinkling and (doubt := self._doubt(channel)):
            raise UntrustedError(doubt)
        return self._fresh.of(quantity)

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


def _forecast_of(quantity: str, value: float, relation: str, limit: float, within_s: float = 0) -> str:
    when = f", within {exact_span(round(within_s))}" if within_s else ""
    found = f"the forecast {label(quantity)} is {amount(quantity, value)}"
    return f"{found}, {relation} {amount(quantity, limit)}{when}"
