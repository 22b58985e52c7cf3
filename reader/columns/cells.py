"""Turns cells into numbers: decimal marks, thousands, units after the number, compass points, codes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fieldcast.reader.columns.units import Unit, exact_unit
from fieldcast.reader.columns.vocabulary import (
    COMPASS_POINTS,
    COMPASS_WORDS,
    MISSING_NUMBERS,
    MISSING_TEXT,
    TRACE_OF_RAIN,
    UNITS,
)
from fieldcast.reader.notes import Notes
from fieldcast.reader.options import DecimalMark
from fieldcast.reader.table import Column, distinct_cells

_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_DRESSED = re.compile(r"(\()?([-+]?(?:\d+\.?\d*|\.\d+))(-)?(?(1)\))\s*(\D.{0,10})?", re.ASCII)
_NO_WORD = re.compile(r"[\W_]*|#.*")  # empty, dashes, a spreadsheet's error
_BEARINGS = {point: 22.5 * index for index, point in enumerate(COMPASS_POINTS.split())}


@dataclass(frozen=True)
class Numbers:
    values: np.ndarray
    unit: Unit | None = None  # if the cells give it
    unreadable: int = 0
    example: str = ""  # of an unreadable cell


def _grouped(mark: str) -> str:
    """Matches a number whose only use of this mark may be to group thousands."""
    return rf"^[-+]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+($|[^\d{mark}])"


def decimal_mark(columns: list[Column], notes: Notes) -> DecimalMark:
    """The mark that most of the numbers show beyond doubt."""
    number = re.compile(r"[-+]?[\d.,\s]+")
    cells = [
        cell
        for c in columns
        if pa.types.is_string(c.cells.type)
        for cell in c.sample
        if number.fullmatch(cell)
    ]
    marked = {mark: [cell for cell in cells if cell.count(mark) == 1] for mark in ".,"}
    certain = {mark: sum(not re.match(_grouped(mark), cell) for cell in marked[mark]) for mark in ".,"}
    if marked[","] and not any(certain.values()):
        notes.ask(
            f"The comma in {marked[','][0]!r} may mark decimals or thousands. "
            "Add --decimal , for decimals or --decimal . for thousands.",
            decimal=".",
        )
    return "," if certain[","] > certain["."] else "."


def parse_numbers(column: Column, channel: str, decimal: DecimalMark, missing: Sequence[str]) -> Numbers:
    """The numbers as written; NaN for words that mean missing, for negative codes and for the user's."""
    words = {code.strip().lower() for code in missing}
    codes = [float(text) for word in words if re.match(_PLAIN, text := word.replace(",", "."))]
    codes += [-np.inf, np.inf, *(code for code in MISSING_NUMBERS if code < 0)]
    plain = _plain_numbers(column.cells, decimal)
    numbers = _from_text(column, channel, decimal, words) if plain is None else Numbers(plain)
    if codes := codes_in_span(numbers.values, codes):
        return replace(numbers, values=np.where(np.isin(numbers.values, codes), np.nan, numbers.values))
    return numbers


def codes_in_span(values: np.ndarray, codes: Sequence[float]) -> list[float]:
    """The codes that may be among the values. Mostly there are none, which saves looking for each."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return [code for code in codes if low <= code <= high]


def _plain_numbers(cells: pa.ChunkedArray, decimal: DecimalMark) -> np.ndarray | None:
    """The quick way, for a column of nothing but numbers and empty cells."""
    if pa.types.is_string(cells.type):
        if decimal == ",":
            if pc.any(pc.match_substring(cells, ".")).as_py():
                return None
            cells = pc.replace_substring(cells, ",", ".")
        if pc.any(empty := pc.equal(pc.binary_length(cells), 0)).as_py():
            cells = pc.if_else(empty, None, cells)
    try:
        cells[:100].cast(pa.float64(), safe=False)  # failing on a long column is slow
        return cells.cast(pa.float64(), safe=False).to_numpy()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def _from_text(column: Column, channel: str, decimal: DecimalMark, missing: set[str]) -> Numbers:
    written, text_of_row = distinct_cells(column.cells.cast(pa.string()))
    texts = _with_decimal_points(written, decimal)
    plain = pc.match_substring_regex(texts, _PLAIN)
    values = pc.if_else(plain, texts, None).cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)

    words = dict.fromkeys([*MISSING_TEXT.split(), *missing], np.nan)
    if channel.startswith("rain"):
        words |= dict.fromkeys(TRACE_OF_RAIN.split(), 0.0)
    if channel == "wind_speed":
        words["calm"] = 0.0
    unit, unreadable = None, list[int]()
    others = np.flatnonzero(np.isnan(values))
    other_texts = texts.take(others).to_pylist()
    bearings = _bearings(other_texts) if channel == "wind_direction" else {}
    for index, text in zip(others.tolist(), other_texts, strict=True):
        if text.lower() in words or _NO_WORD.fullmatch(text):
            values[index] = words.get(text.lower(), np.nan)
        elif reading := bearings.get(text) or _dressed_number(text, channel):
            values[index] = reading[0]
            for own in reading[1:]:
                unit = unit or own
                if own != unit:
                    values[index] = unit.express(own.convert(values[index]))
        else:
            unreadable.append(index)
    count = int(np.isin(text_of_row, unreadable).sum()) if unreadable else 0
    example = written[unreadable[0]].as_py().strip()[:30] if unreadable else ""
    return Numbers(values.take(text_of_row), unit, count, example)


def _with_decimal_points(texts: pa.Array, decimal: DecimalMark) -> pa.Array:
    texts = pc.utf8_trim_whitespace(pc.utf8_normalize(texts, "NFKC"))
    texts = pc.replace_substring(texts, "\u2212", "-")
    texts = pc.replace_substring_regex(texts, r"^([-+]?\d{1,3})[ '\x{2019}](\d{3})\b", r"\1\2")
    grouping = "," if decimal == "." else "."
    marked = texts.filter(pc.match_substring_regex(texts, rf"\d[{grouping}]\d"))
    if pc.all(pc.match_substring_regex(marked, _grouped(grouping))).as_py():
        texts = pc.replace_substring(texts, grouping, "")
    return pc.replace_substring(texts, ",", ".")


def _bearings(texts: list[str]) -> dict[str, tuple[float, Unit]]:
    """Those of a column's texts that are compass points, in degrees."""
    points = {text: re.sub(r"[ -]", "", text.lower()) for text in texts}
    letters = "".join(point for point in points.values() if re.fullmatch("[nzsewo]{1,3}", point))
    # O is east beside the W of German and Dutch, and west beside the E of French and Spanish.
    o_means = "o" if ("w" in letters) == ("e" in letters) else "e" if "w" in letters else "w"
    for letter, words in (*COMPASS_WORDS.items(), (o_means, "o")):
        points = {text: re.sub(words.replace(" ", "|"), letter, point) for text, point in points.items()}
    return {text: (_BEARINGS[p], Unit("wind_direction", "°")) for text, p in points.items() if p in _BEARINGS}


def _dressed_number(text: str, channel: str) -> tuple[float] | tuple[float, Unit] | None:
    """A number with its unit after it, or a negative one written as `(1.5)` or `1.5-`."""
    if not (match := _DRESSED.fullmatch(text)):
        return None
    number = -float(match[2]) if match[1] or match[3] else float(match[2])
    if not match[4] or channel not in UNITS:
        return (number,)
    unit = exact_unit(match[4], channel)
    return (number, unit) if unit else None
