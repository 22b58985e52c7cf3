"""Scores the low and the high ahead. Their persistence is the low or high of the same hours a day earlier."""

from dataclasses import replace

import numpy as np

from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.outputs import HIGH, LOW, Output
from fieldcast.trainer.dataset import Dataset
from fieldcast.trainer.rules import days_earlier
from fieldcast.trainer.scores import Comparison, Score


def score_extremes(
    dataset: Dataset, model: Forecaster, values: np.ndarray, comparisons: list[Comparison]
) -> dict[Output, Score]:
    """`values` ends with the test block, which `comparisons` covers."""
    rows, scores = dataset.blocks.test, {}
    by_target = {(each.channel.name, each.horizon): each for each in comparisons}
    for output, column in zip(model.outputs, values.T, strict=True):
        if output.kind not in (LOW, HIGH):
            continue
        value = by_target[output.channel.name, output.horizon]
        truth = dataset.extreme_ahead(dataset.truth[output.channel.name], output.kind, output.horizon)
        earlier = days_earlier(dataset, truth, output)[rows]
        scores[output] = replace(
            value,
            truth=truth[rows],
            forecast=output.to_values(column[-len(earlier) :]),
            persistence=np.where(np.isnan(earlier), value.persistence, earlier),
            spread=None,
        ).score()
    return scores
