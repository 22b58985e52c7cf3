"""Fits the network by Adam, in NumPy. The corpus and a user's own log are learned by this same loop."""

from dataclasses import replace

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from fieldcast.forecaster.outputs import COVERAGE, RAIN, SPREAD
from fieldcast.trainer.starter.examples import Lessons
from fieldcast.trainer.starter.heads import DOUBT
from fieldcast.trainer.starter.weights import CEILING, Weights

DOUBT_COVERAGE = 0.8
_BATCH, _WARM_UP_STEPS = 512, 200
_SMOOTHING = 0.1  # of the typical error: within this, the absolute loss is rounded off
_CHANGE, _CHANCE = -1, -2  # how a head is judged; any other code is the head whose errors it bounds


class _Course:
    """Lessons on the network's own scale."""

    def __init__(self, weights: Weights, lessons: Lessons) -> None:
        heads = weights.heads
        self.codes = np.array(
            [
                heads.index(head.centre) if head.centre else _CHANCE if head.kind == RAIN else _CHANGE
                for head in heads
            ]
        )
        self.shares = np.array(
            [{SPREAD: COVERAGE, DOUBT: DOUBT_COVERAGE}.get(head.kind, 0) for head in heads]
        )
        units = np.where(self.codes == _CHANCE, 1, weights.units).astype(np.float32)
        self.inputs = np.ascontiguousarray(weights.standardised(lessons.inputs), np.float32)
        self.wanted = np.ascontiguousarray(lessons.wanted / units)
        self.weights = np.ascontiguousarray(lessons.weights * units)

    def forward(
        self, stages: tuple[np.ndarray, ...], rows: np.ndarray
    ) -> tuple[list[np.ndarray], np.ndarray, float]:
        """What enters each stage, the loss's slope at each result, and the loss."""
        entering, results = _through(stages, self.inputs.take(rows, axis=0))
        return entering, *_slopes(results, rows, self.wanted, self.weights, self.codes, self.shares)


def _through(stages: tuple[np.ndarray, ...], inputs: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    entering = [inputs]
    for stage in stages[:-1]:
        entering.append((entering[-1] @ stage[:-1] + stage[-1]).clip(0, CEILING))
    return entering, entering[-1] @ stages[-1][:-1] + stages[-1][-1]


def answers_of(weights: Weights, lessons: Lessons) -> np.ndarray:
    with threadpool_limits(1):
        return _through(weights.stages, weights.standardised(lessons.inputs))[1] * weights.units


def loss_of(weights: Weights, lessons: Lessons) -> float:
    with threadpool_limits(1):
        return _Course(weights, lessons).forward(weights.stages, np.arange(len(lessons.rows)))[2]


def descend(weights: Weights, lessons: Lessons, steps: int, rate: float, decay: float, seed: int) -> Weights:
    course, random = _Course(weights, lessons), np.random.default_rng(seed)
    stages = tuple(stage.copy() for stage in weights.stages)
    moments = [np.zeros((2, *stage.shape), np.float32) for stage in stages]
    with threadpool_limits(1):  # the sums of several threads would depend on the machine
        for step in range(1, steps + 1):
            entering, slopes, _ = course.forward(stages, random.integers(len(course.inputs), size=_BATCH))
            pace = rate * min(step / _WARM_UP_STEPS, 1) * min(1.3 * (1 - step / steps), 1)
            for stage, inputs, moment in zip(stages[::-1], entering[::-1], moments[::-1], strict=True):
                gradient = np.vstack([inputs.T @ slopes, slopes.sum(axis=0)])
                if stage is not stages[0]:
                    slopes = slopes @ stage[:-1].T * ((inputs > 0) & (inputs < CEILING))
                _adam(stage, gradient, moment, pace, decay, step)
    return replace(weights, stages=stages)


@numba.njit(cache=True, nogil=True)
def _slopes(
    results: np.ndarray,
    rows: np.ndarray,
    wanted: np.ndarray,
    weights: np.ndarray,
    codes: np.ndarray,
    shares: np.ndarray,
) -> tuple[np.ndarray, float]:
    slopes, loss = np.zeros_like(results), 0.0
    for at, row in enumerate(rows):
        for head, code in enumerate(codes):
            result, truth = results[at, head], wanted[row, head]
            if np.isnan(truth):
                continue
            if code == _CHANGE:
                slope, cost = min(max((result - truth) / _SMOOTHING, -1), 1), abs(result - truth)
            elif code == _CHANCE:
                slope = 1 / (1 + np.exp(-result)) - truth
                cost = -np.log(1.000001 - abs(slope))
            else:
                excess = abs(results[at, code] - truth) - result
                slope = (excess < 0) - shares[head]
                cost = -slope * excess
            slopes[at, head] = slope * weights[row, head] / len(rows)
            loss += cost * weights[row, head] / len(rows)
    return slopes, loss


@numba.njit(cache=True, nogil=True)
def _adam(
    stage: np.ndarray, gradient: np.ndarray, moment: np.ndarray, pace: float, decay: float, step: int
) -> None:
    unbiasing = 1 - 0.99**step
    for row in range(len(stage)):
        kept = 1 - pace * decay * (row < len(stage) - 1)
        for column, slope in enumerate(gradient[row]):
            mean = moment[0, row, column] = 0.9 * moment[0, row, column] + 0.1 * slope
            square = moment[1, row, column] = 0.99 * moment[1, row, column] + 0.01 * slope * slope + 1e-30
            stage[row, column] = kept * stage[row, column] - pace * mean / (
                np.sqrt(square / unbiasing) + 1e-9
            )
