"""What a forecaster answers: values, the spread of each, and the chances of frost and rain."""

from dataclasses import dataclass

import numpy as np

from fieldcast.forecaster.frontend.channels import INT16_MAX, MISSING, Channel
from fieldcast.forecaster.frontend.features import Meaning, duration_name
from fieldcast.forecaster.frontend.front_end import FrontEnd, components_of
from fieldcast.forecaster.frontend.intmath import LOGIT_ONE

VALUE, SPREAD = "value", "spread"
CHANCES = {"frost": "temperature", "rain": "rain_rate"}  # each with the channel that decides it
UNTAUGHT = -INT16_MAX  # as the log-odds of rain: the training data could not teach it, so none is given
COVERAGE = 0.9  # value +/- spread should hold this share of the measurements


@dataclass(frozen=True)
class Output:
    kind: str
    channel: Channel
    horizon: int
    results: tuple[int, ...]  # positions among the graph's outputs: two for the value of a direction

    @property
    def name(self) -> str:
        if self.kind in CHANCES:
            return f"{self.kind}_chance_{self.horizon}"
        return f"{self.channel.name}_{self.horizon}" + ("_spread" if self.kind == SPREAD else "")

    @property
    def is_angle(self) -> bool:
        return self.kind == VALUE and self.channel.circular

    def meanings(self, cadence_s: int, as_change: bool) -> list[Meaning]:
        """Of each of its results, before they are decoded."""
        ahead, channel = f"in_{duration_name(self.horizon * cadence_s)}", self.channel
        if self.kind in CHANCES:
            return [Meaning(f"{self.kind}_log_odds_{ahead}", "", LOGIT_ONE)]
        if self.kind != VALUE:
            return [Meaning(f"{channel.name}_{self.kind}_{ahead}", channel.unit, channel.scale)]
        ending = "change_" * as_change + ahead
        return [
            Meaning.of(f"{part.name}_{ending}", channel, not as_change) for part in components_of(channel)
        ]

    def to_values(self, counts: np.ndarray) -> np.ndarray:
        """In the channel's unit; a chance is in percent."""
        if self.kind == VALUE:
            return self.channel.to_values(counts)
        return np.where(
            counts == MISSING, np.nan, counts / (self.channel.scale if self.kind == SPREAD else 1)
        )


def list_outputs(front_end: FrontEnd, horizons: tuple[int, ...], with_risks: bool) -> list[Output]:
    """All the values, then all the spreads, then the chances. The graph's outputs are in the same order."""
    channels = front_end.channels
    wanted = [(VALUE, channel, horizon) for horizon in horizons for channel in channels.values()]
    if with_risks:
        wanted += [(SPREAD, channel, horizon) for _, channel, horizon in wanted]
        wanted += [
            (kind, channels[name], at)
            for at in horizons
            for kind, name in CHANCES.items()
            if name in channels
        ]
    outputs, used = [], 0
    for kind, channel, horizon in wanted:
        count = len(components_of(channel)) if kind == VALUE else 1
        outputs.append(Output(kind, channel, horizon, tuple(range(used, used + count))))
        used += count
    return outputs
