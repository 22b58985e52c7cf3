"""The cycle and stack meters, on assembly whose cost follows from the AVR instruction set manual."""

import re
import subprocess

import numpy as np
import pytest

from fieldcast.hil.emulate.emulator import emulate
from fieldcast.hil.replay import connect

RETURN_ADDRESS_BYTES = {"uno": 2, "mega2560": 3}
CALL_AND_RETURN_CYCLES = {"uno": 8, "mega2560": 10}
MOVE_CYCLES = {"mov": 1, "movw": 1, "ldi": 1, "subi": 1, "sbci": 1, "adiw": 2}


@pytest.fixture
def call_cycles(board, probe_firmware):
    """What calling a routine costs beside its body: the call, the return and the caller's register moves."""
    elf = probe_firmware(board.name, KNOWN_COST=1).elf
    listing = subprocess.run(["avr-objdump", "-d", elf], capture_output=True, text=True, check=True).stdout

    def cycles(routine):
        spans = re.findall(r"call.*<hil_port_count_start>\n((?:.*\n)*?).*<hil_port_count_stop>", listing)
        (timed,) = (span for span in spans if f"<{routine}>" in span)
        moves = [line.split("\t")[2] for line in timed.splitlines() if routine not in line]
        return CALL_AND_RETURN_CYCLES[board.name] + sum(MOVE_CYCLES[move] for move in moves)

    return cycles


@pytest.fixture
def device(board, probe_firmware):
    with emulate(probe_firmware(board.name, KNOWN_COST=1)) as port, connect(port, board) as device:
        yield device


def spend(device, cycles, pushes=1):
    """Replays steps whose bodies take exactly `cycles`."""
    pushes = np.broadcast_to(pushes, len(cycles))
    loops, singles = np.divmod(np.asarray(cycles) - 11 - 10 * pushes, 5)
    readings = np.zeros((len(cycles), 8), np.int16)
    readings[:, 0], readings[:, 1] = pushes, 2**singles - 1
    return device.replay(loops, readings)


@pytest.mark.parametrize(
    "cycles",
    [
        np.arange(30, 600),
        np.arange(65_536 - 100, 65_536 + 50),
        np.arange(2 * 65_536 - 130, 2 * 65_536 + 50),
        np.array([1_000_000, 5_000_001, 20_000_003]),
    ],
    ids=["short", "around the first overflow", "around the second", "millions"],
)
def test_step_cycles_are_exact(device, call_cycles, cycles):
    counts = spend(device, cycles).step_counts
    np.testing.assert_array_equal(counts, cycles + call_cycles("probe_step"))


def test_the_model_is_measured_alone(board, device, call_cycles):
    replay = spend(device, [5000] * 20, pushes=100)
    assert replay.model_counts.tolist() == [20 + call_cycles("probe_model")] * 20
    assert replay.model_stack_bytes == 5 + RETURN_ADDRESS_BYTES[board.name]


def test_stack_is_the_exact_peak_of_each_replay(board, device):
    for peak in (250, 1, 37):
        pushes = np.ones(2000, int)
        pushes[1234] = peak
        replay = spend(device, [3000] * 2000, pushes)
        assert replay.stack_bytes == peak + RETURN_ADDRESS_BYTES[board.name]


def test_timer_interrupts_add_at_most_a_return_address_to_the_stack(board, device):
    exact = 3 + RETURN_ADDRESS_BYTES[board.name]
    measured = spend(device, [500_000], pushes=3).stack_bytes
    assert exact <= measured <= exact + RETURN_ADDRESS_BYTES[board.name]
