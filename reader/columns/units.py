"""Units: finding one in a text, and converting from it."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from fieldcast.forecaster.errors import InputError
from fieldcast.reader.columns.vocabulary import UNITS
from fieldcast.reader.words import split_words

_TENTHS = re.compile(r"(?<![\d.])0[.,]1(?!\d)|\b1/10\b|tenths?(?: of)?", re.IGNORECASE)
_PREPOSITION = re.compile(r"(?:^|(?<=[\s(]))in\s+(?=[^\s(\[])(?![Hh]g|[Tt]emp|[Hh]um|[Dd]ew)")
_LONGEST_SPELLING = 4  # words
THEN = " then "  # parts the two units of a column that changes its unit


@dataclass(frozen=True)
class Unit:
    channel: str
    base: str  # a key of UNITS[channel]
    tenths: bool = False

    def __str__(self) -> str:
        return f"0.1 {self.base}" if self.tenths else self.base

    def convert(self, numbers: np.ndarray) -> np.ndarray:
        size, zero, _ = UNITS[self.channel][self.base]
        whole = numbers / 10 if self.tenths else numbers
        return whole if (size, zero) == (1, 0) else (whole - zero) * size

    def express(self, values: np.ndarray) -> np.ndarray:
        """The reverse of `convert`."""
        size, zero, _ = UNITS[self.channel][self.base]
        return (values / size + zero) * (10 if self.tenths else 1)


@cache
def _bases(channel: str) -> dict[str, str]:
    return {word: base for base, (*_, words) in UNITS[channel].items() for word in words.split()}


def split_unit(text: str, channel: str) -> tuple[Unit | None, list[str]]:
    """The last unit of this channel in the text, and the words around it."""
    text, tenths = _TENTHS.subn(" ", _PREPOSITION.sub("", text))
    words = split_words(text)
    for end in range(len(words), 0, -1):
        for start in range(max(0, end - _LONGEST_SPELLING), end):
            if base := _bases(channel).get("".join(words[start:end])):
                return Unit(channel, base, bool(tenths)), words[:start] + words[end:]
    return None, words


@lru_cache(maxsize=4096)
def exact_unit(text: str, channel: str) -> Unit | None:
    """The unit, if the text is that and nothing more."""
    unit, rest = split_unit(text, channel)
    return None if rest else unit


def is_unit(text: str) -> bool:
    return any(exact_unit(text, channel) for channel in UNITS)


def parse_unit(text: str, channel: str) -> Unit:
    """The unit of a `--unit` setting."""
    if unit := exact_unit(text, channel):
        return unit
    raise InputError(f"--unit {channel}={text} is not known. Use one of: {', '.join(UNITS[channel])}.")
