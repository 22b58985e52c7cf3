"""The training stage: from a log and settings to scored bundles."""

from dataclasses import dataclass, replace
from functools import partial

from fieldcast.forecaster.bundle import Bundle
from fieldcast.forecaster.errors import InputError
from fieldcast.progress import StartBar
from fieldcast.settings import Settings
from fieldcast.trainer.dataset import Blocks, Dataset
from fieldcast.trainer.reader.log import StationLog
from fieldcast.trainer.reader.options import parse_duration
from fieldcast.trainer.scenarios import SCENARIOS, Scenario, parse_scenario
from fieldcast.trainer.scores import score_on_host
from fieldcast.trainer.sensors import plan_front_end
from fieldcast.trainer.training import fit_bundle

MAX_HORIZON = 10_000


@dataclass(frozen=True)
class Trained:
    shipped: Bundle
    scored: Bundle  # has not seen the test block; the same bundle, unless it was refitted


class Trainer:
    """Trains any number of models on one log."""

    def __init__(self, log: StationLog, settings: Settings, bar: StartBar) -> None:
        self._settings, self._bar = settings, bar
        self._horizons = tuple(sorted({_horizon(text, log.cadence_s) for text in settings.horizon}))
        self._scenario = parse_scenario(settings.train_on)
        blocks = Blocks.of(len(log.times), settings.history)
        start = settings.rain_day_start
        start_s = 3600 * start.hour + 60 * start.minute + start.second
        front_end, notes = plan_front_end(log, blocks.training, settings.channel, settings.limits, start_s)
        self._notes = (*log.assumptions, *notes)
        self.dataset = Dataset(log, front_end, blocks)

    def train(self, model: str) -> Trained:
        scored = self.fit(model, self._scenario)
        scores = score_on_host(self.dataset, scored.forecaster, SCENARIOS["clean"], self._settings.seed)
        test_mae = tuple((_rounded(score.mae), _rounded(score.persistence_mae)) for score in scores)
        shipped = self.fit(model, self._scenario, refit=True) if self._settings.refit else scored
        return Trained(replace(shipped, training=replace(shipped.training, test_mae=test_mae)), scored)

    def fit(self, model: str, scenario: Scenario, refit: bool = False) -> Bundle:
        label = f"{'Refit' if refit else 'Train'} {model} on {scenario.name}"
        fit = partial(fit_bundle, scenario=scenario, seed=self._settings.seed, refit=refit, notes=self._notes)
        return fit(self.dataset, model, self._horizons, progress=self._bar(label, 1))


def _rounded(error: float | None) -> float | None:
    return None if error is None else float(f"{error:.5g}")


def _horizon(text: str, cadence_s: int) -> int:
    readings, rest = (int(text), 0) if text.isdecimal() else divmod(parse_duration(text), cadence_s)
    if rest or not 1 <= readings <= MAX_HORIZON:
        raise InputError(
            f"The horizon {text} must be a whole number of readings, from 1 to {MAX_HORIZON:,}. "
            f"This log has one every {cadence_s} s."
        )
    return readings
