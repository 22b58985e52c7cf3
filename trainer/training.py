"""From a dataset to a bundle."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import version

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from fieldcast.forecaster.bundle import Bundle, Training
from fieldcast.forecaster.features import feature_bounds
from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.quantise import quantise
from fieldcast.trainer.dataset import Dataset
from fieldcast.trainer.lowering import Formula, assemble
from fieldcast.trainer.models import Recipe, get_recipe
from fieldcast.trainer.problem import Problem, Target, pose
from fieldcast.trainer.scenarios import SCENARIOS, Scenario

PROBE_ROWS = 512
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
    formulas = _fit_targets(recipe, problem, progress)

    graph, columns = assemble(formulas, len(candidates)).without_unread_inputs()
    features = tuple(candidates[column] for column in columns)
    probe = problem.inputs[_spread_over(problem.targets[0].final)][:, columns]
    errors = np.array([_error(problem, *pair) for pair in zip(problem.targets, formulas, strict=True)])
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
        (*notes, *_persistence_notes(problem, formulas)),
        {package: version(package) for package in _PACKAGES},
    )
    forecaster = Forecaster(front_end, features, horizons, as_change, graph, integer_graph)
    return Bundle(forecaster, training, probe, np.maximum(np.round(MAX_QUANTISATION_SHARE * errors, 2), 1))


def _fit_targets(recipe: Recipe, problem: Problem, progress: Callable[[float], None]) -> list[Formula]:
    """A thread for each target, and none inside: nested pools stall, and their sums depend on the machine."""
    pools = ThreadpoolController()

    def fit(target: Target) -> Formula:
        with pools.limit(limits=1, user_api="openmp"):  # OpenMP keeps its limit per thread
            formula = recipe.fit(problem, target)
        progress(1 / len(problem.targets))
        return formula

    with pools.limit(limits=1, user_api="blas"):
        return Parallel(n_jobs=-1, backend="threading")(delayed(fit)(target) for target in problem.targets)


def _spread_over(rows: np.ndarray) -> np.ndarray:
    return rows[:: len(rows) // PROBE_ROWS + 1]


def _error(problem: Problem, target: Target, formula: Formula) -> float:
    rows = _spread_over(target.final)
    return float(np.abs(formula.evaluate(problem.inputs[rows]) - target.values[rows]).mean())


def _persistence_notes(problem: Problem, formulas: list[Formula]) -> list[str]:
    learned: dict[int, dict[str, bool]] = {}
    for target, formula in zip(problem.targets, formulas, strict=True):
        channels = learned.setdefault(target.horizon, {})
        name = target.component.channel
        channels[name] = channels.get(name, False) or bool(formula.weights or formula.trees)
    return [
        f"At horizon {horizon}, nothing beat persistence on validation data for {', '.join(idle)}: "
        "the forecast is the latest reading."
        for horizon, channels in learned.items()
        if (idle := [name for name, useful in channels.items() if not useful])
    ]
