import ctypes
import os
import time
from dataclasses import replace
from functools import partial
from operator import call

import numpy as np
import pytest

from fieldcast.pipeline.progress import no_bar
from fieldcast.pipeline.settings.table import Settings
from fieldcast.research.study.cache import Cache
from fieldcast.research.study.meters import metered
from fieldcast.research.study.results import BoardCost, Cell, CellResult, TargetForecasts
from fieldcast.research.study.runner import Batch, Step, run_batches
from fieldcast.research.study.worker import Worker

CELL = Cell("=a", 0, 0, "clean", 0, 0, 1, "clean", 1, "ridge")
FORECASTS = TargetForecasts("°", True, np.array([1, np.nan]), np.array([np.nan, 0.1]), np.array([3.0, 4]))
RESULT = CellResult(CELL, None, {"wind": FORECASTS}, {"wind": {"daily": 0.5}}, 1.5, 2.5, 3, ("a note",))


def batch(name, function, *arguments):
    """Two steps that each call the function."""
    steps = tuple(Step(f"{name}{at}", call, CellResult(CELL)) for at in range(2))
    return Batch(partial(function, *arguments), steps)


def test_a_slow_a_crashed_and_a_failed_batch_leave_the_rest_and_are_tried_again(tmp_path):
    batches = [
        batch("slow", time.sleep, 60),
        batch("crash", ctypes.string_at, 0),
        batch("fail", int, "x"),
        batch("good", replace, RESULT),
    ]
    outcomes, kept = run_batches(batches, Settings(timeout=0.5, jobs=1), tmp_path, no_bar)
    reasons = ["Timed out after 0.5 s", "process ended with code", "ValueError: invalid literal"]
    assert all(reasons[at // 2] in outcome.error for at, outcome in enumerate(outcomes[:6]))
    assert [outcome.error for outcome in outcomes[6:]] == [None, None]
    assert kept == 0

    mended = [batch("slow", replace, RESULT), batch("good", int, "must not run")]
    outcomes, kept = run_batches(mended, Settings(timeout=30, jobs=1), tmp_path, no_bar)
    assert (kept, [outcome.error for outcome in outcomes]) == (2, [None] * 4)


def test_a_worker_that_holds_a_large_fit_is_kept():
    worker = Worker()
    first = worker.call(os.getpid, 30)
    worker.call(partial(exec, "import sys, time; sys.fit = b'x' * 400_000_000; time.sleep(1.1)", {}), 30)
    assert worker.call(os.getpid, 30) == first
    worker.retire()


def test_the_store_gives_back_what_it_was_given(tmp_path):
    store, cost = Cache(tmp_path), BoardCost("a", 1, "ridge", "uno", "fixed", False, 99_000)
    store.save("cell", RESULT)
    store.save("cost", cost)
    assert store.load("cost") == cost
    loaded = store.load("cell")
    assert vars(loaded) | {"targets": None} == vars(RESULT) | {"targets": None}
    np.testing.assert_equal(vars(loaded.targets["wind"]), vars(FORECASTS))


@pytest.mark.parametrize("length", [0, 3, 200])
def test_a_cut_file_counts_as_absent(tmp_path, length):
    Cache(tmp_path).save("cell", RESULT)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:length])
    assert Cache(tmp_path).load("cell") is None


def test_the_meter_sees_memory_that_was_freed_again_and_no_waiting():
    def work():
        block = np.ones(100_000_000, np.uint8)
        time.sleep(1)
        return int(block[-1])

    result, seconds, memory = metered(work)
    assert result == 1 and seconds < 0.8
    assert 90e6 < memory < 130e6
