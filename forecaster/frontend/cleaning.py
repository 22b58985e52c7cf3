"""Causal cleaning and derived channels: raw readings in, the signals that the node keeps out."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numba
import numpy as np

from fieldcast.forecaster.frontend import intmath
from fieldcast.forecaster.frontend.channels import MISSING, Channel
from fieldcast.forecaster.frontend.front_end import DAY_S, FrontEnd, components_of, spike_limit
from fieldcast.forecaster.frontend.memory import Hours, count_hours
from fieldcast.forecaster.frontend.timeline import TIME_MASK, Timeline, follow_clock

MAX_HELD = 6
WARM_UP = 12
EARLIEST_CLOCK = 315_532_800  # 1980: a smaller time is taken for an uptime


class Status(IntEnum):
    """How far a forecast can be trusted; a higher value is worse."""

    OK = 0
    DEGRADED = 1
    WARMING_UP = 2
    INVALID = 3


@dataclass(frozen=True)
class Track:
    """The health of one channel, per tick."""

    age: np.ndarray  # ticks since the latest good reading; above MAX_HELD the channel is out
    spike: np.ndarray  # the latest reading was replaced
    origin: np.ndarray  # the tick at which the history was last restarted
    status: np.ndarray


@dataclass(frozen=True)
class Signals:
    timeline: Timeline
    times: np.ndarray  # per tick; -1 where the reading was lost
    has_clock: np.ndarray  # per tick
    day_seconds: np.ndarray  # per tick: how far into the rain day
    new_day: np.ndarray  # per tick
    tracks: dict[str, Track]  # per channel
    values: dict[str, np.ndarray]  # per component: the cleaned counts, per tick

    @cached_property
    def hours(self) -> Hours:
        return count_hours(self.times[self.times >= 0])


def clean(front_end: FrontEnd, times: np.ndarray, readings: np.ndarray) -> Signals:
    timeline = follow_clock(times, front_end.cadence_s)
    tick_times = timeline.spread(times.astype(np.int64), -1)
    signals = Signals(
        timeline,
        tick_times,
        tick_times >= EARLIEST_CLOCK,
        *_follow_day(tick_times, front_end.rain_day_phase_s),
        {},
        {},
    )
    for channel, column in zip(front_end.inputs, readings.T, strict=True):
        _add_input(front_end, signals, channel, timeline.spread(column.astype(np.int64), MISSING))
    for channel in front_end.derived:
        _DERIVERS[channel.name](front_end, signals, channel)
    return signals


def _add_input(front_end: FrontEnd, signals: Signals, channel: Channel, readings: np.ndarray) -> None:
    good = (readings >= channel.count(channel.low)) & (
        readings <= channel.count(channel.high + channel.overshoot)
    )
    readings = np.where(good, np.minimum(readings, channel.count(channel.high)), 0)
    fill = front_end.fills.get(channel.name, 0)
    values, age, spike = _filter(
        readings, good, signals.timeline.starts, spike_limit(channel), fill, front_end.fill_outages
    )
    parts = [intmath.sine(readings), intmath.cosine(readings)] if channel.circular else [values]
    _add(front_end, signals, channel, parts, age, spike)


def _add_dew_point(front_end: FrontEnd, signals: Signals, channel: Channel) -> None:
    air, moisture = signals.tracks["temperature"], signals.tracks["humidity"]
    oldest = np.maximum(air.age, moisture.age)
    # It moves with either of its sources, but is in doubt unless both are fresh.
    age = np.where((oldest <= MAX_HELD) & ((air.age == 0) | (moisture.age == 0)), 0, oldest)
    dew = intmath.dew_point(signals.values["temperature"], signals.values["humidity"])
    dew = np.clip(dew, channel.count(channel.low), channel.count(channel.high))
    _add(front_end, signals, channel, [dew], age, air.spike | moisture.spike | (oldest > 0))


def _add_daily_rain(front_end: FrontEnd, signals: Signals, channel: Channel) -> None:
    rate = signals.tracks["rain_rate"]
    factor, shift = front_end.rain_per_reading
    amounts = np.where(rate.age == 0, signals.values["rain_rate"], 0) * factor
    running = np.cumsum(amounts)
    total = running - (running - amounts)[latest_where(signals.new_day)]
    total = np.minimum(total, channel.count(channel.high) << shift)
    # What fell during a lost reading is unknown, so the total is in doubt for the rest of the day.
    timeline = signals.timeline
    after_gap = timeline.starts | np.roll(timeline.tick_row < 0, 1)
    lost = (rate.age > 0) | (after_gap & (signals.day_seconds >= front_end.cadence_s))
    short = lost[latest_where(lost | signals.new_day | timeline.starts)]
    _add(front_end, signals, channel, [(total + (1 << shift >> 1)) >> shift], rate.age, rate.spike, short)


_DERIVERS = {"dew_point": _add_dew_point, "rain_daily": _add_daily_rain}


def _add(
    front_end: FrontEnd,
    signals: Signals,
    channel: Channel,
    parts: list[np.ndarray],
    age: np.ndarray,
    spike: np.ndarray,
    in_doubt: np.ndarray | bool = False,
) -> None:
    """Holds each part where it is not fresh, and works out the channel's restarts and status."""
    starts, fresh, out = signals.timeline.starts, age == 0, age > MAX_HELD
    filled = starts | (out & front_end.fill_outages)
    source = latest_where(fresh | filled)
    for component, part in zip(components_of(channel), parts, strict=True):
        signals.values[component.name] = np.where(fresh, part, front_end.fills[component.name])[source]

    invalid = out & (not front_end.fill_outages)
    origin = latest_where(starts | invalid | np.roll(invalid, 1))
    status = np.select(
        [invalid, np.arange(len(age)) - origin + 1 < WARM_UP, (age > 0) | spike | in_doubt],
        [Status.INVALID, Status.WARMING_UP, Status.DEGRADED],
    )
    signals.tracks[channel.name] = Track(age, spike, origin, status.astype(np.uint8))


def latest_where(flags: np.ndarray) -> np.ndarray:
    """For each position, the latest one at or before it whose flag is set; 0 before the first."""
    return np.maximum.accumulate(np.where(flags, np.arange(len(flags)), 0))


@numba.njit(cache=True)
def _filter(
    readings: np.ndarray, good: np.ndarray, starts: np.ndarray, limit: int, fill: int, fill_outages: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    values = np.empty(len(readings), np.int64)
    ages = np.empty(len(readings), np.int64)
    spikes = np.empty(len(readings), np.bool_)
    latest = before = fill
    age, spike = MAX_HELD + 1, False
    for tick in range(len(readings)):
        if starts[tick]:
            latest, age, spike = fill, MAX_HELD + 1, False
        restart = starts[tick] or (age > MAX_HELD and not fill_outages)
        value = latest
        if good[tick]:
            value = readings[tick]
            # Never twice running: a jump that the next reading confirms is weather.
            spike = limit > 0 and not spike and age <= MAX_HELD and abs(value - latest) > limit
            if spike:
                value = min(max(value, min(latest, before)), max(latest, before))
            age = 0
        else:
            age = min(age + 1, MAX_HELD + 1)
            if fill_outages and age > MAX_HELD:
                value = fill
        if restart or fill_outages or good[tick]:
            before = value if restart else latest
        latest = value
        values[tick], ages[tick], spikes[tick] = value, age, spike
    return values, ages, spikes


@numba.njit(cache=True)
def _follow_day(times: np.ndarray, phase: int) -> tuple[np.ndarray, np.ndarray]:
    """A reading taken just as the day turns closes the old day. A lost one has the time -1."""
    seconds, turns = np.zeros(len(times), np.int64), np.zeros(len(times), np.bool_)
    day = 0
    for tick in range(len(times)):
        if times[tick] >= 0:
            since = (times[tick] - 1 - day) & TIME_MASK
            turns[tick] = since >= DAY_S
            if since >= 2 * DAY_S:
                since = (times[tick] - 1 - phase) & TIME_MASK
            seconds[tick] = since % DAY_S
            day = (times[tick] - 1 - seconds[tick]) & TIME_MASK
    return seconds, turns
