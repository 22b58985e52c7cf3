"""What one node's current forecasts say about the time ahead, for both the page and the irrigation rule."""

from collections.abc import Iterable

import numpy as np

from fieldcast.forecaster.outputs import HOUR, LOW, VALUE
from fieldcast.gateway.store.records import StoredForecast


class Ahead:
    def __init__(self, forecasts: Iterable[StoredForecast]) -> None:
        self._usable = sorted((made for made in forecasts if made.usable is not None), key=lambda x: x.due)

    def of(self, quantity: str, kind: str = VALUE, within_s: float = np.inf) -> dict[int, float]:
        """The values by horizon, the shortest first."""
        found = {made.horizon_s: made.value for made in self.forecasts(quantity, kind)}
        return {at: value for at, value in sorted(found.items()) if value is not None and at <= within_s}

    def forecasts(self, quantity: str, kind: str = VALUE) -> list[StoredForecast]:
        return [made for made in self._usable if (made.quantity, made.kind) == (quantity, kind)]

    def low(self, within_s: float = np.inf) -> float | None:
        """A model that forecasts no low still tells the temperature at each of its horizons."""
        levels = (self.of("temperature", kind, within_s).values() for kind in (VALUE, LOW))
        return min((level for each in levels for level in each), default=None)

    def course(self) -> tuple[np.ndarray, np.ndarray]:
        """Times and temperatures. The hourly values are older, so they only give the shape in between."""
        points, hours = (
            np.array([(made.due, made.value) for made in self.forecasts("temperature", kind)], float)
            .reshape(-1, 2)
            .T
            for kind in (VALUE, HOUR)
        )
        if not points.size or not hours.size:
            return points[0], points[1]
        times = np.union1d(points[0], hours[0, hours[0] > points[0, 0]])
        shift = np.interp(times, points[0], points[1] - np.interp(points[0], *hours))
        return times, (np.interp(times, *hours) + shift).round(2)
