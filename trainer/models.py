"""The model registry."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.features import Feature
from fieldcast.forecaster.frontend import FrontEnd
from fieldcast.forecaster.graph import Graph
from fieldcast.trainer import compact, published, recurrent
from fieldcast.trainer.lowering import Formula, assemble
from fieldcast.trainer.problem import Problem, Target

Progress = Callable[[float], None]  # told each share of the work that is done


@dataclass(frozen=True)
class Recipe:
    features: Callable[[FrontEnd], tuple[Feature, ...]]
    fit: Callable[[Problem, Progress], Graph]
    as_published: bool = False  # predicts levels, and fills long outages with the training mean
    keras: bool = False
    slow: bool = False  # too slow to retrain for each scenario unasked


def each_target(fit: Callable[[Problem, Target], Formula]) -> Callable[[Problem, Progress], Graph]:
    """A thread for each target, and none inside: nested pools stall, and their sums depend on the machine."""

    def fit_all(problem: Problem, progress: Progress) -> Graph:
        pools = ThreadpoolController()

        def fit_one(target: Target) -> Formula:
            with pools.limit(limits=1, user_api="openmp"):  # OpenMP keeps its limit per thread
                formula = fit(problem, target)
            progress(1 / len(problem.targets))
            return formula

        with pools.limit(limits=1, user_api="blas"):
            formulas = Parallel(-1, backend="threading")(map(delayed(fit_one), problem.targets))
        return assemble(formulas, len(problem.features))

    return fit_all


MODELS = {
    "ridge": Recipe(compact.features, each_target(compact.fit_ridge)),
    "hgb": Recipe(compact.features, each_target(compact.fit_hgb)),
    "lstm": Recipe(
        recurrent.features, partial(recurrent.fit_lstm, window=recurrent.WINDOW), keras=True, slow=True
    ),
    "lstm-stream": Recipe(recurrent.features, partial(recurrent.fit_lstm, window=0), keras=True, slow=True),
    "paper-ridge": Recipe(published.features, each_target(published.fit_ridge), as_published=True),
    "paper-hgb": Recipe(published.features, each_target(published.fit_hgb), as_published=True),
}


def get_recipe(name: str) -> Recipe:
    if name not in MODELS:
        raise InputError(f"There is no model {name!r}. Choose from {', '.join(MODELS)}.")
    if MODELS[name].keras:
        recurrent.require_tensorflow()
    return MODELS[name]
