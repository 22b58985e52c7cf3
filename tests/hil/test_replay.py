import pickle
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from fieldcast.forecaster.errors import CheckError, InputError
from fieldcast.hil.boards import BOARDS
from fieldcast.hil.emulate.emulator import emulate
from fieldcast.hil.replay import connect

UNO, MEGA = BOARDS["uno"], BOARDS["mega2560"]
HANG, RESTART, OVERFLOW = 0xFFFFFF01, 0xFFFFFF02, 0xFFFFFF03


@pytest.fixture
def uno(probe_firmware):
    with emulate(probe_firmware("uno")) as port, connect(port, UNO) as device:
        yield device


def test_each_replay_starts_afresh_and_answers_every_reading(board, probe_firmware, check_replay):
    with emulate(probe_firmware(board.name)) as port, connect(port, board) as device:
        assert (device.identity.inputs, device.identity.outputs, device.identity.state_bytes) == (8, 8, 19)
        for steps in (12_001, 1, 0, 300):
            advances = []
            replay = check_replay(device, steps, progress=advances.append)
            assert sum(advances) == len(replay.step_counts) == steps
            assert len(replay.model_counts) == len(replay.model_steps) >= min(steps, 256)
            assert len(replay.model_steps) < 512 and np.diff(replay.model_steps).max(initial=0) < 100


def test_the_widest_interface_fits_both_boards(board, probe_firmware, check_replay):
    firmware = probe_firmware(board.name, INPUTS=130, OUTPUTS=64)
    with emulate(firmware) as port, connect(port, board) as device:
        check_replay(device, 1100)


def test_tables_beyond_64_kb(probe_firmware, flash_tables, check_replay):
    firmware = probe_firmware("mega2560", **flash_tables(7))
    assert 210_000 < firmware.model_flash_bytes < firmware.flash_bytes < 211_000
    with emulate(firmware) as port, connect(port, MEGA) as device:
        check_replay(device, 50, model_result=sum(range(1, 8)))


def test_a_model_that_nearly_fills_the_ram_still_runs(probe_firmware, check_replay):
    firmware = probe_firmware("mega2560", declarations="char big[7800];", model="big[work->steps] = 1;")
    with emulate(firmware) as port, connect(port, MEGA) as device:
        check_replay(device, 600)


def test_the_port_can_be_opened_again(probe_firmware, check_replay):
    with emulate(probe_firmware("uno")) as port:
        for _ in range(3):
            with connect(port, UNO) as device:
                check_replay(device, 20)


def test_wrong_model(uno):
    uno.require_model(0xC0DB5678)
    with pytest.raises(CheckError, match="holds the model c0db5678, not c0db5679"):
        uno.require_model(0xC0DB5679)


def test_wrong_board(probe_firmware):
    with (
        emulate(probe_firmware("uno")) as port,
        pytest.raises(CheckError, match="is not the Arduino Mega 2560"),
        connect(port, MEGA),
    ):
        pass


@pytest.mark.parametrize(
    ("times", "readings"),
    [([1], [[0] * 7]), ([1, 2], [[0] * 8]), ([-1], [[0] * 8]), ([1], [[40_000] * 8]), ([1], [[np.nan] * 8])],
)
def test_readings_that_the_board_cannot_take(uno, times, readings):
    with pytest.raises(InputError):
        uno.replay(times, readings)


@pytest.mark.parametrize(
    ("trigger", "message"),
    [(HANG, "has hung"), (RESTART, "was reset in mid-run"), (OVERFLOW, "its stack overflowed")],
)
def test_a_failing_board_is_diagnosed(board, probe_firmware, trigger, message):
    times = np.arange(2000)
    times[1001] = trigger
    with (
        emulate(probe_firmware(board.name)) as port,
        connect(port, board, timeout_s=1.5) as device,
        pytest.raises(CheckError, match=message),
    ):
        device.replay(times, np.zeros((2000, 8), np.int16))


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("name", ["uno", "cortex-m4"])
def test_killing_python_ends_the_emulator_even_of_a_hung_board(probe_firmware, name):
    script = (
        "import os, sys, pickle\n"
        "from fieldcast.hil import frames\n"
        "from fieldcast.hil.emulate import emulator\n"
        "with emulator.emulate(pickle.loads(bytes.fromhex(sys.argv[1]))) as port:\n"
        "    line = open(os.open(port, os.O_RDWR | os.O_NOCTTY), 'wb', buffering=0)\n"
        f"    hang = ({HANG}).to_bytes(4, 'little') + bytes(16)\n"
        "    line.write(frames.encode(frames.Frame(2, 1)) + frames.encode(frames.Frame(3, 2, hang)))\n"
        "    print(port, flush=True)\n"
        "    input()\n"
    )
    command = [sys.executable, "-c", script, pickle.dumps(probe_firmware(name)).hex()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as python:
        python.stdout.readline()
        (runner,) = Path(f"/proc/{python.pid}/task/{python.pid}/children").read_text().split()
        assert is_running(runner)
        python.kill()
    deadline = time.monotonic() + 5
    while is_running(runner) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not is_running(runner)
