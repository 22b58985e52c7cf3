"""Forecasts at the gateway, with a bundle's integer reference, for nodes that send none."""

from pathlib import Path

import numpy as np

from fieldcast.forecaster.bundle import load_bundle
from fieldcast.forecaster.frontend.channels import MISSING
from fieldcast.forecaster.frontend.front_end import DAY_S
from fieldcast.forecaster.frontend.timeline import TIME_MASK
from fieldcast.forecaster.outputs import CHANCES, SPREAD, VALUE
from fieldcast.gateway.radio.wire import FIXED, Description, Estimate
from fieldcast.gateway.store.records import StoredReading
from fieldcast.gateway.store.store import MERGE_S, Store

HISTORY = 512  # readings: enough for the slowest moving average to forget where it started
HOLD_S = 3600  # other makers' sensors report only on a change, or about hourly


class StandIn:
    def __init__(self, bundle: Path) -> None:
        self._model = load_bundle(bundle).forecaster
        self._front_end = self._model.front_end

    def forecast(self, store: Store, address: str, now: float, utc_offset_s: int) -> bool:
        """From the node's latest reading, if that is due a forecast."""
        latest, cadence = store.latest_reading(address), self._front_end.cadence_s
        if latest is None or (not latest.is_numbered and now - latest.time <= MERGE_S):
            return False  # more of its channels may be on the way
        for made in store.latest_forecasts(address):
            if latest.time - made.time < (cadence * 3 / 4 if made.by_gateway else max(DAY_S, 4 * cadence)):
                return False
        history = store.readings(address, latest.time - max(HISTORY * cadence, DAY_S), latest.time)
        times, counts = self._on_cadence(history)
        if self._front_end.utc_offset_s is None:  # it was trained on the station's own clock
            times = times + utc_offset_s
        answers = self._model.forecast((times & TIME_MASK).astype(np.uint32), counts)
        estimates = self._estimates(answers.values[-1].tolist(), answers.status[-1].tolist())
        if not latest.is_numbered:  # a sensor that the node never had is not a dead one
            seen = {name for reading in history for name in reading.values}
            estimates = [
                (at, each) for at, each in estimates if each.value is not None or each.quantity in seen
            ]
        store.add_estimates(address, latest.time, estimates, by_gateway=True)
        return True

    def _on_cadence(self, history: list[StoredReading]) -> tuple[np.ndarray, np.ndarray]:
        """A node's own readings as they are; standard reports sampled at the bundle's cadence."""
        times = np.array([reading.time for reading in history])
        columns = {
            channel.name: np.array([reading.values.get(channel.name, np.nan) for reading in history])
            for channel in self._front_end.inputs
        }
        cadence = self._front_end.cadence_s
        if history[-1].is_numbered and np.all(np.diff(times[-4:]) >= cadence * 3 / 4):
            return times, self._front_end.encode(columns)
        steps = np.arange(times[-1], times[0] - 1, -cadence)[::-1]
        for name, column in columns.items():
            known = ~np.isnan(column)
            at, values = np.append(-np.inf, times[known]), np.append(np.nan, column[known])
            before = np.searchsorted(at, steps, side="right") - 1
            hold_s = cadence if history[-1].is_numbered else HOLD_S
            columns[name] = np.where(steps - at[before] < hold_s, values[before], np.nan)
        return steps, self._front_end.encode(columns)

    def _estimates(self, counts: list[int], statuses: list[int]) -> list[tuple[int, Estimate]]:
        answers = list(zip(self._model.outputs, counts, statuses, strict=True))
        spreads = {(out.channel.name, out.horizon): count for out, count, _ in answers if out.kind == SPREAD}
        estimates = []
        for output, count, status in answers:
            if output.kind == VALUE or output.kind in CHANCES:
                channel = output.channel
                own = Description(0, channel.name, channel.scale, channel.offset)
                quantity = own if output.kind == VALUE else FIXED[output.kind]
                spread = spreads.get((quantity.name, output.horizon), MISSING)
                horizon_s = output.horizon * self._front_end.cadence_s
                estimates.append((horizon_s, quantity.estimate(status, count, spread)))
        return estimates
