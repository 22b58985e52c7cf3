"""Runs batches of steps on joblib or Dask, and keeps what is finished. It does not know what a step does."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing import current_process
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

from fieldcast.forecaster.errors import CheckError, InputError, MissingToolError
from fieldcast.pipeline.progress import StartBar
from fieldcast.pipeline.settings.table import Settings
from fieldcast.research.study.cache import CELLS_FOLDER, Cache, Outcome
from fieldcast.research.study.results import BoardCost
from fieldcast.research.study.worker import Pool

Done = tuple[str, Outcome]  # with the key of its step
CONNECT_S = 10
_DASK_POOL = Pool()  # in each of the cluster's workers


@dataclass(frozen=True)
class Step:
    key: str
    work: Callable[[Any], Outcome]  # takes the batch's data; it must be importable in another process
    blank: Outcome  # stands for the result, with the reason added, if the work fails

    def failed(self, reason: str) -> Done:
        return self.key, replace(self.blank, error=reason)


@dataclass(frozen=True)
class Batch:
    """Steps that share a fit, and so run in turn in one process. The first one pays for that fit."""

    data: Any
    steps: tuple[Step, ...]


def run_batches(
    batches: Sequence[Batch], settings: Settings, out: Path, bar: StartBar
) -> tuple[list[Outcome], int]:
    """The outcome of every step, in order, and how many of them were already kept in `out`."""
    store = Cache(out / CELLS_FOLDER)
    store.clear(keep_current=True)
    keys = [step.key for batch in batches for step in batch.steps]
    outcomes = {key: outcome for key in keys if (outcome := store.load(key))}
    kept = len(outcomes)
    pending = [
        replace(batch, steps=steps)
        for batch in batches
        if (steps := tuple(step for step in batch.steps if step.key not in outcomes))
    ]
    if pending:
        advance = bar(f"Study in {out}", len(keys) - kept)
        running = (_on_dask if settings.scheduler else _on_joblib)(pending, settings)
        with closing(running):  # type: ignore[type-var]
            for finished in running:
                for key, outcome in finished:
                    outcomes[key] = outcome
                    if not outcome.failure:  # a failure is tried again next time
                        store.save(key, outcome)
                advance(len(finished))
    return [outcomes[key] for key in keys], kept


def _run(data: Any, steps: tuple[Step, ...], timeout_s: float, pool: Pool) -> list[Done]:
    finished: list[Done] = []
    with pool.borrow() as worker:
        for step in steps:
            try:
                finished.append((step.key, worker.call(partial(step.work, data), timeout_s)))
            except CheckError as error:
                if not finished and not isinstance(step.blank, BoardCost):
                    return [each.failed(str(error)) for each in steps]  # each would repeat the fit
                finished.append(step.failed(str(error)))
    return finished


def _on_joblib(batches: Sequence[Batch], settings: Settings) -> Iterator[list[Done]]:
    """Each thread only waits for its worker's process."""
    pool, timeout_s, jobs = Pool(), settings.timeout, settings.jobs
    parallel = Parallel(jobs or -1, backend="threading", batch_size=1, return_as="generator_unordered")
    try:
        yield from parallel(delayed(_run)(batch.data, batch.steps, timeout_s, pool) for batch in batches)
    finally:
        pool.retire_all()


def _run_on_dask(data: Any, steps: tuple[Step, ...], timeout_s: float) -> list[Done]:
    current_process().daemon = False  # or it may start no process; ours end by themselves when it is gone
    return _run(data, steps, timeout_s, _DASK_POOL)


def _retire_on_dask() -> None:
    _DASK_POOL.retire_idle()


def _on_dask(batches: Sequence[Batch], settings: Settings) -> Iterator[list[Done]]:
    address, timeout_s = settings.scheduler, settings.timeout
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise MissingToolError(
            "--scheduler needs Dask. In Fieldcast's folder, run: pip install '.[dask]'"
        ) from error
    try:
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=timeout_s)
        except TimeoutError as error:
            raise InputError(
                f"No worker joined the Dask scheduler at {address} in {timeout_s:g} s."
            ) from error
        distinct = {id(batch.data): batch.data for batch in batches}
        sent = {
            name: client.scatter([data], broadcast=True, hash=False)[0] for name, data in distinct.items()
        }
        futures = {
            client.submit(
                _run_on_dask, sent[id(batch.data)], batch.steps, timeout_s, pure=False, priority=-at
            ): batch
            for at, batch in enumerate(batches)
        }
        for future in as_completed(futures, loop=client.loop):
            batch = futures.pop(future)
            try:
                finished = future.result()
            except Exception as error:  # a lost worker, or one without Fieldcast
                finished = [step.failed(f"Dask could not run it: {error!r}") for step in batch.steps]
            yield finished
        if client.status == "running":
            client.run(_retire_on_dask, on_error="ignore")
