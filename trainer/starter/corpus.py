"""Trains the starter's weights on many stations' hourly logs."""

from collections.abc import Sequence

import numpy as np

from fieldcast.forecaster.station_log import StationLog
from fieldcast.trainer.dataset import Blocks, Dataset
from fieldcast.trainer.starter.descent import descend
from fieldcast.trainer.starter.examples import Lessons, lessons_of
from fieldcast.trainer.starter.heads import SENSORS, features_of, heads_of
from fieldcast.trainer.starter.model import plain_front_end
from fieldcast.trainer.starter.weights import Weights, untrained

HIDDEN = (56, 32)
STEPS, RATE, DECAY = 120_000, 5e-3, 0.02
_MOST_ROWS = 30_000  # of one station, so that the longest logs do not crowd out the other climates


def corpus_lessons(logs: Sequence[StationLog], sensor: str, seed: int) -> Lessons:
    channels = SENSORS[sensor]
    return Lessons.joined(
        [
            lessons_of(
                Dataset(log, plain_front_end(channels, log.cadence_s), Blocks.of(len(log.times))),
                features_of(channels),
                heads_of(channels),
                np.arange(len(log.times)),
                _MOST_ROWS,
                seed + 100 * number,
            )
            for number, log in enumerate(logs)
        ]
    )


def train_weights(logs: Sequence[StationLog], sensor: str, steps: int = STEPS, seed: int = 0) -> Weights:
    channels, lessons = SENSORS[sensor], corpus_lessons(logs, sensor, seed)
    sample = lessons.where(np.arange(0, len(lessons.rows), 7))
    start = untrained(features_of(channels), heads_of(channels), sample.inputs, sample.wanted, HIDDEN, seed)
    return descend(start, lessons, steps, RATE, DECAY, seed)
