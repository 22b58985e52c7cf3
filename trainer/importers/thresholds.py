"""Moves each split onto the raw float32 feature, by bisection through the pipeline's real steps."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import impute, preprocessing

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.trees import Branch, Split, rebuilt, splits_of
from fieldcast.trainer.importers.ensembles import Ensemble, refusal

_RISING = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)
_INFINITY = 0x7F800000  # as bits; floats of one sign are in the order of their bits


def on_raw_features(ensemble: Ensemble, steps: Sequence[Any], sample: np.ndarray) -> Ensemble:
    sources = _sources(steps, sample.shape[1])
    splits = [split for grove in ensemble.groves for split in splits_of(*grove)]
    if steps and any(split.zero_is_missing for split in splits):
        raise InputError("A model with zero_as_missing cannot be converted behind a scaler or an imputer.")
    tests = sorted({(split.feature, split.threshold) for split in splits})
    filled = _transformed(steps, np.full((1, sample.shape[1]), np.nan, sample.dtype))[0]
    fills = ensemble.seen(filled).tolist()
    limits = dict(zip(tests, _limits(tests, sources, steps, ensemble, sample), strict=True)) if tests else {}

    def placed(split: Split) -> Branch:
        fill = fills[split.feature]
        return replace(
            split,
            feature=int(sources[split.feature]),
            threshold=limits[split.feature, split.threshold],
            missing_left=split.missing_left if np.isnan(fill) else fill <= split.threshold,
        )

    groves = tuple(tuple(rebuilt(tree, split=placed) for tree in grove) for grove in ensemble.groves)
    return replace(ensemble, groves=groves, refuses_nan=ensemble.refuses_nan and bool(np.isnan(fills).any()))


def _sources(steps: Sequence[Any], features: int) -> np.ndarray:
    """For each column that the trees read, the feature that it comes from."""
    sources = np.arange(features)
    for step in steps:
        if isinstance(step, impute.SimpleImputer):
            if step.add_indicator or not np.isnan(step.missing_values):
                raise refusal(step, "an indicator, or a missing value other than NaN,")
            sources = sources[~np.isnan(step.statistics_.astype(float))]
        elif not isinstance(step, _RISING):
            raise InputError(
                f"{type(step).__name__} cannot be converted in front of trees. Scalers and SimpleImputer can."
            )
    return sources


def _transformed(steps: Sequence[Any], rows: np.ndarray) -> np.ndarray:
    """The steps take no infinity, so there it counts as the largest float."""
    largest = np.finfo(np.float32).max
    with warnings.catch_warnings(action="ignore"):
        for step in steps:
            rows = np.asarray(step.transform(np.clip(rows, -largest, largest)))
    return rows


def _limits(
    tests: list[tuple[int, float]],
    sources: np.ndarray,
    steps: Sequence[Any],
    ensemble: Ensemble,
    sample: np.ndarray,
) -> list[float]:
    """For each (column, threshold), the largest float32 that goes left."""
    columns, thresholds = (np.array(each) for each in zip(*tests, strict=True))
    turns = np.arange(len(tests)) - np.searchsorted(columns, columns)  # a row tries one test of each column
    trials = np.zeros((turns.max() + 1, sample.shape[1]), np.float32)
    meant = _meaning(sample)
    low, high = np.full(len(tests), -_INFINITY), np.full(len(tests), _INFINITY + 1)
    while (high - low > 1).any():
        middle = (low + high) // 2
        trials[turns, sources[columns]] = _float_at(middle)
        left = ensemble.seen(_transformed(steps, meant(trials)))[turns, columns] <= thresholds
        low, high = np.where(left, middle, low), np.where(left, high, middle)
    return _float_at(low).tolist()


def _float_at(places: np.ndarray) -> np.ndarray:
    return np.copysign(np.abs(places).astype(np.uint32).view(np.float32), places).astype(np.float32)


def _meaning(sample: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """What the estimator is given for a float32 on the device. Where the user's data is more precise, it is
    the reading that the float stands for: one in the sample, or else its shortest decimal, such as 10.1."""
    if np.array_equal(sample, sample.astype(np.float32), equal_nan=True):
        return lambda floats: floats.astype(sample.dtype)
    readings = np.sort(sample, axis=0).T
    rounded = readings.astype(np.float32)

    def meant(floats: np.ndarray) -> np.ndarray:
        values = floats.astype(str).astype(np.float64)
        for at, column in enumerate(floats.T):
            near = np.minimum(np.searchsorted(rounded[at], column), len(sample) - 1)
            values[:, at] = np.where(rounded[at, near] == column, readings[at, near], values[:, at])
        return values

    return meant
