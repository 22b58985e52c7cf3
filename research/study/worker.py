"""Processes that do a study's work, so that a fit can be stopped, or crash, and take nothing else along."""

import math
import os
import re
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor, process_executor

from fieldcast.forecaster.errors import CheckError, FieldcastError

Result = TypeVar("Result")
# One core each: times can then be compared, and sums do not depend on the machine.
_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    **dict.fromkeys(("LOKY_MAX_CPU_COUNT", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"), "1"),
    "TF_ENABLE_ONEDNN_OPTS": "0",
    "PYTHONSAFEPATH": "1",
    "PYTHONFAULTHANDLER": "",  # its dump would hide what a library printed last
}
_received: list[Callable[[], Any]] = []  # in a worker's process


class Worker:
    """One process, started on first use and again after it was lost. loky's pools are lost as a whole."""

    def __init__(self) -> None:
        self._folder = TemporaryDirectory(prefix="fieldcast-", ignore_cleanup_errors=True)
        self._printed = Path(self._folder.name, "printed.txt")
        self._retired = False
        self._renew()

    def call(self, work: Callable[[], Result], timeout_s: float) -> Result:
        """Whatever goes wrong raises CheckError. Starting up and importing do not count as time."""
        if self._retired:
            raise CheckError("The study was stopped.")
        try:
            self._executor.submit(_receive, work).result()
            return self._executor.submit(_attempt).result(min(timeout_s, threading.TIMEOUT_MAX))
        except TimeoutError:
            reason = f"Timed out after {timeout_s:g} s."
        except BrokenProcessPool as error:
            code = "".join(re.findall(r"\((-?\d+)\)}", str(error))) or "unknown"
            last = self._printed.read_text(errors="replace").strip().rpartition("\n")[2]
            reason = f"Its process ended with code {code}; it may have run out of memory. {last}".strip()
        self._executor.shutdown(kill_workers=True)  # with the compilers and emulators that it has started
        self._renew()
        raise CheckError(reason)

    def retire(self) -> None:
        """Safe from any thread; a call under way fails."""
        self._retired = True
        self._executor.shutdown(kill_workers=True)
        self._folder.cleanup()

    def _renew(self) -> None:
        self._printed.write_text("")
        environment = _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)}
        self._executor = ProcessPoolExecutor(
            1, initializer=_settle, initargs=(os.getpid(), self._printed), env=environment
        )


class Pool:
    """Keeps processes between batches, with the features that they have computed."""

    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self._all: list[Worker] = []

    @contextmanager
    def borrow(self) -> Iterator[Worker]:
        try:
            worker = self._idle.pop()
        except IndexError:
            self._all.append(worker := Worker())
        yield worker
        self._idle.append(worker)

    def retire_idle(self) -> None:
        with suppress(IndexError):
            while worker := self._idle.pop():
                worker.retire()
                self._all.remove(worker)

    def retire_all(self) -> None:
        for worker in self._all:
            worker.retire()


def _settle(study: int, printed: Path) -> None:
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf  # loky would take a kept fit for a leak, and restart
    with printed.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)

    def end_with_the_study() -> None:
        own = psutil.Process()
        while (parent := own.parent()) and parent.pid == study:
            time.sleep(0.2)
        shutil.rmtree(printed.parent, ignore_errors=True)
        for process in (*own.children(recursive=True), own):
            with suppress(psutil.NoSuchProcess):
                process.kill()

    threading.Thread(target=end_with_the_study, daemon=True).start()


def _receive(work: Callable[[], Any]) -> None:
    """Unpickling has imported what the work needs, before its time starts."""
    _received.append(work)


def _attempt() -> Any:
    try:
        return _received.pop()()
    except (Exception, SystemExit) as error:
        ours = isinstance(error, FieldcastError)
        raise CheckError(str(error) if ours else f"{type(error).__name__}: {error}") from None
