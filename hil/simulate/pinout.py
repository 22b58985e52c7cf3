"""Where Arduino's pin numbers lead on the chip, and what its converter compares them with."""

from dataclasses import dataclass

from fieldcast.forecaster.errors import InputError
from fieldcast.hil.boards import BOARDS, Board


@dataclass(frozen=True)
class Pinout:
    pins: tuple[tuple[str, int], ...]  # For each pin number, the port's letter and the bit.
    first_analog: int  # The number of A0.
    i2c: tuple[int, int]
    internal_volts: tuple[float, float]  # The references that settings 2 and 3 of REFS choose.

    def number(self, name: str) -> int:
        """Of a pin written as 7, D7 or A0."""
        numbers = {f"{prefix}{pin}": pin for pin in range(len(self.pins)) for prefix in ("", "D")}
        numbers |= {f"A{pin - self.first_analog}": pin for pin in range(self.first_analog, len(self.pins))}
        if name.upper() not in numbers:
            raise InputError(
                f"The board has no pin {name!r}. It has 0 to {self.first_analog - 1} "
                f"and A0 to A{len(self.pins) - self.first_analog - 1}."
            )
        return numbers[name.upper()]


def _pins(runs: str) -> tuple[tuple[str, int], ...]:
    return tuple((run[0], int(bit)) for run in runs.split() for bit in run[1:])


_PINOUTS = {
    "standard": Pinout(_pins("D01234567 B012345 C012345"), 14, (18, 19), (1.1, 1.1)),
    "mega": Pinout(
        _pins(
            "E0145 G5 E3 H3456 B4567 J10 H10 D3210 A01234567 C76543210 D7 G210 L76543210 B3210 "
            "F01234567 K01234567"
        ),
        54,
        (20, 21),
        (1.1, 2.56),
    ),
}


def pinout_of(board: Board) -> Pinout:
    if board.variant not in _PINOUTS:
        able = ", ".join(name for name, each in BOARDS.items() if each.variant in _PINOUTS)
        raise InputError(f"Sensors can be wired to {able}, not to {board.name}.")
    return _PINOUTS[board.variant]
