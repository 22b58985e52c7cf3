"""The training stage: from a log and settings to scored bundles."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from fieldcast.forecaster.bundle import Bundle
from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.station_log import StationLog
from fieldcast.hil.boards import get_board
from fieldcast.pipeline.budget import search_budget
from fieldcast.pipeline.progress import StartBar
from fieldcast.pipeline.settings.table import READING, Settings
from fieldcast.pipeline.sources import Data, load_log
from fieldcast.reader.log import read_log
from fieldcast.reader.options import parse_duration
from fieldcast.trainer.dataset import MIN_ROWS, Blocks, Dataset, check_log
from fieldcast.trainer.job import Job
from fieldcast.trainer.models.registry import get_model
from fieldcast.trainer.scenarios import SCENARIOS, Scenario, parse_scenario
from fieldcast.trainer.scores import Score, score_on_host
from fieldcast.trainer.sensors import plan_front_end, with_limits
from fieldcast.trainer.sites import pool
from fieldcast.trainer.starter.heads import SENSORS
from fieldcast.trainer.starter.model import made_up_weather
from fieldcast.trainer.training import fit_bundle

MAX_HORIZON = 100_000


@dataclass(frozen=True)
class Trained:
    shipped: Bundle
    scored: Bundle  # has not seen the test block; the same bundle, unless it was refitted


class Trainer:
    """Trains any number of models on one log, or on other sites' logs to be scored on that one."""

    def __init__(
        self,
        log: StationLog,
        settings: Settings,
        bar: StartBar,
        blocks: Blocks | None = None,
        log_name: str = "",
    ) -> None:
        self._settings, self._bar, self._log_name = settings, bar, log_name
        blocks = blocks or Blocks.of(len(log.times), settings.history)
        others = {str(path): read_log(path, settings.log) for path in settings.train_site}
        taught, taught_blocks, sites = (
            pool(others, settings.history, log, blocks.test) if others else (log, blocks, None)
        )
        start = settings.rain_day_start
        start_s = 3600 * start.hour + 60 * start.minute + start.second
        front_end, notes = plan_front_end(
            taught, taught_blocks.training, settings.channel, settings.limits, start_s
        )
        check_log(log, front_end)
        if all(channel.name != "rain_daily" for channel in front_end.derived):
            settings.refuse(["rain_day_start"], "no daily rain is derived")
        if others:
            names = ", ".join(path.name for path in settings.train_site)
            notes.append(f"It was trained on {names}, without the time of the test block.")
            self._log_name = f"{names} (tested on {log_name or 'another log'})"
        self.notes = tuple(
            dict.fromkeys([*(note for each in others.values() or [log] for note in each.assumptions), *notes])
        )
        self._assumptions = log.assumptions
        self.dataset = Dataset(log, front_end, blocks)
        self.job = Job(
            Dataset(taught, front_end, taught_blocks, sites) if others else self.dataset,
            _horizons(settings, log.cadence_s),
            parse_scenario(settings.train_on),
            settings.seed,
            default_horizons=not settings.horizon,
            frost_below=settings.frost_below,
            budgets=tuple(search_budget(get_board(name), settings) for name in settings.board),
            layout=settings.layout,
            clock=settings.clock,
            with_lstm=settings.with_lstm,
            with_starter="m2cgen" not in settings.backend,
        )

    def train(self, model: str) -> Trained:
        scored = self.fit(model, self.job.scenario)
        refits = self._settings.refit and not get_model(model).pretrained
        shipped = self.fit(model, self.job.scenario, refit=True) if refits else scored
        # Every fallback is scored too, in case that it ships.
        pairs = zip((shipped, *shipped.fallbacks), (scored, *scored.fallbacks), strict=True)
        first, *rest = (self._with_test_errors(*pair) for pair in pairs)
        return Trained(replace(first, fallbacks=tuple(rest)), scored)

    def fit(self, model: str, scenario: Scenario, refit: bool = False) -> Bundle:
        label = f"{'Refit' if refit else 'Train'} {model}" + f" on {scenario.name}" * (
            scenario != self.job.scenario
        )
        return fit_bundle(
            replace(self.job, scenario=scenario, refit=refit, progress=self._bar(label, 1)),
            model,
            self._assumptions if get_model(model).pretrained else self.notes,
        )

    def retrained_scores(self, bundle: Bundle, scenario: Scenario, scored_on: Dataset) -> list[Score] | None:
        """Of the same model trained on the scenario; None if that leaves too little to train on."""
        try:
            if get_model(bundle.training.model).pretrained:
                return None
            if bundle.training.trained_on != scenario.name:
                bundle = self.fit(bundle.training.model, scenario)
        except InputError:
            return None
        return score_on_host(scored_on, bundle.forecaster, scenario, self._settings.seed)

    def _with_test_errors(self, shipped: Bundle, scored: Bundle) -> Bundle:
        scores = score_on_host(self.dataset, scored.forecaster, SCENARIOS["clean"], self._settings.seed)
        test_mae = tuple((_rounded(score.mae), _rounded(score.persistence_mae)) for score in scores)
        splits = shipped.training.splits
        if splits and shipped.training.pooled and not shipped.training.refit:
            splits = (*splits[:2], self.dataset.describe_splits()[2])
        training = replace(
            shipped.training,
            test_mae=test_mae,
            splits=splits,
            log_name=shipped.training.log_name or self._log_name,
        )
        return replace(shipped, training=training)


def train_all(data: Data, settings: Settings, bar: StartBar) -> list[Bundle]:
    only_starter = settings.model == ("starter",)
    if only_starter and data is None and not settings.data and (settings.sensor or settings.log.every):
        return [_starter_for_sensor(settings)]
    log, source = load_log(data, settings)
    settings.refuse(["sensor"], "the log names the channels; choose among them with --channel")
    if only_starter and len(log.times) < MIN_ROWS:
        return [_unscored_starter(log.values, log.cadence_s, settings)]
    trainer = Trainer(log, settings, bar, log_name=source)
    return [trainer.train(model).shipped for model in settings.model]


def _starter_for_sensor(settings: Settings) -> Bundle:
    if not settings.sensor or not settings.log.every or not set(settings.sensor) <= set(SENSORS):
        raise InputError(
            f"Without a log, name the sensor ({', '.join(SENSORS)}) and how often it is read, "
            "as in --sensor bme280 --every 10min."
        )
    settings.refuse(set(READING) - {"every"}, "there is no log to read")
    channels = {name for sensor in settings.sensor for name in SENSORS[sensor]}
    return _unscored_starter(channels, parse_duration(settings.log.every), settings)


def _unscored_starter(channels: Collection[str], cadence_s: int, settings: Settings) -> Bundle:
    wanted = [name for name in SENSORS["bme280"] if name in channels]
    if absent := set(settings.channel) - set(wanted):
        raise InputError(
            f"The starter cannot forecast {', '.join(sorted(absent))} here. It can: {', '.join(wanted)}."
        )
    wanted = [name for name in wanted if name in (settings.channel or wanted)]
    weather = made_up_weather(wanted, cadence_s)
    front_end = with_limits(weather.front_end, settings.limits)
    job = Job(
        replace(weather, front_end=front_end),
        _horizons(settings, cadence_s),
        default_horizons=not settings.horizon,
        frost_below=settings.frost_below,
    )
    return fit_bundle(job, "starter")


def _horizons(settings: Settings, cadence_s: int) -> tuple[int, ...]:
    return tuple(sorted({parse_horizon(text, cadence_s) for text in settings.horizon or ["1"]}))


def _rounded(error: float | None) -> float | None:
    return None if error is None else float(f"{error:.5g}")


def parse_horizon(text: str, cadence_s: int) -> int:
    readings, rest = (int(text), 0) if text.isdecimal() else divmod(parse_duration(text), cadence_s)
    if rest or not 1 <= readings <= MAX_HORIZON:
        raise InputError(
            f"The horizon {text} must be a whole number of readings, from 1 to {MAX_HORIZON:,}. "
            f"This log has one every {cadence_s} s."
        )
    return readings
