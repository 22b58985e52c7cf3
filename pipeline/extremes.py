"""Scores the low and the high ahead. Their persistence is the low or high of the same hours a day earlier."""

from dataclasses import replace

import numpy as np

from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.frontend.front_end import DAY_S
from fieldcast.forecaster.outputs import HIGH, LOW, Output
from fieldcast.trainer.dataset import Dataset
from fieldcast.trainer.scores import Comparison, Score


def score_extremes(
    dataset: Dataset, model: Forecaster, values: np.ndarray, comparisons: list[Comparison]
) -> dict[Output, Score]:
    """`values` ends with the test block, which `comparisons` covers."""
    rows, cadence_s, scores = dataset.blocks.test, model.front_end.cadence_s, {}
    by_target = {(each.channel.name, each.horizon): each for each in comparisons}
    for output, column in zip(model.outputs, values.T, strict=True):
        if output.kind not in (LOW, HIGH):
            continue
        value = by_target[output.channel.name, output.horizon]
        truth = dataset.extreme_ahead(dataset.truth[output.channel.name], output.kind, output.horizon)
        # Whole days, and enough of them that those hours are over.
        back = -(-output.seconds(cadence_s) // DAY_S) * DAY_S
        source = np.searchsorted(dataset.log.times, value.times - back, side="right") - 1
        timely = np.abs(value.times - back - dataset.log.times[source]) < cadence_s
        earlier = np.where((source >= 0) & timely, truth[source], np.nan)
        scores[output] = replace(
            value,
            truth=truth[rows],
            forecast=output.to_values(column[-len(earlier) :]),
            persistence=np.where(np.isnan(earlier), value.persistence, earlier),
            spread=None,
        ).score()
    return scores
