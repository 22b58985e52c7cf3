"""Any supported tree model as a `TreeModel`, with the narrowest leaves that stay close to it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fieldcast.forecaster.convertible import MAX_CLASSES, holds_int16
from fieldcast.forecaster.ir.links import SCORE_UNIT, largest
from fieldcast.forecaster.trees import Branch, TreeModel, leaves_of, rebuilt, summed
from fieldcast.trainer.importers.ensembles import Ensemble, read_ensemble, refusal
from fieldcast.trainer.importers.thresholds import on_raw_features

_BYTE, _WORD, _DIGITS = 2**8 - 1, 2**16 - 1, 2**23  # a count with its offset must be exact in a float
_MAX_FEATURES = 2**14  # a split's head has 16 bits, and two are flags
_MAX_EXPONENT, _MAX_SCORE_EXPONENT = 100, 8
_VALUE_SLACK, _CLASS_SLACK = 1 / 6, 1 / 10  # the shares of the tolerance that rounded leaves may use up


@np.errstate(all="ignore")  # the search for thresholds goes to both ends of the floats
def tree_model(steps: Sequence[Any], estimator: Any, sample: np.ndarray, tolerance: float) -> TreeModel:
    """`sample` is in the user's own precision, which decides the side of a float32 on a threshold."""
    sample = sample if sample.dtype == np.float32 else sample.astype(np.float64)
    ensemble = on_raw_features(read_ensemble(estimator), steps, sample)
    exact = summed(ensemble.groves, sample) + ensemble.baseline
    classes = (
        () if ensemble.kind == "value" else getattr(estimator, "classes_", range(max(exact.shape[1], 2)))
    )
    if exact.shape[1] > MAX_CLASSES or sample.shape[1] > _MAX_FEATURES:
        raise refusal(
            estimator, f"over {MAX_CLASSES} classes or outputs, or over {_MAX_FEATURES:,} features,"
        )
    blank = TreeModel(
        features=sample.shape[1],
        classes=tuple(np.asarray(classes).tolist()),
        integer_inputs=holds_int16(sample),
        refuses_nan=ensemble.refuses_nan,
        kind=ensemble.kind,
        groves=(),
        offsets=np.zeros(exact.shape[1] - 1, int),
        exponents=np.zeros(0, int),
    )
    for model in (_ballots if ensemble.kind == "vote" else _roundings)(blank, ensemble):
        if _is_close(model, exact, sample, tolerance):
            break
    return model


def _is_close(model: TreeModel, exact: np.ndarray, sample: np.ndarray, tolerance: float) -> bool:
    if model.kind == "value":
        errors, slack = model.predict(sample) - exact, _VALUE_SLACK * exact.std(axis=0)
    else:
        if (model.classify(sample) != largest(exact)).mean() > 0.001:
            return False
        logits = model.kind == "logit"
        errors = (
            model.counts(sample) / 2.0**model.exponents / SCORE_UNIT if logits else model.predict(sample)
        ) - exact
        slack = _CLASS_SLACK * np.minimum(exact.std(axis=0).max(), 1)
    return bool((np.sqrt((errors**2).mean(axis=0)) <= tolerance * slack).all())


def _ballots(blank: TreeModel, ensemble: Ensemble) -> Iterator[TreeModel]:
    """Every tree has the same number of counts, and many numbers divide it, so that a tie stays a tie."""
    (trees,) = ensemble.groves
    most = _WORD // len(trees)
    # A lone tree has no such ties, and a power of two spares it a multiplication.
    for ballot in (2**7, 2**15) if len(trees) == 1 else sorted({min(most, 240), most - most % 60 or most}):

        def shared(leaf: tuple[float, ...], ballot: int = ballot) -> list[int]:
            counts, rest = np.divmod(np.round(np.divide(leaf, sum(leaf)) * ballot, 6), 1)
            counts[np.argsort(-rest, kind="stable")[: ballot - int(counts.sum())]] += 1
            return counts[1:].astype(int).tolist()

        yield replace(blank, groves=(tuple(rebuilt(tree, shared) for tree in trees),), ballot=ballot)


def _roundings(blank: TreeModel, ensemble: Ensemble) -> Iterator[TreeModel]:
    """Each tree counts up from its lowest leaf, so that leaves and sums need no sign."""
    logits = ensemble.kind == "logit"
    unit = SCORE_UNIT if logits else 1
    leaves = [[leaves_of(tree) for tree in grove] for grove in ensemble.groves]
    spans = [unit * np.array([np.ptp(own, axis=0) for own in grove]) for grove in leaves]
    widest, total = (np.hstack([gather(own, axis=0) for own in spans]) for gather in (np.max, np.sum))
    base = unit * (np.hstack([sum(own.min(axis=0) for own in grove) for grove in leaves]) + ensemble.baseline)
    rounding = max(map(len, leaves)) / 2
    for leaf_limit, sum_limit in ((_BYTE, _WORD), (_WORD, _WORD), (_WORD, _DIGITS)):
        finest = np.min([leaf_limit / widest, (sum_limit - rounding) / total, _DIGITS / np.abs(base)], axis=0)
        exponents = np.floor(np.log2(np.minimum(finest, 2.0**_MAX_EXPONENT))).astype(int)
        if logits:
            exponents[:] = min(exponents.min(), _MAX_SCORE_EXPONENT)
        gains = np.split(unit * 2.0**exponents, len(leaves))
        groves = tuple(
            tuple(_counted(tree, gain) for tree in grove)
            for grove, gain in zip(ensemble.groves, gains, strict=True)
        )
        yield replace(
            blank, groves=groves, offsets=np.rint(base * 2.0**exponents).astype(int), exponents=exponents
        )


def _counted(tree: Branch, gain: np.ndarray) -> Branch:
    lowest = leaves_of(tree).min(axis=0)
    return rebuilt(tree, lambda leaf: np.rint((leaf - lowest) * gain).astype(int).tolist())
