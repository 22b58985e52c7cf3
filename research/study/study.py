"""A whole study: from logs and settings to the results of every cell."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fieldcast.forecaster.errors import CheckError, InputError, MissingToolError
from fieldcast.forecaster.files.folder import check_writable
from fieldcast.forecaster.station_log import StationLog
from fieldcast.hil.boards import get_board
from fieldcast.hil.doctor import require_board
from fieldcast.pipeline.progress import StartBar
from fieldcast.pipeline.settings.table import NO_BOARD, Settings
from fieldcast.pipeline.sources import Data, load_log
from fieldcast.research.learners.own import OwnModel
from fieldcast.research.learners.registry import PaperModel, get_study_model
from fieldcast.research.study.folds import prepared, rolling_folds
from fieldcast.research.study.grid import parse_condition, plan
from fieldcast.research.study.results import BoardCost, CellResult, StudyResults, failures
from fieldcast.research.study.runner import Batch, run_batches

_READING_THE_TABLE = ("tabular:", "boosting:")


def run_study(
    data: Data, settings: Settings, out: Path, bar: StartBar, estimators: Mapping[str, Any] | None = None
) -> StudyResults:
    if not isinstance(estimators, Mapping | None):
        raise InputError('Give each estimator a name: estimators={"mine": estimator}.')
    own = {name: OwnModel.of(name, estimator) for name, estimator in (estimators or {}).items()}
    learners = [each.learner for each in map(get_study_model, settings.model) if isinstance(each, PaperModel)]
    if not own and not any(learner.startswith(_READING_THE_TABLE) for learner in learners):
        settings.refuse(["feature"], "these models have their own features")
    conditions = list(dict.fromkeys(map(parse_condition, settings.scenario)))
    boards, notes = _usable_boards(settings)
    check_writable(out, "report.html", "results.csv", owner="study")
    # These belong to other commands, and may stand in a settings file that they share.
    shared = settings.model_copy(
        update={
            "board": boards or Settings.model_fields["board"].default,
            "train_site": (),
            "train_on": "clean",
        }
    )
    stations = _stations(data, settings)
    batches: list[Batch] = []
    for station, log in stations.items():
        try:
            folds = rolling_folds(log, shared)
            batches += plan(station, folds, conditions, boards, own)
        except InputError as error:
            raise InputError(f"{station}: {error}") from error
        size = f"{len(folds[-1].log.times):,} readings, one every {log.cadence_s} s, split {settings.split}."
        told = (size, *log.assumptions, *prepared(folds[-1], 1.0)[0].notes)
        notes += [f"{station}: {note}" for note in told]
    outcomes, kept = run_batches(batches, settings, out, bar)
    if kept:
        notes.append(f"{kept:,} of {len(outcomes):,} results were kept from an earlier run.")
    cells = [outcome for outcome in outcomes if isinstance(outcome, CellResult)]
    if all(cell.error for cell in cells):
        raise CheckError("\n".join(failures(cells)))
    costs = [outcome for outcome in outcomes if isinstance(outcome, BoardCost)]
    return StudyResults(f"Study of {', '.join(stations)}", cells, costs, tuple(notes))


def _usable_boards(settings: Settings) -> tuple[tuple[str, ...], list[str]]:
    """A missing compiler costs the study its figures for that board, and no more."""
    usable, notes = [], []
    for board in (get_board(name) for name in settings.board if name != NO_BOARD):
        if not board.emulated:
            raise InputError(f"A study measures on emulators. For {board.name}, use --board {board.twin}.")
        try:
            require_board(board, emulate=True, flash=False)
            usable.append(board.name)
        except MissingToolError as error:
            notes.append(f"Nothing is measured on {board.name}. {error}")
    return tuple(usable), notes


def _stations(data: Data, settings: Settings) -> dict[str, StationLog]:
    given = data is not None or settings.data or not settings.site
    stations: dict[str, StationLog] = {}
    for source in ([data] if given else []) + list(settings.site):
        log, name = load_log(source, settings)
        stations[f"{name} ({len(stations) + 1})" if name in stations else name] = log
    return stations
