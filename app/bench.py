"""The two commands that end in a report: `run` does every stage, and `hil` starts from a bundle."""

import os
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import chain
from pathlib import Path

from fieldcast.forecaster.bundle import Bundle
from fieldcast.forecaster.errors import CheckError
from fieldcast.hil.build.image import Firmware
from fieldcast.hil.build.upload import upload
from fieldcast.hil.doctor import require_board
from fieldcast.pipeline.budget import confirmed
from fieldcast.pipeline.measurement import Measurement
from fieldcast.pipeline.period import period_rows
from fieldcast.pipeline.progress import Advance, StartBar
from fieldcast.pipeline.replay import measure, scored_before_refit
from fieldcast.pipeline.settings.table import Settings
from fieldcast.pipeline.sources import Data, load_log
from fieldcast.pipeline.target import BuildTarget, suited, targets_of
from fieldcast.pipeline.trainer import Trained, Trainer
from fieldcast.report.baseline import Baseline
from fieldcast.report.files import write_report
from fieldcast.report.records import Check, Report
from fieldcast.trainer.dataset import Blocks, Dataset, check_log
from fieldcast.trainer.models.registry import get_model
from fieldcast.trainer.scenarios import parse_scenario

_FEWEST_REPLAYED = 30  # the test block of the shortest log


class _Bench(AbstractContextManager["_Bench"]):
    """Builds and replays in the background, while the caller goes on training."""

    def __init__(self, settings: Settings, out: Path, bar: StartBar, *, flash: bool) -> None:
        self._settings, self._out, self._bar = settings, out, bar
        self._flash = flash and settings.port is not None
        self._targets = targets_of(settings)
        self.scenarios = [parse_scenario(text) for text in settings.scenario]
        for target in self._targets:
            settings.latency_in(target.board)
            require_board(target.board, emulate=not settings.port, flash=self._flash)
        self._baseline = (
            Baseline.load(settings.baseline, settings.max_regression, out) if settings.baseline else None
        )
        self._pool = ThreadPoolExecutor(1 if settings.port else os.cpu_count())
        self._replays: dict[str, list[Future[list[Measurement]]]] = {}  # by firmware, one for each scenario
        self._failures: dict[str, str] = {}
        self._log: tuple[str, Dataset]
        self._abandoned = False
        self.notes: list[str] = []

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self._abandoned = True
        self._pool.shutdown(cancel_futures=True)
        if isinstance(error, KeyboardInterrupt) and self._finished:
            # Apart from the earlier report, which may be the more complete one.
            stopped = [Check("run", "completes", "The run was interrupted.")]
            kept = write_report(
                *self._log, self._finished, stopped, self.notes, self._out / "interrupted", None
            )
            error.add_note(f"The replays that had finished are in {kept.html_path}")

    @property
    def _finished(self) -> list[Measurement]:
        done = (job for jobs in self._replays.values() for job in jobs if job.done() and not job.cancelled())
        return [each for job in done if not job.exception() for each in job.result()]

    def submit(self, bundle: Bundle, source: str, dataset: Dataset) -> None:
        self._log = source, dataset
        for scenario in self.scenarios:
            dataset.read_by(bundle.forecaster).check_scenario(scenario)
        chosen = suited(self._targets, bundle)
        self.notes += [
            f"{t.name(bundle)} is left out. {t.obstacle(bundle)}" for t in self._targets if t not in chosen
        ]
        for target in chosen:
            # The pool starts jobs in order, so a replay never waits for a build that has not begun.
            built = self._pool.submit(self._build, bundle, target)
            self._replays[target.name(bundle)] = [
                self._pool.submit(self._replay, bundle, target, built, dataset, scenario)
                for scenario in self._settings.scenario
            ]

    def confirm(self, bundle: Bundle) -> Bundle:
        """A searched bundle, or the fallback that keeps its budgets. Any other is only measured."""
        targets = [target for target in self._targets if target.backend == "fixed"]
        return confirmed(bundle, targets, self._settings) if bundle.training.search else bundle

    def collect(self) -> tuple[list[Measurement], list[Check]]:
        """What was measured, and why the rest was not. If nothing was, the earlier report must stay."""
        for job in chain(*self._replays.values()):
            job.result()
        checks = [
            Check(name, "builds and completes its replays", self._failures.get(name, ""))
            for name in self._replays
        ]
        if not self._finished:
            raise CheckError("\n".join(check.failure for check in checks))
        return self._finished, checks

    def report(self, measurements: list[Measurement], checks: list[Check]) -> Report:
        return write_report(*self._log, measurements, checks, self.notes, self._out, self._baseline)

    def _build(self, bundle: Bundle, target: BuildTarget) -> Firmware:
        name, port = target.name(bundle), self._settings.port
        built = self._bar(f"Build {name}", 1)
        firmware = target.build(bundle, self._out / "firmware" / name)
        if self._flash and port:
            upload(firmware, port)
        built(1)
        return firmware

    def _replay(
        self, bundle: Bundle, target: BuildTarget, built: Future[Firmware], dataset: Dataset, scenario: str
    ) -> list[Measurement]:
        """On an emulator of its own. A firmware that has failed is not tried again."""
        name, settings = target.name(bundle), self._settings.model_copy(update={"scenario": (scenario,)})
        try:
            if name not in self._failures:
                return list(measure(bundle, target, built.result(), dataset, settings, self._stoppable))
        except CheckError as error:
            self._failures.setdefault(name, f"{name}: {error}")
        return []

    def _stoppable(self, label: str, total: float) -> Advance:
        """A bar that ends its replay once nobody waits for it, as after Ctrl-C."""
        advance = self._bar(label, total)

        def advance_or_stop(amount: float) -> None:
            if self._abandoned:
                raise CancelledError
            advance(amount)

        return advance_or_stop


def run_all(data: Data, settings: Settings, out: Path, bar: StartBar) -> Report:
    for model in settings.model:
        get_model(model)
    with _Bench(settings, out, bar, flash=True) as bench:
        log, source = load_log(data, settings)
        trainer = Trainer(log, settings, bar, log_name=source)
        dataset = _over_period(trainer.dataset, settings)
        for scenario in bench.scenarios:
            dataset.check_scenario(scenario)
        trained: dict[str, Trained] = {}
        for model in sorted(settings.model, key=lambda name: name != "auto"):
            result = trainer.train(model)
            shipped = bench.confirm(result.shipped)
            fallen = len(result.shipped.fallbacks) - len(shipped.fallbacks)
            trained[model] = Trained(shipped, (result.scored, *result.scored.fallbacks)[fallen])
            if settings.start or settings.end:
                bench.notes += _overlap(result.scored, dataset)
            bench.submit(shipped, source, dataset)
        retrained = {
            (model, scenario.name): trainer.retrained_scores(trained[model].scored, scenario, dataset)
            for model in settings.model
            if settings.retrain or (settings.retrain is None and not get_model(model).slow)
            for scenario in bench.scenarios
        }
        measurements, checks = bench.collect()

    def completed(each: Measurement) -> Measurement:
        if each.bundle.training.refit:
            each = scored_before_refit(each, dataset, trained[each.model].scored.forecaster, settings.seed)
        return replace(each, retrained=retrained.get((each.model, each.scenario)))

    for result in trained.values():
        result.shipped.save_in(out)
    return bench.report([completed(each) for each in measurements], checks)


def replay_bundle(
    bundle: Bundle, data: Data, settings: Settings, out: Path, bar: StartBar, *, flash: bool = False
) -> Report:
    with _Bench(settings, out, bar, flash=flash) as bench:
        log, source = load_log(data, settings)
        check_log(log, bundle.forecaster.front_end)
        dataset = Dataset(
            log, bundle.forecaster.front_end, Blocks.of(len(log.times), bundle.training.history)
        )
        dataset = _over_period(dataset, settings)
        bench.notes += _overlap(bundle, dataset)
        bench.submit(bundle, source, dataset)
        measurements, checks = bench.collect()
    return bench.report(measurements, checks)


def _over_period(dataset: Dataset, settings: Settings) -> Dataset:
    """A chosen period takes the place of the test block."""
    if not (settings.start or settings.end):
        return dataset
    rows = period_rows(dataset.log, settings, _FEWEST_REPLAYED)
    return replace(dataset, blocks=replace(dataset.blocks, test=rows))


def _overlap(bundle: Bundle, dataset: Dataset) -> list[str]:
    test, seen = dataset.describe_splits()[2], bundle.training.splits[: 2 + bundle.training.refit]
    if not any(test.first <= split.last and test.last >= split.first for split in seen):
        return []
    return [
        f"The replayed period overlaps the training data of {bundle.training.model} "
        f"({seen[0].first[:10]} to {seen[-1].last[:10]}), so its errors may flatter it."
    ]
