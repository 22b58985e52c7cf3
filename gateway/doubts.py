"""Sensors whose readings are possible but not believable: stuck ones, and a gauge that may be cut off."""

from collections.abc import Callable

from fieldcast.forecaster.frontend.front_end import DAY_S
from fieldcast.gateway.store.records import StoredReading
from fieldcast.gateway.store.store import Store
from fieldcast.gateway.wording import amount, label, rough_span

# Longer than any real weather stood still in the logs of five stations.
STUCK_S = {"temperature": 6 * 3600, "humidity": DAY_S, "wind_speed": DAY_S}
DROUGHT_S = 21 * DAY_S
SATURATED, SATURATED_S = 95, 12 * 3600  # fog holds the humidity there for days; dew does not last so long
_FEWEST_READINGS = 6  # so that equal values on both sides of an outage prove nothing


def doubts(store: Store, address: str, latest: StoredReading) -> dict[str, str]:
    """Why each doubted channel of a reading is doubted, as a clause."""
    found = {name: _why_stuck(store, address, latest, name) for name in STUCK_S}
    found["rain_rate"] = _why_cut_off(store, address, latest)
    return {name: reason for name, reason in found.items() if reason}


def _why_stuck(store: Store, address: str, latest: StoredReading, name: str) -> str | None:
    value, span = latest.possible(name), STUCK_S[name]
    if value is None or (name == "humidity" and value >= SATURATED):
        return None
    if not _has_held(store, address, latest, name, span, lambda other: other == value):
        return None
    day = store.readings(address, latest.time - DAY_S, latest.time)
    levels = {reading.values[name] for reading in day if name in reading.values}
    if len(levels) > 2 and all(level % 0.5 == 0 for level in levels):
        return None  # a sensor with such coarse steps rests on one for most of a day
    return f"the {label(name)} sensor has been stuck at {amount(name, value)} for {rough_span(span)}"


def _why_cut_off(store: Store, address: str, latest: StoredReading) -> str | None:
    """An open switch and a dry day give the same reading, so only a count shows that the gauge works."""
    if latest.possible("rain_rate") != 0:
        return None

    def is_idle(seconds: int) -> bool:
        earlier = store.latest_reading(address, latest.time - seconds)
        return earlier is not None and earlier.rain_mm == latest.rain_mm

    if not latest.rain_mm:
        when = "since the node was switched on"
    elif is_idle(DROUGHT_S):
        when = f"for {rough_span(DROUGHT_S)}"
    elif is_idle(SATURATED_S) and _has_held(
        store, address, latest, "humidity", SATURATED_S, lambda humidity: humidity >= SATURATED
    ):
        when = f"in {rough_span(SATURATED_S)} of saturated air"
    else:
        return None
    return f"the rain gauge may be disconnected, as it has counted nothing {when}"


def _has_held(
    store: Store, address: str, latest: StoredReading, name: str, seconds: int, holds: Callable[[float], bool]
) -> bool:
    first = store.latest_reading(address, latest.time - seconds)
    if first is None or latest.time - first.time > 2 * seconds:
        return False
    # The two ends nearly always settle it, which spares reading the span for every node on the page.
    if not all(holds(end.values[name]) for end in (first, latest) if name in end.values):
        return False
    readings = store.readings(address, first.time, latest.time)
    values = [reading.values[name] for reading in readings if name in reading.values]
    return len(values) >= _FEWEST_READINGS and all(map(holds, values))
