"""Processes that do a study's work, so that a fit can be stopped, or crash, and take nothing else along.

They are plain subprocesses, because Dask's workers may not start those of `multiprocessing`.
"""

import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import psutil

from fieldcast.forecaster.errors import CheckError, FieldcastError

Result = TypeVar("Result")
# One core each: times can then be compared, and sums do not depend on the machine.
_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    **dict.fromkeys(("LOKY_MAX_CPU_COUNT", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"), "1"),
    "TF_ENABLE_ONEDNN_OPTS": "0",
}


class Worker:
    """One process, started on first use and again after it was lost."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._retired = False

    def call(self, work: Callable[[], Result], timeout_s: float) -> Result:
        """Whatever goes wrong raises CheckError. Starting up and importing do not count as time."""
        process = self._start()
        assert process.stdin and process.stdout
        late = threading.Event()

        def stop() -> None:
            late.set()
            _kill(process.pid)

        alarm = threading.Timer(min(timeout_s, threading.TIMEOUT_MAX), stop)
        alarm.daemon = True
        try:
            pickle.dump(pickle.dumps(work), process.stdin)
            process.stdin.flush()
            pickle.load(process.stdout)
            alarm.start()
            error, result = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            reason = self._bury(process)
            raise CheckError(f"Timed out after {timeout_s:g} s." if late.is_set() else reason) from None
        finally:
            alarm.cancel()
        if late.is_set():
            self._bury(process)
        if error:
            raise CheckError(error)
        return result

    def retire(self) -> None:
        """Safe from any thread; a call under way fails."""
        self._retired = True
        if (process := self._process) and process.poll() is None:
            _kill(process.pid)
            process.wait()

    def _start(self) -> "subprocess.Popen[bytes]":
        if self._retired:
            raise CheckError("The study was stopped.")
        if self._process is None:
            self._printed = tempfile.TemporaryFile()  # noqa: SIM115, it lives as long as the process
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._printed,
                env=os.environ | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)},
            )
        return self._process

    def _bury(self, process: "subprocess.Popen[bytes]") -> str:
        self._process = None
        process.kill()
        process.communicate()
        with self._printed as printed:
            printed.seek(0)
            last = printed.read().decode(errors="replace").strip().rpartition("\n")[2]
        return (
            f"Its process ended with code {process.returncode}; it may have run out of memory. {last}".strip()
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


def _kill(pid: int) -> None:
    """With the compilers and emulators that it has started."""
    with suppress(psutil.NoSuchProcess):
        leader = psutil.Process(pid)
        for process in (*leader.children(recursive=True), leader):
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _serve() -> None:
    # The pipes are moved aside, so that nothing that a library prints or starts can touch them.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                requests.put(pickle.load(incoming))
        _kill(os.getpid())  # the study is gone, perhaps killed in the middle of this fit

    def answer(message: Any) -> None:
        pickle.dump(message, outgoing)
        outgoing.flush()

    threading.Thread(target=listen, daemon=True).start()
    while True:
        work = pickle.loads(requests.get())
        answer("started")
        try:
            answer((None, work()))
        except Exception as error:
            answer(
                (
                    str(error) if isinstance(error, FieldcastError) else f"{type(error).__name__}: {error}",
                    None,
                )
            )


if __name__ == "__main__":
    _serve()
