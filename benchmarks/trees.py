"""The same trees through our integer back end and through m2cgen and emlearn, the model alone."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor

from benchmarks.bare import Measured, measure_emlearn, measure_graph
from benchmarks.targets import Target
from fieldcast.forecaster.frontend.channels import INT16_MAX
from fieldcast.forecaster.frontend.intmath import saturate
from fieldcast.forecaster.ir.graph import Graph
from fieldcast.forecaster.ir.quantise import quantise
from fieldcast.pages.table import Table
from fieldcast.pages.terminal import show_table
from fieldcast.trainer.dataset import Dataset
from fieldcast.trainer.formulas import assemble
from fieldcast.trainer.importers.sums import lower_trees
from fieldcast.trainer.job import Job
from fieldcast.trainer.models import compact
from fieldcast.trainer.problem import Problem, pose
from fieldcast.trainer.scenarios import SCENARIOS

_LAYOUTS = ("speed", "balanced", "size")


def benchmark(dataset: Dataset) -> list[Target]:
    problem = pose(Job(dataset), dataset.front_end, compact.features(dataset.front_end), SCENARIOS["clean"])
    truth = np.column_stack([target.values for target in problem.targets])
    test = np.flatnonzero(~np.isnan(truth).any(axis=1))
    test = test[test >= dataset.blocks.test.start]
    return _boosting(problem, test, truth[test]) + _forest(problem, test, truth[test, :1])


def _boosting(problem: Problem, test: np.ndarray, truth: np.ndarray) -> list[Target]:
    formulas = []
    for target in problem.targets:
        model = HistGradientBoostingRegressor(
            max_iter=15, max_leaf_nodes=8, learning_rate=0.3, early_stopping=False
        )
        inputs = problem.inputs[target.training]
        formulas.append(lower_trees(model.fit(inputs, target.values[target.training]), inputs))
    graph = assemble(formulas, len(problem.features))
    runs = _ours_and_m2cgen(graph, problem.inputs, problem, test)
    errors = _show(f"Boosted trees, {graph.tree_nodes:,} nodes", runs, truth)
    speed, size, peer = runs["fixed, speed"], runs["fixed, size"], runs["m2cgen"]
    return [
        Target("trees: fewer cycles than m2cgen", peer.cycles / speed.cycles, at_least=10),
        Target("trees: less flash than m2cgen", peer.flash_bytes / size.flash_bytes, at_least=8),
        Target(
            "trees: MAE over float's, worst output",
            (errors["fixed, size"] / errors["m2cgen"]).max(),
            at_most=1.01,
        ),
    ]


def _forest(problem: Problem, test: np.ndarray, truth: np.ndarray) -> list[Target]:
    # Doubled inputs make every threshold whole, so that emlearn's truncation costs it next to nothing.
    inputs, target = saturate(2 * problem.inputs.astype(np.int64)), problem.targets[0]
    training = inputs[target.training]
    forest = RandomForestRegressor(10, max_leaf_nodes=52, max_features=0.5, random_state=0, n_jobs=-1)
    forest.fit(training, target.values[target.training])
    graph = assemble([lower_trees(forest, training)], inputs.shape[1])
    runs = _ours_and_m2cgen(graph, inputs, problem, test)
    peers = [measure_emlearn(forest, method, inputs[test]) for method in ("inline", "loadable")]
    errors = _show(
        f"A forest, {graph.tree_nodes:,} nodes",
        runs | {"emlearn, inline": peers[0], "emlearn, table": peers[1]},
        truth,
    )
    cycles, flash = min(peer.cycles for peer in peers), min(peer.flash_bytes for peer in peers)
    speed, balanced, size = (runs[f"fixed, {layout}"] for layout in _LAYOUTS)
    return [
        Target("forest, speed: fewer cycles than emlearn's fastest", cycles / speed.cycles, at_least=3),
        Target("forest, balanced: fewer cycles than emlearn's fastest", cycles / balanced.cycles, at_least=2),
        Target(
            "forest, balanced: less flash than emlearn's smallest", flash / balanced.flash_bytes, at_least=2
        ),
        Target("forest, size: less flash than emlearn's smallest", flash / size.flash_bytes, at_least=2),
        Target("forest: model bytes in RAM", size.firmware.model_ram_bytes, at_most=0),
        Target("forest: MAE over float's", (errors["fixed, size"] / errors["m2cgen"]).max(), at_most=1.01),
    ]


def _ours_and_m2cgen(
    graph: Graph, inputs: np.ndarray, problem: Problem, test: np.ndarray
) -> dict[str, Measured]:
    graph, columns = graph.without_unread_inputs()  # as training does
    inputs = inputs[:, columns]
    sample, rows = problem.targets[0].training[::100], inputs[test]
    wanted = np.column_stack([target.values[sample] for target in problem.targets[: len(graph.outputs)]])
    errors = np.maximum(np.nanmean(np.abs(graph.evaluate(inputs[sample]) - wanted), axis=0), 1)
    integers = quantise(graph, np.tile([-INT16_MAX, INT16_MAX], (graph.inputs, 1)), inputs[sample], errors)
    runs = {
        f"fixed, {layout}": measure_graph(integers, "fixed", layout, rows, typical=inputs[sample])
        for layout in _LAYOUTS
    }
    for name, run in runs.items():
        if not np.array_equal(run.replay.values, integers.evaluate(rows)):
            raise SystemExit(f"{name} differs from its reference.")
    return runs | {"m2cgen": measure_graph(graph, "m2cgen", "auto", rows)}


def _show(title: str, runs: dict[str, Measured], truth: np.ndarray) -> dict[str, np.ndarray]:
    """Prints the runs, and gives each one's MAE for each output."""
    errors = {name: np.abs(run.replay.values - truth).mean(axis=0) for name, run in runs.items()}
    rows = [
        [
            name,
            f"{run.cycles:,.0f}",
            f"{run.flash_bytes:,}",
            f"{run.ram_bytes:,}",
            f"{errors[name].mean():.3f}",
        ]
        for name, run in runs.items()
    ]
    show_table(Table(title, ["", "mean cycles", "flash (B)", "RAM (B)", "MAE (counts)"], rows))
    return errors
