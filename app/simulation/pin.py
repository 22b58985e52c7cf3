"""Requirements on one output of a simulated firmware."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fieldcast.forecaster.errors import InputError
from fieldcast.pipeline.period import seconds_of
from fieldcast.reader.options import parse_duration
from fieldcast.simulation.leads import warning_shortfall
from fieldcast.trainer.onsets import leads_before, onset_rows, spells_of

if TYPE_CHECKING:
    from fieldcast.simulation.record import Simulation

__tracebackhide__ = True


@dataclass(frozen=True)
class OutputPin:
    """It is on while the firmware drives it high, or low if `active_low`."""

    run: "Simulation" = field(repr=False)
    number: int
    active_low: bool = False

    @property
    def spells(self) -> np.ndarray:
        """The start and the end of each stretch for which it was on, in seconds."""
        changes = self.run.pins[self.run.pins.pin == self.number]
        on = changes.level.to_numpy() == int(not self.active_low)
        return spells_of(seconds_of(changes.time), on, self.run.trace.end)

    def assert_on_before_frost(self, lead: str, *, share: float = 1.0, below: float = 0.0) -> None:
        """It had been on for `lead` when each frost began, or that `share` of them."""
        if "temperature" not in self.run.weather:
            raise InputError("The log has no temperature, so it has no frosts.")
        times = seconds_of(self.run.weather.index)
        freezing = np.heaviside(below - self.run.weather.temperature.to_numpy(), 1)
        onsets = times[onset_rows(times, freezing, self.run.cadence_s)]
        leads, needed_s = leads_before(onsets, self.spells), parse_duration(lead)
        if shortfall := warning_shortfall(leads, lead, share):
            self._fail(f"and frost: {shortfall}", onsets[leads.round() < needed_s], before_s=needed_s)

    def assert_on_when(self, condition: "str | pd.Series", *, within: str = "10s") -> None:
        """It was on for as long as the condition held, from `within` after that began."""
        pauses = np.concatenate([[-np.inf], self.spells.ravel(), [np.inf]]).reshape(-1, 2)
        self._assert_apart(pauses, "off", condition, within)

    def assert_off_when(self, condition: "str | pd.Series", *, within: str = "10s") -> None:
        """It was off for as long as the condition held, from `within` after that began."""
        self._assert_apart(self.spells, "on", condition, within)

    def assert_on_at_most(self, duration: str) -> None:
        """It was never on for longer at a stretch."""
        limit_s, (starts, ends) = parse_duration(duration), self.spells.T
        if (over := (ends - starts).round() > limit_s).any():
            longest = pd.Timedelta(seconds=round((ends - starts).max()))
            self._fail(f"was on for more than {duration}, at most for {longest}", starts[over] + limit_s)

    def _assert_apart(
        self, spells: np.ndarray, state: str, condition: "str | pd.Series", within: str
    ) -> None:
        weather = self.run.weather
        named = condition if isinstance(condition, str) else "the condition held"
        holds = weather.eval(condition) if isinstance(condition, str) else condition
        if not isinstance(holds, pd.Series) or holds.dtype != bool or not holds.index.equals(weather.index):
            raise InputError("A condition is true or false at each reading, as 'temperature > 10' is.")
        starts, ends = spells_of(seconds_of(weather.index), holds.to_numpy(), self.run.trace.end).T
        starts = starts + parse_duration(within)
        starts, ends = starts[starts < ends], ends[starts < ends]
        if not len(starts):
            raise AssertionError(f"At no time in the period {named} for over {within}, so it tests nothing.")
        # Of the pin's spells, only the first that ends after a start can be the first to overlap.
        following = np.append(spells[:, 0], np.inf)[np.searchsorted(spells[:, 1], starts, side="right")]
        if (wrong := following < ends).any():
            self._fail(f"was {state} while {named}", np.maximum(starts, following)[wrong])

    def _fail(self, complaint: str, moments: np.ndarray, before_s: int = 0) -> None:
        where = f"\n{self.run.stretch(moments[0], before_s)}" if len(moments) else ""
        others = f" It failed {len(moments):,} times, and this is the first." * (len(moments) > 1)
        raise AssertionError(f"Pin {self.number} {complaint}.{others}{where}")
