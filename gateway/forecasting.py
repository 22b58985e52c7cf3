"""Forecasts at the gateway, with a bundle's integer reference, for nodes that send none."""

from pathlib import Path

import numpy as np

from fieldcast.forecaster.bundle import load_bundle
from fieldcast.forecaster.frontend.channels import MISSING
from fieldcast.forecaster.frontend.cleaning import Status
from fieldcast.forecaster.frontend.front_end import DAY_S
from fieldcast.forecaster.frontend.memory import FULLY_KNOWN, HOUR_S
from fieldcast.forecaster.frontend.timeline import TIME_MASK
from fieldcast.forecaster.on_air import sent_outputs
from fieldcast.forecaster.zigbee import HOURLY_KINDS
from fieldcast.gateway.radio.wire import FIXED, Description, Estimate
from fieldcast.gateway.store.records import StoredReading
from fieldcast.gateway.store.store import MERGE_S, Store

HISTORY = 512  # readings: enough for the slowest moving average to forget where it started
MEMORY_S = FULLY_KNOWN * HOUR_S + DAY_S  # with a day to spare for gaps
UNTHINNED = 2048  # readings: before these, and before the last day, the memory gets one an hour
HOLD_S = 3600  # other makers' sensors report only on a change, or about hourly


class StandIn:
    def __init__(self, bundle: Path) -> None:
        self._model = load_bundle(bundle).forecaster
        self._front_end = self._model.front_end
        self._sent = sent_outputs(self._model)

    def forecast(self, store: Store, address: str, now: float, utc_offset_s: int) -> bool:
        """From the node's latest reading, if that is due a forecast."""
        latest, cadence = store.latest_reading(address), self._front_end.cadence_s
        if latest is None or (not latest.is_numbered and now - latest.time <= MERGE_S):
            return False  # more of its channels may be on the way
        for made in store.latest_forecasts(address):
            if latest.time - made.time < (cadence * 3 / 4 if made.by_gateway else max(DAY_S, 4 * cadence)):
                return False
        span_s = max(HISTORY * cadence, MEMORY_S if self._model.remembered else DAY_S)
        history = store.readings(address, latest.time - span_s, latest.time)
        times, counts = self._on_cadence(history)
        back = np.arange(len(times))[::-1]
        kept = (back <= max(UNTHINNED, DAY_S // cadence)) | (back % max(HOUR_S // cadence, 1) == 0)
        times, counts = times[kept], counts[kept]
        if self._front_end.utc_offset_s is None:  # it was trained on the station's own clock
            times = times + utc_offset_s
        answers = self._model.forecast((times & TIME_MASK).astype(np.uint32), counts)
        estimates = self._estimates(answers.values[-1].tolist(), answers.status[-1].tolist())
        if store.forecasts(address, latest.time - HOUR_S + cadence / 2, latest.time, HOURLY_KINDS):
            estimates = [(at, each) for at, each in estimates if each.kind not in HOURLY_KINDS]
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
        estimates = []
        for sent in self._sent:
            if channel := self._front_end.channels.get(sent.quantity):
                quantity = Description(0, channel.name, channel.scale, channel.offset)
            else:
                quantity = FIXED[sent.quantity]
            if sent.value is None:
                estimate = Estimate(sent.quantity, Status.OK, self._model.frost_below, None, sent.kind)
            else:
                spread = MISSING if sent.spread is None else counts[sent.spread]
                estimate = quantity.estimate(statuses[sent.value], counts[sent.value], spread, sent.kind)
            estimates.append((sent.horizon_s, estimate))
        return estimates
