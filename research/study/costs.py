"""What a study's model costs on a board: alone and, if it is a whole forecaster, as a node needs it."""

from dataclasses import replace

import numpy as np

from fieldcast.forecaster.bundle import Bundle
from fieldcast.forecaster.errors import InputError, TooLargeError
from fieldcast.hil.boards import get_board
from fieldcast.pipeline.converted import convert
from fieldcast.pipeline.progress import no_bar
from fieldcast.pipeline.replay import measure
from fieldcast.pipeline.target import BuildTarget
from fieldcast.research.learners.examples import Portable
from fieldcast.research.study.cells import Fit, fitted
from fieldcast.research.study.folds import Fold, prepared
from fieldcast.research.study.results import BoardCost

SAMPLE_ROWS = 2000
REPLAYED_ROWS = 300
NOTED_DISTANCE = 0.03  # an export would be refused beyond it, but its size and speed still stand


def measure_cost(blank: BoardCost, fit: Fit, fold: Fold) -> BoardCost:
    model = fitted(fold, fit).model
    if isinstance(model, Bundle):
        return _of_bundle(blank, model, fold)
    if model.portable is None:
        return replace(blank, backend="", note="It has no form that runs on a board.")
    return _of_estimator(blank, model.portable(), fold.settings.layout)


def _of_estimator(blank: BoardCost, portable: Portable, layout: str) -> BoardCost:
    sample = portable.sample[:: max(len(portable.sample) // SAMPLE_ROWS, 1)]
    try:
        converted = convert(portable.estimator, sample, backend=portable.backend, tolerance=np.inf)
    except InputError as refusal:
        return replace(blank, backend="", note=str(refusal))
    cost = converted.measure(blank.board, layout=layout)
    shared = ("fits", "flash_bytes", "ram_bytes", "step_mean", "step_unit", "mismatches")
    note = cost.note
    if converted.distance > NOTED_DISTANCE:
        note += f" Its C differs from the scored model by {converted.distance:.1%} of an output's spread."
    figures = {name: getattr(cost, name) for name in shared}
    return replace(blank, backend=portable.backend, note=note.strip(), **figures)


def _of_bundle(blank: BoardCost, bundle: Bundle, fold: Fold) -> BoardCost:
    board, dataset = get_board(blank.board), prepared(fold, 1.0)[1].dataset
    settings = fold.settings.model_copy(update={"scenario": ("clean",), "port": None})
    test = dataset.blocks.test
    start = slice(test.start, min(test.start + REPLAYED_ROWS, test.stop))
    dataset = replace(dataset, blocks=replace(dataset.blocks, test=start))
    target = BuildTarget(blank.backend, board, settings.layout, settings.prefix)
    try:
        with target.trial_build(bundle) as firmware:
            (measured,) = measure(bundle, target, firmware, dataset, settings, no_bar)
    except TooLargeError as error:
        return replace(blank, node_flash_bytes=error.flash_bytes, note=str(error))
    return replace(
        blank,
        fits=True,
        flash_bytes=firmware.model_flash_bytes,
        ram_bytes=firmware.model_ram_bytes + measured.replay.model_stack_bytes,
        step_mean=float(np.mean(measured.replay.model_counts)),
        node_flash_bytes=firmware.flash_bytes,
        node_ram_bytes=measured.ram_bytes,
        node_step_mean=float(np.mean(measured.replay.step_counts)),
        step_unit=board.step_unit,
        mismatches=len(measured.wrong_steps),
    )
