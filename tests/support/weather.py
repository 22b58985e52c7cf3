"""Made-up weather with a daily cycle, and a forecaster's answers by name."""

import numpy as np

from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.trainer.scenarios import ornstein_uhlenbeck
from support.logs import START

HOUR, DAY = 3600, 86400


def weather(days, cadence=HOUR, seed=0, wildness=1.0):
    """Times and values. A seed gives the same weather at every cadence; it is warmest at 06:00."""
    seconds, hours = np.arange(0, days * DAY, cadence), np.arange(days * 24 + 1)
    random, sun = np.random.default_rng(seed), np.sin(2 * np.pi * seconds / DAY)

    def wander(sigma):
        return wildness * np.interp(seconds / HOUR, hours, ornstein_uhlenbeck(hours.shape, sigma, 48, random))

    return START + seconds, {
        "temperature": 10 + 5 * sun + wander(2),
        "humidity": np.clip(65 - 15 * sun + wander(6), 1, 100),
        "pressure": 1010 + wander(5),
    }


def counts_of(front_end, values):
    return np.column_stack([CHANNELS[each.name].to_counts(values[each.name]) for each in front_end.inputs])


def answers_of(model, times, values):
    """The values in their units, and the statuses."""
    given = model.forecast(times, counts_of(model.front_end, values))
    return (
        {each.name: each.to_values(given.values[:, at]) for at, each in enumerate(model.outputs)},
        {each.name: given.status[:, at] for at, each in enumerate(model.outputs)},
    )
