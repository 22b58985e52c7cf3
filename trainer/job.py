"""What every model is asked."""

import ctypes
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from fieldcast.forecaster.bundle import Budget
from fieldcast.trainer.dataset import Dataset
from fieldcast.trainer.scenarios import SCENARIOS, Scenario
from fieldcast.trainer.starter.weights import Weights, shipped_weights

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
    default_horizons: bool = False  # the user named none, so a model that can looks up to a day ahead
    only: tuple[tuple[str, int], ...] | None = None  # the channels and horizons wanted, if not every pair
    frost_below: float = 0.0
    starter: Callable[[str], Weights] = shipped_weights  # by sensor
    # For the search:
    budgets: tuple[Budget, ...] = ()
    layout: str = "auto"
    clock: bool = True
    with_lstm: bool = False
    with_starter: bool = True

    @property
    def targets(self) -> tuple[tuple[str, int], ...]:
        every = tuple(
            (name, horizon) for horizon in self.horizons for name in self.dataset.front_end.channels
        )
        return every if self.only is None else self.only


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


def return_free_memory() -> None:
    """glibc keeps what has been freed, and large arrays cannot use it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
