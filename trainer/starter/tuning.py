"""Adds what a station's own log teaches to the starter's weights, and no more than that."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import Ridge

from fieldcast.forecaster.frontend.features import Feature, evaluate_features
from fieldcast.forecaster.frontend.front_end import DAY_S, FrontEnd
from fieldcast.forecaster.frontend.memory import HOUR_S
from fieldcast.forecaster.outputs import VALUE
from fieldcast.trainer.job import Job
from fieldcast.trainer.starter.descent import answers_of, descend, loss_of
from fieldcast.trainer.starter.examples import CONDITIONS, Condition, lessons_of
from fieldcast.trainer.starter.heads import TEMPERATURE
from fieldcast.trainer.starter.weights import Weights

_WEEK_S, _WEEKS = 7 * DAY_S, 52
# A season teaches habits that are wrong in the others. So the more weeks of the year a log covers, the
# further the weights may move from the starter's towards those fitted to it.
TRUST = {13: 0.0, 26: 0.15, 39: 0.3, 52: 0.8}
STEPS, RATE = 1500, 3e-3
_MOST_ROWS = 40_000
_FEWEST_WEEKS = 4  # to overrule the starter
_HELD_OUT = 7  # one week in so many checks that the log has taught anything


def _rows(job: Job, with_test: bool) -> np.ndarray:
    """No example may look into the block that follows."""
    dataset, blocks = job.dataset, job.dataset.blocks
    stop = (blocks.test if with_test else blocks.validation).stop - DAY_S // dataset.front_end.cadence_s - 1
    rows = np.arange(blocks.training.start, stop)
    return rows[~np.isnan(dataset.truth[TEMPERATURE][rows])]


def outdone(weights: Weights, job: Job, limit: float) -> set[tuple[str, int]]:
    """The channels and hours at which this log teaches far better than the weights know.

    There they err by over `limit` times persistence's error, or twice that of a line fitted to the log.
    """
    rows, cadence_s = _rows(job, with_test=False), job.dataset.front_end.cadence_s
    if len(rows) * cadence_s < _FEWEST_WEEKS * _WEEK_S:
        return set()
    lessons = lessons_of(job.dataset, weights.features, weights.heads, rows, 5000, 0, CONDITIONS[:1])
    inputs = np.column_stack([weights.standardised(lessons.inputs), np.ones(len(lessons.rows))])
    answers, earlier, found = answers_of(weights, lessons), lessons.rows < np.quantile(rows, 0.7), set()
    for head, wanted, answer in zip(weights.heads, lessons.wanted.T, answers.T, strict=True):
        known = ~np.isnan(wanted)
        taught, checked = known & earlier, known & ~earlier
        if head.kind != VALUE or not (taught.any() and checked.any()):
            continue
        line = Ridge(10, fit_intercept=False).fit(inputs[taught], wanted[taught]).predict(inputs)
        own, local = np.abs(answer - wanted), np.abs(line - wanted)
        if (
            own[known].sum() > limit * np.abs(wanted[known]).sum()
            or own[checked].sum() > 2 * local[checked].sum()
        ):
            found.add((head.channel, head.hours))
    return found


def tuned(weights: Weights, job: Job) -> tuple[Weights, str]:
    """With a note that says what was done."""
    dataset, front_end = job.dataset, job.dataset.front_end
    rows, week = _rows(job, job.refit), dataset.log.times // _WEEK_S
    of_year = dataset.log.times[rows] % round(365.25 * DAY_S) // _WEEK_S
    weeks = min(int(np.count_nonzero(np.bincount(of_year) * front_end.cadence_s > _WEEK_S / 2)), _WEEKS)
    trust = float(np.interp(weeks, list(TRUST), list(TRUST.values())))
    if not trust:
        return weights, (
            f"The day ahead is the starter's. The log covers {weeks} of the year's weeks, and more than "
            f"{min(TRUST)} are needed to improve on that in every season."
        )
    extras = _extras(front_end)
    start = (
        weights.also_reading(extras, evaluate_features(front_end, extras, dataset.undegraded)[rows])
        if extras
        else weights
    )
    own = [Condition(job.scenario, 0.5)] * (job.scenario not in (each.scenario for each in CONDITIONS))
    lessons = lessons_of(
        dataset, start.features, start.heads, rows, _MOST_ROWS, job.seed, [*CONDITIONS, *own]
    )
    held_out = week[lessons.rows] % _HELD_OUT == 0
    fitted = descend(start, lessons.where(~held_out), STEPS, RATE, 0, job.seed)
    checked = lessons.where(held_out)
    if loss_of(_between(start, fitted, trust), checked) >= loss_of(start, checked):
        return weights, "The day ahead is the starter's: tuning did not help on weeks held out of the log."
    fitted = descend(start, lessons, STEPS, RATE, 0, job.seed)
    note = f"The day ahead is the starter's, tuned on a log that covers {weeks} of the year's weeks."
    return _between(start, fitted, trust), note


def _between(start: Weights, fitted: Weights, share: float) -> Weights:
    pairs = zip(start.stages, fitted.stages, strict=True)
    return replace(
        start, stages=tuple(before + np.float32(share) * (after - before) for before, after in pairs)
    )


def _extras(front_end: FrontEnd) -> list[Feature]:
    """What this station has and the starter does without."""
    levels = ("wind_speed", "wind_direction_sin", "wind_direction_cos", "rain_rate")
    extras = [Feature("lag", name) for name in levels if name in front_end.components]
    if front_end.cadence_s <= HOUR_S // 2:
        extras += [
            Feature("deviation", name, 2)
            for name in (TEMPERATURE, "pressure")
            if name in front_end.components
        ]
    return extras
