"""Runs a generated library on this computer under sanitizers, or on an emulated board."""

import subprocess
from pathlib import Path

import numpy as np

from fieldcast.hil.boards import get_board
from fieldcast.hil.build.image import build_firmware
from fieldcast.hil.replay import replay_emulated

STRICT = ("-Wall", "-Wextra", "-Wconversion", "-Werror")
SANITIZED = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")


def compile_c(*command):
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True)
    assert done.returncode == 0 and not done.stderr, done.stderr[:3000]


class HostNode:
    def __init__(self, library, outputs):
        self._program, self._outputs = library.parent / f"{library.name}.host", outputs
        sources = [*library.glob("src/*.c"), Path(__file__).with_name("host_main.c")]
        compile_c(
            "gcc",
            "-std=c99",
            "-pedantic",
            *STRICT,
            *SANITIZED,
            f"-I{library}/src",
            *sources,
            "-o",
            self._program,
        )

    def __call__(self, times, readings, *flags):
        rows = np.empty(len(times), [("time", "u4"), ("readings", "i2", (readings.shape[1],))])
        rows["time"], rows["readings"] = times, readings
        done = subprocess.run([self._program, *flags], input=rows.tobytes(), capture_output=True)
        assert done.returncode == 0, done.stderr.decode()[:3000]
        shape = (self._outputs,)
        answers = np.frombuffer(
            done.stdout, [("values", "i2", shape), ("status", "u1", shape), ("events", "u1")]
        )
        return answers["values"], answers["status"], answers["events"]


def on_board(library, board, times, readings):
    firmware = build_firmware(library, get_board(board), library.parent / f"{library.name}-{board}")
    replay = replay_emulated(firmware, times, readings)
    return firmware, (replay.values, replay.status, replay.events)


def assert_exact(model, times, readings, answers):
    expected = model.forecast(times, readings)
    for actual, wanted in zip(answers, (expected.values, expected.status, expected.events), strict=True):
        np.testing.assert_array_equal(actual, wanted)
