"""What the starter's network reads, and what it learns to answer."""

from dataclasses import dataclass

from fieldcast.forecaster.frontend.features import Feature
from fieldcast.forecaster.outputs import HIGH, LOW, RAIN, SPREAD, VALUE

TEMPERATURE = "temperature"
SENSORS = {
    "bme280": (TEMPERATURE, "humidity", "pressure"),
    "bmp280": (TEMPERATURE, "pressure"),
    "dht22": (TEMPERATURE, "humidity"),
    "thermometer": (TEMPERATURE,),
}
DOUBT = "doubt"  # as a spread, but of the low
_STATE = ("anomaly", "above_mean", "roughness", "stillness")
# For each channel: the hours of its changes, those of its usual changes, and its other features.
_READS = {
    TEMPERATURE: (
        (1, 2, 3, 6, 9, 12, 15, 18, 21, 23, 24),
        (1, 2, 3, 6, 9, 12, 15, 18, 21, 23),
        (*_STATE, "lag", "unseen", "swing", "below_high", "above_low", "familiarity", "silence"),
    ),
    "humidity": ((1, 3, 6, 12, 21, 24), (1, 3, 6, 12, 18), (*_STATE, "lag", "unseen")),
    # No level of pressure, which says more of a site's height than of its weather.
    "pressure": ((1, 2, 3, 6, 12, 18, 23, 24), (1, 3, 6, 9, 12, 18), (*_STATE, "swing")),
}
MAIN_HOURS = (1, 3, 6, 12, 24)  # the default horizons
_FEW_HOURS = (1, 3, 6, 12, 18, 24)
_MORE_HOURS = (1, 2, 3, 4, 6, 9, 12, 15, 18, 21, 24)


@dataclass(frozen=True)
class Head:
    """One result of the network. Other horizons lie on the straight line between two heads."""

    kind: str
    channel: str
    hours: int

    @property
    def centre(self) -> "Head | None":
        """The head whose errors this one bounds."""
        kind = {SPREAD: VALUE, DOUBT: LOW}.get(self.kind)
        return Head(kind, self.channel, self.hours) if kind else None


def features_of(channels: tuple[str, ...]) -> tuple[Feature, ...]:
    features = []
    for name in channels:
        past, usual, others = _READS[name]
        features += [Feature("hours_change", name, hours) for hours in past]
        features += [Feature("usual_change", name, hours) for hours in usual]
        features += [Feature(kind, name) for kind in others]
    return tuple(features)


def heads_of(channels: tuple[str, ...]) -> tuple[Head, ...]:
    hours = {(VALUE, name): tuple(range(1, 25)) if name == TEMPERATURE else _MORE_HOURS for name in channels}
    hours |= {(SPREAD, name): _FEW_HOURS for name in channels}
    hours |= {(kind, TEMPERATURE): _FEW_HOURS for kind in (LOW, DOUBT, RAIN)}
    hours[HIGH, TEMPERATURE] = (12, 18, 24)
    return tuple(Head(*key, each) for key in hours for each in hours[key])
