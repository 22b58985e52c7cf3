"""Each kind of model on every emulated board."""

from benchmarks.auto import searched
from benchmarks.steps import on_board
from benchmarks.targets import Target
from fieldcast.hil.boards import BOARDS
from fieldcast.pages.table import Table
from fieldcast.pages.terminal import show_table
from fieldcast.trainer.dataset import Dataset
from fieldcast.trainer.job import Job
from fieldcast.trainer.training import fit_bundle

MODELS = ("ridge", "hgb", "auto", "lstm")


def benchmark(dataset: Dataset) -> list[Target]:
    boards = [board for board in BOARDS.values() if board.emulated]
    rows, targets = [], []
    for model in MODELS:
        # One search within every board's budget, so that each board runs the same model.
        if model == "auto":
            bundle = searched(dataset, horizon=("1",), board=[board.name for board in boards])[0]
        else:
            bundle = fit_bundle(Job(dataset), model)
        runs = [on_board(bundle, "fixed", board, dataset)[0][0] for board in boards]
        for board, run in zip(boards, runs, strict=True):
            figures = (run.replay.step_counts.mean(), run.firmware.flash_bytes, run.ram_bytes)
            rows.append([model, board.name, board.step_unit, *(f"{value:,.0f}" for value in figures)])
        mismatches = sum(len(run.wrong_steps) for run in runs)
        targets.append(Target(f"{model}: mismatches on {len(boards)} boards", mismatches, at_most=0))
    headers = ["model", "board", "unit", "mean step", "flash (B)", "RAM (B)"]
    show_table(Table("Each model on every emulated board", headers, rows, labels=3))
    return targets
