"""A simulation's result, in the log's time."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fieldcast.forecaster.errors import InputError
from fieldcast.hil.boards import Board
from fieldcast.hil.simulate.pinout import pinout_of
from fieldcast.hil.simulate.trace import Trace
from fieldcast.pipeline.period import seconds_of
from fieldcast.simulation.pin import OutputPin

__tracebackhide__ = True
_ROWS_AROUND, _MOST_ROWS = 3, 24


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    source: str
    scenario: str
    board: Board
    cadence_s: int
    weather: pd.DataFrame  # every channel of the log, without the scenario's faults
    readings: pd.DataFrame  # what the sensors were given; NaN is a lost reading
    trace: Trace
    notes: tuple[str, ...] = ()

    @cached_property
    def pins(self) -> pd.DataFrame:
        """`time`, `pin` and `level`, for each change of an output."""
        return self._table(self.trace.pins, pin=int, level=int)

    @cached_property
    def serial(self) -> pd.DataFrame:
        """`time` and `line`, for each line that the firmware printed."""
        return self._table(self.trace.serial, line=str)

    @cached_property
    def incidents(self) -> pd.DataFrame:
        """`time`, `kind` and `message`, for each reset, hang, crash and the like."""
        return self._table(self.trace.incidents, kind=str, message=str)

    @property
    def peak_stack_bytes(self) -> int:
        return self.trace.peak_stack_bytes

    @property
    def awake_share(self) -> float:
        return self.trace.awake_s / (self.trace.end - self.trace.start)

    @property
    def failures(self) -> list[str]:
        """The first incident of each kind."""
        return [
            f"{group.time.iloc[0].floor('s')}: {group.message.iloc[0]}"
            + f" That happened {len(group):,} times." * (len(group) > 1)
            for _, group in self.incidents.groupby("kind", sort=False)
        ]

    @property
    def passed(self) -> bool:
        return not self.trace.incidents

    def pin(self, number: int, *, active_low: bool = False) -> OutputPin:
        """One output, by Arduino's number, to assert on."""
        if number not in (numbers := range(len(pinout_of(self.board).pins))):
            raise InputError(f"The {self.board.title} has no pin {number!r}. Give 0 to {numbers[-1]}.")
        return OutputPin(self, number, active_low)

    def assert_no_incident(self, allow: Collection[str] = ()) -> None:
        for moment, kind, message in self.trace.incidents:
            if kind not in allow:
                raise AssertionError(f"{message}\n{self.stretch(moment)}")

    def stretch(self, moment: float, before_s: int = 0) -> str:
        """The log around a moment, with the pins and the last serial line as each reading left them."""
        times = seconds_of(self.weather.index)
        first, at = np.searchsorted(times, [moment - before_s, moment], side="right") - 1
        rows = np.arange(max(first - _ROWS_AROUND, 0), min(at + _ROWS_AROUND + 1, len(times)))
        rows = np.union1d(rows[:: -(-len(rows) // _MOST_ROWS)], [at])
        begins, ends = times[rows], np.append(times[1:], self.trace.end)[rows]
        table = self.weather.iloc[rows][list(self.readings) or list(self.weather)]
        if self.scenario != "clean":
            table = table.join(self.readings.add_suffix(" sent"))
        for number, changes in self.pins.groupby("pin"):
            latest = np.searchsorted(seconds_of(changes.time), ends - 1)
            table[f"pin {number}"] = np.append(0, changes.level)[latest]
        if len(self.serial):
            before, until = np.searchsorted(seconds_of(self.serial.time), [begins, ends])
            table["serial"] = np.where(until > before, self.serial.line.iloc[until - 1], "")
        table[""] = np.where(rows == at, "<--", "")
        text = table.round(2).reset_index().to_string(index=False)
        return f"At {self.moments([moment])[0].floor('s')}:\n{text}"

    def moments(self, seconds: Collection[float]) -> pd.DatetimeIndex:
        offsets = pd.to_timedelta(np.asarray(seconds, float) - self.trace.start, unit="s").round("us")
        return self.weather.index[0] + offsets.as_unit("us")

    def _table(self, records: list, **kinds: type) -> pd.DataFrame:
        table = pd.DataFrame(records, columns=["time", *kinds]).astype(kinds)
        return table.assign(time=self.moments(table.time))
