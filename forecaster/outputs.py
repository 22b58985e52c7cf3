"""What a forecaster answers: values and their spreads, chances, extremes and the hours of the next day."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fieldcast.forecaster.frontend.channels import INT16_MAX, MISSING, Channel
from fieldcast.forecaster.frontend.features import Meaning, duration_name
from fieldcast.forecaster.frontend.front_end import FrontEnd, components_of
from fieldcast.forecaster.frontend.intmath import LOGIT_ONE
from fieldcast.forecaster.frontend.memory import HOUR_S

VALUE, SPREAD, FROST, RAIN, LOW, HIGH, HOUR, KNOWN = (
    "value",
    "spread",
    "frost",
    "rain",
    "low",
    "high",
    "hour",
    "known",
)
# In the order of a forecast, each kind with its name. Those of one rank go by horizon.
_KINDS = {
    VALUE: (0, "{channel}_{horizon}"),
    SPREAD: (1, "{channel}_{horizon}_spread"),
    FROST: (2, "frost_chance_{horizon}"),
    RAIN: (2, "rain_chance_{horizon}"),
    LOW: (3, "{channel}_low_{horizon}"),
    HIGH: (3, "{channel}_high_{horizon}"),
    HOUR: (4, "{channel}_hour_{horizon}"),
    KNOWN: (5, "hours_known"),
}
LEVELS = (VALUE, LOW, HIGH, HOUR)  # the kinds that are a reading to come
CHANCES = {FROST: "temperature", RAIN: "rain_rate"}  # each with the channel that shows whether it happened
EXTREMES_FROM_S = 12 * HOUR_S
UNTAUGHT = -INT16_MAX  # as the log-odds of rain: the training data could not teach it, so none is given
COVERAGE = 0.9  # value +/- spread should hold this share of the measurements


@dataclass(frozen=True)
class Output:
    kind: str
    channel: Channel
    horizon: int  # in readings; for an hour of the next day, in hours
    # Positions among the graph's outputs. A direction has two, its sine and cosine. So may a chance of frost:
    # the change to the low, and how far above the threshold a low makes frost all but impossible.
    results: tuple[int, ...]

    @property
    def name(self) -> str:
        return _KINDS[self.kind][1].format(channel=self.channel.name, horizon=self.horizon)

    @property
    def request(self) -> "Request":
        return self.kind, self.channel.name, self.horizon, len(self.results)

    def seconds(self, cadence_s: int) -> int:
        return self.horizon * (HOUR_S if self.kind == HOUR else cadence_s)

    @property
    def is_angle(self) -> bool:
        return self.kind == VALUE and self.channel.circular

    def meanings(self, cadence_s: int, as_change: bool) -> list[Meaning]:
        """Of each of its results, before they are decoded."""
        ahead, channel = f"in_{duration_name(self.seconds(cadence_s))}", self.channel
        if self.kind == KNOWN:
            return [Meaning(self.name, "h")]
        if self.kind in CHANCES and len(self.results) == 1:
            return [Meaning(f"{self.kind}_log_odds_{ahead}", "", LOGIT_ONE)]
        if self.kind not in (VALUE, HOUR):
            names = (
                ("low_change", "frost_reach")
                if self.kind == FROST
                else (self.kind + "_change" * (self.kind != SPREAD),)
            )
            return [Meaning(f"{channel.name}_{name}_{ahead}", channel.unit, channel.scale) for name in names]
        ending = "change_" * as_change + ahead
        return [
            Meaning.of(f"{part.name}_{ending}", channel, not as_change) for part in components_of(channel)
        ]

    def to_values(self, counts: np.ndarray) -> np.ndarray:
        """In the channel's unit; a chance is in percent."""
        if self.kind in LEVELS:
            return self.channel.to_values(counts)
        return np.where(
            counts == MISSING, np.nan, counts / (self.channel.scale if self.kind == SPREAD else 1)
        )


Request = tuple[str, str, int, int]  # an output's kind, channel and horizon, and how many results it has


def arrange(front_end: FrontEnd, requests: Iterable[Request]) -> tuple[Output, ...]:
    """The outputs in the order of a forecast. The graph's outputs are in the same order."""
    channels, kinds = list(front_end.channels), list(_KINDS)
    # Where two would share a name, the one that only temperature implies gives way: to a gauge's chance of
    # rain, or to a channel that the user calls temperature_low.
    named = {
        _KINDS[each[0]][1].format(channel=each[1], horizon=each[2]): each
        for each in sorted(requests, key=lambda each: each[1] != "temperature")
    }
    outputs, used = [], 0
    for kind, name, horizon, count in sorted(
        named.values(),
        key=lambda each: (_KINDS[each[0]][0], each[2], kinds.index(each[0]), channels.index(each[1])),
    ):
        outputs.append(Output(kind, front_end.channels[name], horizon, tuple(range(used, used + count))))
        used += count
    return tuple(outputs)


def list_outputs(
    front_end: FrontEnd, targets: Iterable[tuple[str, int]], with_risks: bool = False, extremes: bool = False
) -> tuple[Output, ...]:
    """A value for each channel and horizon in `targets`. Risks are its spread and its chance."""
    requests: list[Request] = []
    for name, horizon in targets:
        kinds = [SPREAD, *(kind for kind in CHANCES if CHANCES[kind] == name)] * with_risks
        far = horizon > 1 and horizon * front_end.cadence_s >= EXTREMES_FROM_S
        if extremes and far and name == "temperature":
            kinds += [LOW, HIGH]
        requests.append((VALUE, name, horizon, len(components_of(front_end.channels[name]))))
        requests += [(kind, name, horizon, 1) for kind in kinds]
    return arrange(front_end, requests)
