"""Windows and macOS as far as Linux can imitate them, and a computer with too little memory."""

import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest

WITHOUT_UNIX = """
import os, signal, sys
import platformdirs  # first, as it chooses its code by the name of the system

for name in "fcntl tty termios pty resource grp pwd".split():
    sys.modules[name] = None
for name in "fork forkpty openpty ttyname sched_getaffinity killpg setsid mkfifo getuid geteuid".split():
    delattr(os, name)
for name in "SIGKILL SIGHUP SIGALRM SIGPIPE SIGUSR1 alarm".split():
    delattr(signal, name)

import numpy as np
from sklearn.linear_model import Ridge

import fieldcast
from fieldcast.cli import main

for command in (
    "inspect log.csv --plot",
    "train --config out/fieldcast.toml --model auto --model ridge --channel temperature --horizon 1",
    "export out/auto.fieldcast",
    "export out/ridge.fieldcast",
    "predict out/auto.fieldcast log.csv",
):
    assert main(command.split()) == 0, command
rows = np.random.default_rng(0).normal(size=(200, 3))
fieldcast.convert(Ridge().fit(rows, rows.sum(axis=1)), rows).save("converted")
"""


def test_the_commands_without_a_board_need_nothing_of_unix_and_no_utf8(short_log, tmp_path):
    heading, *rows = short_log.read_text("utf-8").splitlines()
    text = "".join([f"{heading},备注\n", *(f"{row},x\n" for row in rows)])
    (tmp_path / "log.csv").write_text(text, "utf-8", newline="\r\n")
    narrow = {"PYTHONIOENCODING": "cp1252", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_UNIX], cwd=tmp_path, env=os.environ | narrow, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode("cp1252")
    assert b"\\u5907" in done.stdout
    for name in ("out/forecasts.csv", "out/library/src/fieldcast.c", "converted/src/model.c"):
        assert (tmp_path / name).is_file()


@pytest.mark.parametrize("command", ["run", "hil b.fieldcast", "build b.fieldcast", "gateway --demo"])
def test_a_command_that_needs_linux_says_so(cli, bundles, monkeypatch, command):
    bundles["ridge"].save("b.fieldcast")
    monkeypatch.setattr("platform.system", lambda: "Windows")
    monkeypatch.setenv("PATH", "")
    code, printed = cli(*command.split())
    assert code == 2 and "Linux is needed" in printed and len(printed.splitlines()) == 1


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        pa.ArrowMemoryError("malloc of size 353216 failed"),
        pa.ArrowException("Unknown error: Failed to launch worker thread: Resource temporarily unavailable"),
        ImportError("libscipy_openblas.so: failed to map segment from shared object"),
    ],
)
def test_lack_of_memory_is_one_line_that_does_not_blame_the_log(cli, short_log, monkeypatch, error):
    def exhaust(*_):
        raise error

    monkeypatch.setattr("fieldcast.reader.formats.sources.read_delimited", exhaust)
    code, printed = cli("train", short_log, "--model", "ridge")
    assert code == 2 and "out of memory" in printed and len(printed.splitlines()) == 1
    assert not Path("out").exists()
