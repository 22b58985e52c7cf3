"""From a dataset to a bundle."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import version

import numpy as np

from fieldcast.forecaster.bundle import Bundle, Training
from fieldcast.forecaster.features import feature_bounds
from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.graph import Graph, Linear
from fieldcast.forecaster.quantise import quantise
from fieldcast.trainer.dataset import Dataset
from fieldcast.trainer.models import Recipe, get_recipe
from fieldcast.trainer.problem import Problem, pose
from fieldcast.trainer.scenarios import SCENARIOS, Scenario

PROBE_RUNS, PROBE_RUN = 48, 16
# Integers may move a forecast by this share of its own error, or by one count.
MAX_QUANTISATION_SHARE = 0.1
_PACKAGES = ("fieldcast", "numpy", "scikit-learn")


def fit_bundle(
    dataset: Dataset,
    model: str,
    horizons: tuple[int, ...] = (1,),
    *,
    scenario: Scenario = SCENARIOS["clean"],
    seed: int = 0,
    refit: bool = False,
    notes: Sequence[str] = (),
    recipe: Recipe | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Bundle:
    """`recipe` stands in for the registry's; `progress` is told each share of the work that is done."""
    recipe = recipe or get_recipe(model)
    front_end = replace(dataset.front_end, fill_outages=recipe.as_published)
    as_change = not recipe.as_published
    readings = dataset.readings(scenario, seed)
    candidates = recipe.features(front_end)
    problem = pose(
        dataset, front_end, readings, candidates, horizons, as_change=as_change, refit=refit, seed=seed
    )
    graph, columns = recipe.fit(problem, progress).without_unread_inputs()
    features = tuple(candidates[column] for column in columns)
    rows = _probe_rows(problem.targets[0].final)
    probe = problem.inputs[rows][:, columns]
    wanted = np.column_stack([target.values[rows] for target in problem.targets])
    errors = np.ma.masked_invalid(np.abs(graph.evaluate(probe) - wanted)).mean(axis=0).filled(0)
    integer_graph = quantise(graph, feature_bounds(front_end, features), probe, np.maximum(errors, 1))
    blocks = dataset.blocks
    training = Training(
        model,
        scenario.name,
        seed,
        dataset.data_hash,
        round(1 - blocks.training.start / blocks.training.stop, 3),
        refit,
        dataset.describe_splits(),
        (*notes, *_persistence_notes(problem, graph)),
        {package: version(package) for package in (*_PACKAGES, *["keras"] * recipe.keras)},
    )
    forecaster = Forecaster(front_end, features, horizons, as_change, graph, integer_graph)
    max_distance = np.maximum(np.round(MAX_QUANTISATION_SHARE * errors, 2), 1)
    return Bundle(forecaster, training, probe, max_distance, _tflite_of(integer_graph))


def _tflite_of(graph: Graph) -> bytes | None:
    if graph.lstm is None:
        return None
    from fieldcast.trainer.tflite import to_tflite  # needs TensorFlow

    return to_tflite(graph.lstm)


def _probe_rows(rows: np.ndarray) -> np.ndarray:
    """Short runs from all over the rows, so that a layer with memory meets real sequences."""
    starts = np.linspace(0, max(len(rows) - PROBE_RUN, 0), PROBE_RUNS).astype(int)
    return rows[np.unique(np.minimum(starts[:, None] + np.arange(PROBE_RUN), len(rows) - 1))]


def _persistence_notes(problem: Problem, graph: Graph) -> list[str]:
    last = graph.layers[-1]
    assert isinstance(last, Linear)
    learned: dict[int, dict[str, bool]] = {}
    for target, weights in zip(problem.targets, last.weights, strict=True):
        channels = learned.setdefault(target.horizon, {})
        name = target.component.channel
        channels[name] = channels.get(name, False) or bool(weights.any())
    return [
        f"At horizon {horizon}, nothing beat persistence on validation data for {', '.join(idle)}: "
        "the forecast is the latest reading."
        for horizon, channels in learned.items()
        if (idle := [name for name, useful in channels.items() if not useful])
    ]
