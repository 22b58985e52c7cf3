"""What the pytest fixture `board` gives: replays, and assertions on what they measured."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from fieldcast.bench import replay_bundle
from fieldcast.forecaster.errors import InputError
from fieldcast.pipeline.measurement import subject_of
from fieldcast.pipeline.progress import no_bar
from fieldcast.pipeline.settings.table import gather
from fieldcast.pipeline.sources import BundleSource, Data, as_bundle
from fieldcast.pipeline.trainer import parse_horizon
from fieldcast.report.records import Report

if TYPE_CHECKING:
    from fieldcast.pipeline.settings.keywords import HilKeywords

__tracebackhide__ = True


@dataclass(frozen=True)
class Replayed:
    """Each assertion covers every scenario and horizon of the replay."""

    report: Report
    horizon: int | None = None  # in readings

    def at(self, horizon: str | int) -> "Replayed":
        """The same, with its errors narrowed to one horizon: readings ahead, or a duration."""
        cadence_s = self.report.measurements[0].bundle.forecaster.front_end.cadence_s
        return replace(self, horizon=parse_horizon(str(horizon), cadence_s))

    def assert_latency(self, limit: str | int) -> None:
        self._assert_budget(max_latency=limit)

    def assert_flash(self, limit: str | int) -> None:
        self._assert_budget(max_flash=limit)

    def assert_ram(self, limit: str | int) -> None:
        self._assert_budget(max_ram=limit)

    def assert_mae(self, **limits: float) -> None:
        _fail_with(
            f"{where} has an MAE of {mae}, over the limit of {limits[channel]}"
            for channel, where, mae, _ in self._errors(tuple(limits))
            if mae is None or not mae <= limits[channel]
        )

    def assert_beats_persistence(self, *channels: str) -> None:
        _fail_with(
            f"{where} has an MAE of {mae}, and persistence {persistence}"
            for _, where, mae, persistence in self._errors(channels)
            if mae is None or persistence is None or mae >= persistence
        )

    def _errors(self, channels: tuple[str, ...]) -> Iterator[tuple[str, str, float | None, float | None]]:
        found = [
            (
                subject_of(output),
                each.scenario,
                output.seconds(each.bundle.forecaster.front_end.cadence_s),
                pair,
            )
            for each in self.report.measurements
            for output, pair in each.errors.items()
            if self.horizon in (None, output.horizon)
        ]
        if not (given := dict.fromkeys(name for name, *_ in found)):
            raise InputError(f"The model forecasts nothing {self.horizon} readings ahead.")
        if not channels or not set(channels) <= set(given):
            raise InputError(f"Name one or more of the channels {', '.join(given)}.")
        for name, scenario, seconds, (mae, persistence) in found:
            if name in channels:
                yield name, f"{name} ({scenario}, {seconds} s ahead)", mae, persistence

    def _assert_budget(self, **limit: str | int) -> None:
        if None in limit.values():
            raise InputError("Give a limit.")
        settings = gather("hil", limit)
        over = []
        for each in self.report.measurements:
            budget = replace(
                each.budget,
                flash_bytes=settings.max_flash or 0,
                ram_bytes=settings.max_ram or 0,
                step_count=settings.latency_in(each.firmware.board),
            )
            over += [
                f"{each.name}, {each.scenario} takes {by}" for by in replace(each, budget=budget).overruns
            ]
        _fail_with(over)


@dataclass(frozen=True)
class BoardUnderTest:
    name: str
    port: str | None
    folder: Path

    def replay(
        self,
        bundle: BundleSource,
        data: Data = None,
        *,
        config: str | Path | None = None,
        **settings: "Unpack[HilKeywords]",
    ) -> Replayed:
        """Builds, flashes a real board, replays, and fails if an answer differs from the reference."""
        chosen = gather("hil", {**settings, "board": self.name, "port": self.port}, config)
        out = Path(tempfile.mkdtemp(dir=self.folder))
        report = replay_bundle(as_bundle(bundle), data, chosen, out, no_bar, flash=True)
        _fail_with(report.failures)
        return Replayed(report)


def _fail_with(problems: Iterable[str]) -> None:
    if message := "\n".join(problems):
        raise AssertionError(message)
