"""Finds the table in the first rows of a file: where the data starts, the names, units and preamble."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from fieldcast.forecaster.errors import InputError
from fieldcast.reader.columns.names import names_a_channel, read_label, time_likeness
from fieldcast.reader.columns.units import is_unit
from fieldcast.reader.columns.vocabulary import TIME_PARTS, UNITS
from fieldcast.reader.table import Column
from fieldcast.reader.time.dates import looks_like_time
from fieldcast.reader.words import MEANINGS, spellings, split_words, squeeze

HEAD_ROWS = 400  # the table must start within these
MAX_COLUMNS = 2000
_HEADER_ROWS = 6
_CALENDAR = spellings(" ".join(TIME_PARTS[part] for part in ("year", "day", "hour")))
_PREAMBLE_LIKE_DATA = 4  # rows
_NUMBER = re.compile(r"[-+\u2212]?[.,]?\d(?:[\d.,\xa0]*\d)?(?:[eE][-+]?\d+)?(?:\s?[^\d\s,;|][^\d,;|]{0,5})?")
_KEY_AND_VALUE = re.compile(r"[#\s]*(\S[^=:]{0,40}?)(?:\s*[=:]|\s{2,}|\s-\s)\s*(\S.*)")
_BRACKETED = re.compile(r"\(([^()]*)[()]")

Row = list[str]


@dataclass(frozen=True)
class Layout:
    first_data_row: int
    names: list[str]
    unit_texts: list[str]  # from the rows below the names
    facts: dict[str, str]
    unnamed_cells: int  # how many more cells a row fills than the header has


def is_value(cell: str) -> bool:
    return len(cell) < 50 and bool(_NUMBER.fullmatch(cell) or looks_like_time(cell))


def holds_readings(row: Row) -> bool:
    """A time and a reading make at least two values."""
    values = filter(is_value, row)
    return next(values, None) is not None and next(values, None) is not None


def names_a_time(cell: str) -> bool:
    return time_likeness(cell) == 2 or squeeze(cell) in _CALENDAR


def find_data(rows: list[Row]) -> tuple[int, int]:
    """The index of the first row of readings, and the usual number of cells in one."""
    body = [row for row in rows if holds_readings(row)][-40:]
    if not body:
        raise InputError(f"There are no rows with a time and a reading in the first {HEAD_ROWS} lines.")
    width = Counter(map(len, reversed(body))).most_common(1)[0][0]
    if width > MAX_COLUMNS:
        raise InputError(f"The table has {width:,} columns; the limit is {MAX_COLUMNS:,}.")
    columns = list(zip(*(row for row in body if len(row) == width), strict=True))
    dated = [i for i, cells in enumerate(columns) if 2 * sum(map(looks_like_time, cells)) > len(cells)]
    numeric = [i for i, cells in enumerate(columns) if 2 * sum(map(is_value, cells)) > len(cells)]

    def is_data(row: Row) -> bool:
        cells = padded(row, width)
        words = sum(not is_value(cells[i]) and bool(re.search(r"[^\W\d]{4}", cells[i])) for i in numeric)
        if 2 * words > len(numeric):
            return False
        if dated:
            return len(row) > 1 and any(looks_like_time(cells[i]) for i in dated)
        return 2 * len(row) > width and holds_readings([cells[i] for i in numeric])

    first = list(islice((i for i, row in enumerate(rows) if is_data(row)), _PREAMBLE_LIKE_DATA + 1))
    first = first or [rows.index(body[0])]
    # A line of a preamble can pass for data, so the data starts below the best header.
    header = max(range(first[-1]), key=lambda i: _header_score(rows[i], width)[0], default=0)
    is_header = _header_score(rows[header], width)[0] > 1
    return next((i for i in first if i > header or not is_header), first[0]), width


def find_layout(rows: list[Row], lines: list[str], start: int, width: int) -> Layout:
    """Read what stands above row `start`. `lines` are the same rows before they were split."""
    filled = [i for i in range(start) if any(re.search(r"[^\s#=_-]", cell) for cell in rows[i])]
    header = max(filled[-_HEADER_ROWS:], key=lambda i: (*_header_score(rows[i], width), i), default=None)
    if header is None or not any(_header_score(rows[header], width)[:2]):
        return Layout(
            start, [f"column {n + 1}" for n in range(width)], [""] * width, _facts(rows[:start], lines), 0
        )

    unnamed = max(0, _filled_width(rows[start]) - len(rows[header]))
    width = max(width, _filled_width(rows[header]))
    parts, unit_rows = [padded(rows[header], width)], list[Row]()
    for row in (padded(rows[i], width) for i in filled if i > header):
        (parts if _is_part_of_names(row) else unit_rows).append(row)
    if header - 1 in filled and len(rows[header - 1]) <= width + 1 and _is_part_of_names(rows[header - 1]):
        parts.insert(0, _spread_places(padded(rows[header - 1], width)))
    elif header - 1 in filled and len(rows[header - 1]) == width < 3 * sum(map(is_unit, rows[header - 1])):
        unit_rows.append(rows[header - 1])
    names = [" ".join(" ".join(cells).lstrip("#").split()) for cells in zip(*parts, strict=True)]
    # A name that is written over a value and its flags is completed by what stands below each.
    repeated = {name for name, count in Counter(names).items() if name and count > 1}
    for row in unit_rows:
        names = [
            f"{name} {cell}" if name in repeated and "other" in _meanings(cell) else name
            for name, cell in zip(names, row, strict=True)
        ]
    unit_row = max(unit_rows, key=lambda row: sum(map(is_unit, row)), default=[""] * width)
    names = [name or f"column {number}" for number, name in enumerate(names, 1)]
    return Layout(start, names, unit_row, _facts(rows[:header], lines), unnamed)


def padded(row: Row, width: int) -> Row:
    return (row + [""] * width)[:width]


def _filled_width(row: Row) -> int:
    return max((i + 1 for i, cell in enumerate(row) if cell), default=0)


def _header_score(row: Row, width: int) -> tuple[int, bool, int]:
    cells = [cell[:200] for cell in row if cell and not is_value(cell)]
    known = sum(names_a_channel(cell) or names_a_time(cell) for cell in cells)
    is_wide = len(cells) > 1 and 2 * len(cells) >= width
    return known if is_wide or known > 1 else 0, is_wide, -sum(map(is_unit, cells))


def _is_part_of_names(row: Row) -> bool:
    """Whether this row is the other half of a split header, rather than units or a title."""
    cells = [cell for cell in row if cell]
    telling = [
        cell
        for cell in cells
        if _meanings(cell) - {None, "plain", "other", "angle", "local", "counter", "resetting"}
    ]
    telling = [cell for cell in telling if not is_unit(cell) or cell.istitle()]
    is_prose = any(is_value(cell) or len(cell.split()) > 3 for cell in cells)
    is_title = len(cells) == 1 and bool(row[0])
    return not is_prose and not is_title and len(telling) > max(sum(map(is_unit, cells)), len(cells) // 5)


def _meanings(cell: str) -> set[str | None]:
    return {MEANINGS.get(word) for word in split_words(cell)}


def _spread_places(row: Row) -> Row:
    """A heading such as `Indoor` is written once, over the first of its columns; `In` is half a name."""
    spread, place = [], ""
    for cell in row:
        if cell:
            is_place = _meanings(cell) & {"indoor", "outdoor", "elsewhere"} and len(cell) > len("Out")
            place = cell if is_place else ""
        spread.append(cell or place)
    return spread


def _facts(rows: list[Row], lines: list[str]) -> dict[str, str]:
    """Keys and values from a row of keys over a row of values, `key,value` and `key: value`."""
    pairs = [pair for a, b in pairwise(rows) if len(a) == len(b) > 2 for pair in zip(a, b, strict=True)]
    pairs += [(row[0], row[1]) for row in rows if _filled_width(row) == 2]
    pairs += [(m[1], m[2]) for line in lines[: len(rows)] if (m := _KEY_AND_VALUE.match(line[:500]))]
    return {squeeze(key): value.strip(' ",;\t') for key, value in pairs if squeeze(key)}


def with_legend(column: Column, facts: dict[str, str]) -> Column:
    """The column with what `Temperature Units: C`, or `T = temperature (in 0.1 °C)`, says of it."""
    key = squeeze(column.name)
    legend = facts.get(key, "")[:200]
    stated = column.unit_text or facts.get(f"{key}units") or facts.get(f"{key}unit")
    unit_text = stated or "".join(_BRACKETED.findall(legend)[:1])
    meaning = legend.partition("(")[0].strip(" -")
    # Prose mentions rain or wind in passing, so the unit must agree too.
    labels = (read_label(meaning, unit_text, channel) for channel in UNITS)
    explains = meaning and not names_a_channel(column.name) and any(x.fits and x.unit for x in labels)
    return replace(column, unit_text=unit_text, meaning=meaning if explains else "")
