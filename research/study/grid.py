"""From a study's settings to its cells, in batches that share a fit."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import product

from fieldcast.forecaster.errors import InputError
from fieldcast.pipeline.settings.table import BUDGET, Settings
from fieldcast.research.learners.own import OwnModel
from fieldcast.research.learners.registry import PAPER_MODELS, STUDY_MODELS
from fieldcast.research.study.cache import key_of
from fieldcast.research.study.cells import Fit, score_cell
from fieldcast.research.study.costs import measure_cost
from fieldcast.research.study.folds import Fold, prepared
from fieldcast.research.study.results import BoardCost, Cell, CellResult
from fieldcast.research.study.runner import Batch, Step
from fieldcast.trainer.scenarios import SCENARIOS, Scenario, parse_level, parse_scenario

_CLEAN = SCENARIOS["clean"]
_SEARCHING = {*BUDGET, "layout", "clock", "with_lstm"}


@dataclass(frozen=True)
class Condition:
    """Faults in the readings, or a shorter history to train on."""

    name: str
    faults: Scenario = _CLEAN
    history: float = 1.0


def parse_condition(text: str) -> Condition:
    name, _, level = text.replace(" ", "").partition(":")
    if name != "history":
        faults = parse_scenario(text)
        return Condition(faults.name, faults)
    if not 0.01 <= (share := parse_level(level)) <= 1:
        raise InputError(
            f"Cannot read the scenario {text!r}. Give a share from 0.01 to 1, as in history:0.5."
        )
    return Condition(f"history:{level}", history=share)


def plan(
    station: str,
    folds: list[Fold],
    conditions: list[Condition],
    boards: tuple[str, ...],
    own: Mapping[str, OwnModel],
) -> Iterator[Batch]:
    """Checks each fold against the settings, so that bad input fails before any work."""
    for number, fold in enumerate(folds):
        settings, trainer = fold.settings, prepared(fold, 1.0)[0]
        for condition in conditions:
            trainer.dataset.check_scenario(condition.faults)
        seeds = [(settings.seed + more) % 2**32 for more in range(settings.seeds)]
        # Neighbours share a table, so a worker seldom computes one twice.
        for seed, horizon, (training, scored) in product(
            seeds, trainer.job.horizons, _by_training(conditions, settings).items()
        ):
            for model in [*sorted(settings.model, key=lambda name: not STUDY_MODELS[name].slow), *own]:
                fit = Fit(model, *training, seed, horizon, own.get(model))
                searching = (
                    None if model in PAPER_MODELS or fit.own else settings.model_dump(include=_SEARCHING)
                )
                key = partial(
                    key_of, fold.key, searching, asdict(replace(fit, own=None)), fit.own and fit.own.key
                )
                steps = []
                for condition, trained_on in scored:
                    faults, name = condition.faults, condition.name
                    levels = (faults.missing, faults.noise, condition.history)
                    cell = Cell(station, number, seed, name, *levels, trained_on, horizon, model)
                    steps.append(
                        Step(key(asdict(cell)), partial(score_cell, cell, fit, faults), CellResult(cell))
                    )
                if (fold, seed, training) == (folds[-1], seeds[0], (_CLEAN, 1)) and model != "persistence":
                    blanks = [BoardCost(station, horizon, model, board, "fixed", False) for board in boards]
                    steps += [
                        Step(key(asdict(each), settings.layout), partial(measure_cost, each, fit), each)
                        for each in blanks
                    ]
                yield Batch(fold, tuple(steps))


def _by_training(
    conditions: list[Condition], settings: Settings
) -> dict[tuple[Scenario, float], list[tuple[Condition, str]]]:
    """For each training's faults and history: the conditions that it is scored under, and its name there."""
    trainings: dict[tuple[Scenario, float], list[tuple[Condition, str]]] = {(_CLEAN, 1.0): []}
    for condition in conditions:
        own = (condition.faults, condition.history)
        if condition.history == 1:
            trainings[_CLEAN, 1.0].append((condition, "clean"))
        if own != (_CLEAN, 1) and (settings.retrain or condition.history < 1):
            trainings.setdefault(own, []).append((condition, condition.name))
    return trainings
