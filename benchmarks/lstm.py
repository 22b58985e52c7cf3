"""The compact LSTM: its accuracy in integers, and its cost on each emulated core."""

import time
from dataclasses import replace

from benchmarks.steps import on_board
from benchmarks.targets import Target
from fieldcast.hil.boards import get_board
from fieldcast.pages.table import Table, figure, label
from fieldcast.pages.terminal import show_table
from fieldcast.trainer.dataset import Dataset
from fieldcast.trainer.job import Job
from fieldcast.trainer.scenarios import SCENARIOS
from fieldcast.trainer.scores import score_on_host
from fieldcast.trainer.training import fit_bundle

# The model's mean cost on each. The first two are a fifth of TFLite Micro's, and a third of CMSIS-NN's.
BOARDS = {"rv32imac": 87_000, "cortex-m4": 54_000, "lx106": 160_000, "uno": 350_000}
_JUDGED = 4  # temperature, humidity, pressure and wind speed


def benchmark(dataset: Dataset) -> list[Target]:
    started = time.perf_counter()
    bundles = {"lstm": fit_bundle(Job(dataset), "lstm")}
    training_s = time.perf_counter() - started
    bundles["lstm-stream"] = fit_bundle(Job(dataset), "lstm-stream")
    runs = {
        (name, board): on_board(bundle, "fixed", get_board(board), dataset)[0][0]
        for name, bundle in bundles.items()
        for board in BOARDS
    }
    rows = []
    for run in runs.values():
        sizes = (run.firmware.model_flash_bytes, run.firmware.flash_bytes, run.ram_bytes)
        figures = (run.replay.model_counts.mean(), run.replay.step_counts.max(), *sizes)
        rows.append([run.name, run.firmware.board.step_unit, *(f"{value:,.0f}" for value in figures)])
    headers = ["", "unit", "model mean", "step worst", "model flash", "step flash", "step RAM"]
    show_table(Table("The LSTM on each core", headers, rows, labels=2))

    model = bundles["lstm"].forecaster
    floats = score_on_host(dataset, replace(model, integer_graph=model.float_graph), SCENARIOS["clean"], 0)
    window, stream = runs["lstm", "uno"].scores, runs["lstm-stream", "uno"].scores
    rows = [["persistence", *(figure(score.persistence_mae) for score in window)]]
    for name, scores in (
        ("lstm, float", floats),
        ("lstm on the Uno", window),
        ("lstm-stream on the Uno", stream),
    ):
        rows.append([name, *(figure(score.mae) for score in scores)])
    show_table(Table("Clean MAE", ["", *(label(output.channel) for output in model.outputs)], rows))

    def worst_ratio(scores: list, base: list) -> float:
        return max(one.mae / other.mae for one, other in zip(scores[:_JUDGED], base, strict=False))

    def cost(name: str, board: str) -> float:
        return float(runs[name, board].replay.model_counts.mean())

    return [
        Target("lstm: mismatches", sum(len(run.wrong_steps) for run in runs.values()), at_most=0),
        *(
            Target(f"lstm: {get_board(board).step_unit} on {board}", cost("lstm", board), at_most=most)
            for board, most in BOARDS.items()
        ),
        Target(
            "lstm: model flash on rv32imac and cortex-m4 (B)",
            max(runs["lstm", board].firmware.model_flash_bytes for board in ("rv32imac", "cortex-m4")),
            at_most=7000,
        ),
        Target("lstm-stream: instructions on rv32imac", cost("lstm-stream", "rv32imac"), at_most=23_000),
        Target(
            "lstm-stream: MAE over lstm's, worst of four channels", worst_ratio(stream, window), at_most=1.02
        ),
        Target(
            "lstm: MAE over its float self's, worst of four channels",
            worst_ratio(window, floats),
            at_most=1.02,
        ),
        Target("lstm: temperature MAE over persistence's", 1 - window[0].skill, at_most=1),
        Target("lstm: training time (s)", training_s, at_most=90),
    ]
