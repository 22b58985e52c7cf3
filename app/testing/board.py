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
from fieldcast.simulation.leads import warning_shortfall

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

    def assert_coverage(self, **least: float) -> None:
        """At least this share of each channel's measurements lay inside the 90% interval."""
        found = [
            (compared.channel.name, f"{each.scenario}, {compared.horizon} readings ahead", score.coverage)
            for each in self.report.measurements
            for compared, score in zip(each.comparisons, each.scores, strict=True)
            if compared.spread is not None and self.horizon in (None, compared.horizon)
        ]
        given = dict.fromkeys(name for name, *_ in found)
        if not least or not set(least) <= set(given) or not all(0 < share <= 1 for share in least.values()):
            raise InputError(
                "Give a share from 0 to 1 for one or more of the channels with an interval: "
                f"{', '.join(given) or 'this model has none'}."
            )
        _fail_with(
            f"the interval of {name} ({where}) held {inside or 0:.1%} of the measurements, "
            f"under {least[name]:.1%}"
            for name, where, inside in found
            if name in least and (inside or 0) < least[name]
        )

    def assert_warns_of(
        self, event: str, *, share: float = 1.0, lead: str = "1s", false_alarms: int | None = None
    ) -> None:
        """That `share` of the onsets of frost or rain came after a warning that had stood for `lead`."""
        found = [
            (f"{event} ({each.scenario}, {chance.horizon} readings ahead)", chance.model)
            for each in self.report.measurements
            for chance in each.chances
            if chance.kind == event and self.horizon in (None, chance.horizon)
        ]
        if not found:
            raise InputError(f"The replay scored no chance of {event!r}. Models give one of frost and rain.")
        problems = []
        for where, score in found:
            if shortfall := warning_shortfall(score.leads_s, lead, share):
                problems.append(f"{where}: {shortfall}")
            if false_alarms is not None and score.false_alarms > false_alarms:
                problems.append(f"{where}: {score.false_alarms} false alarms, over {false_alarms}")
        _fail_with(problems)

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
