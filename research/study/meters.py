"""What a model costs on this computer: training time, peak memory and latency."""

import gc
import statistics
import threading
import time
from collections.abc import Callable
from typing import TypeVar

import psutil

from fieldcast.trainer.job import return_free_memory

Result = TypeVar("Result")
_SAMPLE_S = 0.005
_MAX_CALLS, _MAX_TIMING_S = 25, 0.1


def metered(work: Callable[[], Result]) -> tuple[Result, float, int]:
    """The result, the CPU seconds, and how far resident memory rose at most, in bytes."""
    _clear_up()
    process, finished = psutil.Process(), threading.Event()
    before = peak = process.memory_info().rss
    watching_s = 0.0

    def watch() -> None:
        nonlocal peak, watching_s
        while not finished.wait(_SAMPLE_S):
            peak = max(peak, process.memory_info().rss)
        watching_s = time.thread_time()

    watcher = threading.Thread(target=watch)
    started = time.process_time()
    watcher.start()
    try:
        result = work()
    finally:
        finished.set()
        watcher.join()
    return result, time.process_time() - started - watching_s, max(peak, process.memory_info().rss) - before


def latency_us(forecast_once: Callable[[], object]) -> float:
    """The median of a few calls."""
    forecast_once()
    times: list[float] = []
    while len(times) < 3 or (len(times) < _MAX_CALLS and sum(times) < _MAX_TIMING_S):
        started = time.perf_counter()
        forecast_once()
        times.append(time.perf_counter() - started)
    return 1e6 * statistics.median(times)


def _clear_up() -> None:
    """Or a fit would grow unseen into what the one before it has freed."""
    if not gc.get_freeze_count():
        gc.freeze()  # going through the libraries' objects would take longer than a small fit
    gc.collect()
    return_free_memory()
