"""Estimates of energy. Nothing here is measured."""

from fieldcast.hil.boards import Board


def estimate_microjoules(board: Board, count: float) -> float | None:
    """What the chip alone takes for `count` of its `step_unit`, or None without a datasheet figure.

    The datasheet's current is taken to grow in proportion to the clock. An instruction is taken as one cycle,
    so the estimate for an instruction count is low: loads, branches and flash waits take longer.
    """
    if board.draw is None:
        return None
    milliwatts = board.draw.milliamps * board.draw.volts
    return 1000 * milliwatts * count / board.draw.clock_hz
