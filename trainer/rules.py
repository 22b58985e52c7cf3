"""The simple rules that a forecast has to beat. Beyond an hour, persistence alone is too easy a rival."""

from dataclasses import dataclass, replace

import numpy as np

from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.frontend.cleaning import clean
from fieldcast.forecaster.frontend.front_end import DAY_S
from fieldcast.forecaster.outputs import HIGH, LOW, VALUE, Output
from fieldcast.trainer.dataset import Dataset
from fieldcast.trainer.scores import MOSTLY_ZERO, latest_reading, signed_error


@dataclass(frozen=True)
class RuleScore:
    name: str  # of the rule that erred least on the validation block
    mae: float | None  # on the test block


def days_earlier(dataset: Dataset, values: np.ndarray, output: Output) -> np.ndarray:
    """For each row, the value as many whole days back as cover the horizon; NaN without such a row."""
    times, cadence_s = dataset.log.times, dataset.front_end.cadence_s
    back = -(-output.seconds(cadence_s) // DAY_S) * DAY_S
    source = np.searchsorted(times, times - back, side="right") - 1
    return np.where(
        (source >= 0) & (np.abs(times - back - times[source]) < cadence_s), values[source], np.nan
    )


def score_rules(dataset: Dataset, model: Forecaster, readings: np.ndarray) -> dict[Output, RuleScore]:
    """For each value, low and high. `readings` are the whole log's, with the faults that the node is sent."""
    signals = clean(replace(model.front_end, fill_outages=False), dataset.times, readings)
    outputs = [output for output in model.outputs if output.kind in (VALUE, LOW, HIGH)]
    latest = {
        channel: latest_reading(channel, signals, readings, model.front_end)
        for channel in {output.channel for output in outputs}
    }
    return {output: _best_rule(dataset, output, latest[output.channel]) for output in outputs}


def _best_rule(dataset: Dataset, output: Output, now: np.ndarray) -> RuleScore:
    def outcome(values: np.ndarray) -> np.ndarray:
        if output.kind == VALUE:
            return dataset.ahead(values, output.horizon)
        return dataset.extreme_ahead(values, output.kind, output.horizon)

    channel, blocks = output.channel, dataset.blocks
    yesterday = days_earlier(dataset, outcome(now), output)
    changed = now + yesterday - days_earlier(dataset, now, output)
    rules = {
        "persistence": now,
        "yesterday's value": yesterday,
        "yesterday's change": changed if channel.circular else changed.clip(channel.low, channel.high),
    } | ({"no rain": np.zeros_like(now)} if channel.name in MOSTLY_ZERO else {})
    truth, forecasts = outcome(dataset.truth[channel.name]), np.array(list(rules.values()))
    forecasts = np.where(np.isnan(forecasts), now, forecasts)
    errors = np.abs(signed_error(forecasts, truth, circular=channel.circular))
    # The last forecasts of the validation block fall due in the test block, which must not sway the choice.
    best = np.nansum(errors[:, blocks.validation][:, : -output.horizon], axis=1).round(6).argmin()
    tested = errors[best, blocks.test][~np.isnan(truth[blocks.test])]
    return RuleScore(list(rules)[best], float(tested.mean()) if len(tested) else None)
