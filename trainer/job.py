"""What every model is asked, and what it hands back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from fieldcast.forecaster.bundle import Budget, Search
from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.frontend.features import Feature, feature_bounds
from fieldcast.forecaster.frontend.front_end import FrontEnd
from fieldcast.forecaster.ir.graph import Graph
from fieldcast.forecaster.ir.quantise import quantise
from fieldcast.trainer.dataset import Dataset
from fieldcast.trainer.scenarios import SCENARIOS, Scenario

PROBE_RUNS, PROBE_RUN = 48, 16
Progress = Callable[[float], None]  # told each share of the work that is done
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Job:
    dataset: Dataset
    horizons: tuple[int, ...] = (1,)
    scenario: Scenario = SCENARIOS["clean"]
    seed: int = 0
    refit: bool = False
    progress: Progress = lambda share: None
    # For the search:
    budgets: tuple[Budget, ...] = ()
    layout: str = "auto"
    clock: bool = True
    with_lstm: bool = False


@dataclass(frozen=True, eq=False)
class Fitted:
    forecaster: Forecaster
    probe: np.ndarray  # typical rows of its features
    errors: np.ndarray  # the typical error of each of the graph's outputs, in counts
    search: Search | None = None
    trained_on: str | None = None  # if not on the job's scenario alone


def finish(
    front_end: FrontEnd,
    candidates: tuple[Feature, ...],
    horizons: tuple[int, ...],
    graph: Graph,
    probe: np.ndarray,
    errors: np.ndarray,
    with_risks: bool = False,
) -> Fitted:
    """Drops the candidate features that the graph does not read, and quantises it."""
    graph, columns = graph.without_unread_inputs()
    features, probe = tuple(candidates[column] for column in columns), probe[:, columns]
    integers = quantise(graph, feature_bounds(front_end, features), probe, np.maximum(errors, 1))
    model = Forecaster(front_end, features, horizons, not front_end.fill_outages, graph, integers, with_risks)
    return Fitted(model, probe, errors)


def probe_rows(rows: np.ndarray) -> np.ndarray:
    """Short runs from all over the rows, so that a layer with memory meets real sequences."""
    starts = np.linspace(0, max(len(rows) - PROBE_RUN, 0), PROBE_RUNS).astype(int)
    return rows[np.unique(np.minimum(starts[:, None] + np.arange(PROBE_RUN), len(rows) - 1))]


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item], progress: Progress) -> list[Result]:
    """A thread for each item, and none inside: nested pools stall, and their sums depend on the machine."""
    pools, items = ThreadpoolController(), list(items)

    def alone(item: Item) -> Result:
        with pools.limit(limits=1, user_api="openmp"):  # OpenMP keeps its limit per thread
            result = work(item)
        progress(1 / len(items))
        return result

    with pools.limit(limits=1, user_api="blas"):
        return Parallel(-1, backend="threading")(map(delayed(alone), items))
