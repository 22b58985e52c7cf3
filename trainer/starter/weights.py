"""The starter's weights in float, on the scale at which they are trained, and their file."""

import json
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cache
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from typing import IO

import numpy as np

from fieldcast.forecaster.frontend.features import Feature
from fieldcast.forecaster.frontend.intmath import LOGIT_ONE
from fieldcast.forecaster.ir.network import MAX_ACTIVATION, Network
from fieldcast.forecaster.outputs import RAIN
from fieldcast.trainer.starter.heads import Head

CEILING = 6  # of a hidden unit; in integers, this is the count 255
_OUTLIERS = 0.0005  # at either end, this share of an input's values may be clipped


@dataclass(frozen=True, eq=False)
class Weights:
    features: tuple[Feature, ...]
    heads: tuple[Head, ...]
    scaling: np.ndarray  # for each input: its floor and narrowing, then the mean and 1 / sigma of that byte
    units: np.ndarray  # for each head, the counts that a result of 1 stands for
    stages: tuple[np.ndarray, ...]  # inputs x results, with the biases as a last row

    def standardised(self, inputs: np.ndarray) -> np.ndarray:
        floors, narrowings, means, gains = self.scaling.T
        return (_as_bytes(inputs, floors, narrowings) - means) * gains

    def also_reading(self, features: Sequence[Feature], inputs: np.ndarray) -> "Weights":
        """The same answers, with further inputs that have no weight yet. `inputs` are samples of those."""
        first = np.insert(self.stages[0], [-1] * len(features), 0, axis=0)
        scaling = np.vstack([self.scaling, scaling_of(inputs)])
        return replace(
            self, features=(*self.features, *features), scaling=scaling, stages=(first, *self.stages[1:])
        )

    def network(self, mixing: np.ndarray, offsets: np.ndarray) -> Network:
        """Its results are `mixing @ heads + offsets`, in counts."""
        floors, narrowings, means, gains = self.scaling.astype(float).T
        weights, biases = [], []
        for stage in self.stages:
            last = stage is self.stages[-1]
            out = mixing * self.units if last else np.eye(stage.shape[1]) * MAX_ACTIVATION / CEILING
            weights.append(out @ (stage[:-1].T * gains))
            biases.append(out @ stage[-1] - weights[-1] @ means + (offsets if last else 0))
            means, gains = np.zeros(stage.shape[1]), np.full(stage.shape[1], CEILING / MAX_ACTIVATION)
        slots = np.arange(len(self.features), dtype=np.int32)
        return Network(
            slots, floors.astype(np.int16), narrowings.astype(np.uint8), tuple(weights), tuple(biases)
        )

    def save(self, path: Path) -> None:
        names = json.dumps([[astuple(each) for each in part] for part in (self.features, self.heads)])
        stages = (stage.astype(np.float16) for stage in self.stages)
        np.savez_compressed(path, names, self.scaling, self.units, *stages)


def load_weights(file: Path | IO[bytes]) -> Weights:
    with np.load(file) as archive:
        names, scaling, units, *stages = archive.values()
    features, heads = json.loads(str(names))
    return Weights(
        tuple(Feature(*each) for each in features),
        tuple(Head(*each) for each in heads),
        scaling,
        units,
        tuple(stage.astype(np.float32) for stage in stages),
    )


@cache
def shipped_weights(sensor: str) -> Weights:
    with (files(__package__) / f"{sensor}.npz").open("rb") as file:
        return load_weights(file)


def untrained(
    features: tuple[Feature, ...],
    heads: tuple[Head, ...],
    inputs: np.ndarray,
    wanted: np.ndarray,
    hidden: Sequence[int],
    seed: int,
) -> Weights:
    random, widths = np.random.default_rng(seed), [len(features), *hidden, len(heads)]
    stages = [
        np.vstack([random.normal(0, before**-0.5, (before, after)), np.zeros(after)]).astype(np.float32)
        for before, after in pairwise(widths)
    ]
    stages[-1] *= 0.1
    # About the error that is left once it has learned.
    units = np.where(
        [head.kind == RAIN for head in heads], LOGIT_ONE, 0.6 * np.nanmean(np.abs(wanted), axis=0)
    )
    return Weights(features, heads, scaling_of(inputs), units.astype(np.float32), tuple(stages))


def scaling_of(inputs: np.ndarray) -> np.ndarray:
    low, high = np.quantile(inputs, [_OUTLIERS, 1 - _OUTLIERS], axis=0)
    narrowings = np.ceil(np.log2(np.maximum((high - low) / MAX_ACTIVATION, 1)) - 0.3)
    floors = np.maximum(np.rint((high + low - MAX_ACTIVATION * 2**narrowings) / 2), np.iinfo(np.int16).min)
    narrow = _as_bytes(inputs, floors, narrowings)
    scaling = [
        floors,
        narrowings,
        narrow.mean(axis=0, dtype=float),
        1 / np.maximum(narrow.std(axis=0, dtype=float), 8),
    ]
    return np.column_stack(scaling).astype(np.float32)


def _as_bytes(inputs: np.ndarray, floors: np.ndarray, narrowings: np.ndarray) -> np.ndarray:
    return np.clip(np.floor((inputs - floors) / 2**narrowings), 0, MAX_ACTIVATION)
