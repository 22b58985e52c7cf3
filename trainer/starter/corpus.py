"""Trains the starter's weights on many stations' hourly logs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.outputs import LEVELS
from fieldcast.forecaster.station_log import StationLog
from fieldcast.trainer.dataset import Blocks, Dataset
from fieldcast.trainer.starter.descent import answers_of, descend
from fieldcast.trainer.starter.examples import Lessons, lessons_of
from fieldcast.trainer.starter.heads import SENSORS, TEMPERATURE, features_of, heads_of
from fieldcast.trainer.starter.model import plain_front_end
from fieldcast.trainer.starter.weights import Weights, untrained

HIDDEN, TEACHER_HIDDEN = (56, 32), (160, 96)
STEPS, RATE, DECAY = 160_000, 1e-2, 0.012
_TEACHER_RATE, _TEACHER_DECAY = 5e-3, 0.05
_MOST_ROWS = 20_000  # of one station, so that the longest logs do not crowd out the other climates
_WARPED_COPIES, _WARP_ROWS = 2, 4000


def train_weights(logs: Sequence[StationLog], sensor: str, steps: int = STEPS, seed: int = 0) -> Weights:
    """A wide network learns the weather, and the small one its answers, which are free of chance."""
    if not any("rain_rate" in log.values for log in logs):
        raise InputError("No station of the corpus has a rain gauge, so it cannot teach the chance of rain.")
    channels, random = SENSORS[sensor], np.random.default_rng(seed)
    features, heads = features_of(channels), heads_of(channels)
    lessons = Lessons.joined(
        [
            lessons_of(
                Dataset(log, plain_front_end(channels, log.cadence_s), Blocks.of(len(log.times))),
                features,
                heads,
                np.arange(len(log.times)),
                _MOST_ROWS,
                seed + 100 * number,
            )
            for number, log in enumerate([*logs, *(_warped(log, random) for log in [*logs] * _WARPED_COPIES)])
        ]
    )
    sample = lessons.where(np.arange(0, len(lessons.rows), 17))
    teacher, pupil = (
        untrained(features, heads, sample.inputs, sample.wanted, hidden, seed)
        for hidden in (TEACHER_HIDDEN, HIDDEN)
    )
    teacher = descend(teacher, lessons, steps // 4, _TEACHER_RATE, _TEACHER_DECAY, seed)
    # Spreads bound the pupil's own errors, and the few gauges are too easily learned by heart.
    taught = [at for at, head in enumerate(heads) if head.kind in LEVELS]
    for rows in np.array_split(np.arange(len(lessons.rows)), 32):
        lessons.wanted[rows[:, None], taught] = answers_of(teacher, lessons.where(rows))[:, taught]
    return descend(pupil, lessons, steps, RATE, DECAY, seed)


def _warped(log: StationLog, random: np.random.Generator) -> StationLog:
    """The same weather in a climate that slowly grows milder or harsher, so that no station is recognised."""
    rows = np.arange(len(log.times))

    def drift(sigma: float) -> np.ndarray:
        knots = np.arange(0, len(rows) + _WARP_ROWS, _WARP_ROWS)
        return np.interp(rows, knots, random.normal(0, sigma, len(knots)))

    values = dict(log.values)
    for name, stretch, shift in ((TEMPERATURE, 0.25, 4), ("pressure", 0.2, 0)):
        middle = np.nanmedian(values[name])
        values[name] = middle + (values[name] - middle) * np.exp(drift(stretch)) + drift(shift)
    values["humidity"] = 100 * (values["humidity"] / 100).clip(0, 1) ** np.exp(drift(0.2))
    return replace(log, values=values)
