"""Reads a table from text whose columns are parted by a character or by runs of spaces."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fieldcast.forecaster.errors import InputError
from fieldcast.reader.formats.layout import (
    HEAD_ROWS,
    Layout,
    Row,
    find_data,
    find_layout,
    holds_readings,
    padded,
)
from fieldcast.reader.options import ReadOptions
from fieldcast.reader.time.dates import looks_like_time

MAX_TEXT_BYTES = 2 * 1024**3
_MAX_LINE = 100_000
_BLOCK = 1024**2
_SPACES = " "
_SEPARATORS = ("\t", ";", "|", ",", _SPACES)  # a comma may be a decimal mark, so the others go first
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": _SPACES}
_HALF_DAY = r"(:\d\d) ([AaPp]\.?[Mm]\.?)(\s|$)"


def read_delimited(
    text: TextIO, options: ReadOptions, notes: list[str]
) -> tuple[Layout, list[pa.ChunkedArray]]:
    head = [line for _ in range(HEAD_ROWS) if (line := _read_line(text))]
    if not any(line.strip() for line in head):
        raise InputError("The file is empty.")
    # A logger that loses power leaves a run of NULs; other files have them all over.
    if sum(len(re.findall(r"\0+|[\1-\10]", line)) for line in head[:20]) > 3 or not head[0].strip("\0"):
        raise InputError("This is not a text file. If it is text saved as UTF-16, add --encoding utf-16-le.")
    head = [line.replace("\0", "").lstrip("\ufeff") for line in head]
    separator = _separator(head, options.separator)
    rows = [_split(line, separator) for line in head]
    start, width = find_data(rows)
    if separator == _SPACES:
        rows[:start] = _align_header(head[:start], head[start], rows[start])
    layout = find_layout(rows, head, start, width)
    if layout.unnamed_cells and not options.decimal:
        raise InputError(
            f"Line {start + 1} has more values than the header has names. If commas mark both columns and "
            "decimals, export the log with another separator. If the last columns have no names, add "
            "--decimal . to read it as it is."
        )

    blocks, skipped = [], list[str]()
    for block in _blocks("".join(head[start:]), text, separator):
        if separator == _SPACES:
            blocks.append(_parse_spaced(block, width, len(layout.names), skipped))
        else:
            blocks.append(_parse_separated(block, separator, width, len(layout.names), skipped))
    cells = pa.concat_tables(blocks)
    fault = f"do not have the table's {width} columns"
    report_skipped(skipped, len(cells), fault, "Mend or delete them, or set --separator.", notes)
    return layout, cells.columns


def report_skipped(skipped: list[str], kept: int, fault: str, advice: str, notes: list[str]) -> None:
    if skipped:
        problem = f"{len(skipped):,} row(s) {fault}, such as {skipped[0]!r}"
        if len(skipped) > max(2, kept // 20):
            raise InputError(f"{problem}. {advice}")
        notes.append(f"{problem}; they are left out.")


def _read_line(text: TextIO) -> str:
    line = text.readline(_MAX_LINE)
    if len(line) == _MAX_LINE:
        raise InputError(f"This is not a table of text: a line has more than {_MAX_LINE:,} characters.")
    return line


def _split(line: str, separator: str) -> Row:
    if separator == _SPACES:
        return re.sub(_HALF_DAY, r"\1\2\3", line).replace('"', "").split()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _separator(head: list[str], setting: str | None) -> str:
    if setting is not None:
        separator = _SEPARATOR_NAMES.get(setting.lower(), setting)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
            raise InputError(f"--separator takes one character, tab or space, not {setting!r}.")
        return separator
    lines = [line for line in head if re.search(r"\d", line)][-40:]
    votes = {mark: sum(holds_readings(_split(line, mark)) for line in lines) for mark in _SEPARATORS}
    return next(mark for mark in _SEPARATORS if 2 * votes[mark] >= max(votes.values()))


def _align_header(lines: list[str], data_line: str, data: Row) -> list[Row]:
    """Sort the words above a table parted by spaces into its columns."""
    ends = [cell.end() for cell in re.finditer(r"\S+(?: [AaPp][Mm]\b)?", data_line)]
    clock = next((i for i in range(1, len(data)) if ":" in data[i] and looks_like_time(data[i - 1])), None)
    rows = []
    for line in lines:
        # A unit in brackets belongs to the word before it.
        words = list(re.finditer(r'"[^"]*"|[^\s#]+(?: [(\[][^()\[\]]*[)\]])?', line))
        row = [word[0].strip('"') for word in words]
        if clock and len(row) == len(data) - 1:  # one name over a date and a time of day
            row.insert(clock, "time")
        elif len(row) != len(data) and re.search(r"\S {2,}\S|^ {4}", line):
            row = [""] * len(data)
            for word in words:
                nearest = min(range(len(data)), key=lambda i: abs(ends[min(i, len(ends) - 1)] - word.end()))
                row[nearest] = f"{row[nearest]} {word[0]}".strip()
        rows.append(row)
    return rows


def _blocks(start: str, text: TextIO, separator: str) -> Iterator[str]:
    """The rows of readings, about a megabyte of whole lines at a time."""
    block, size = start + text.read(_BLOCK) + _read_line(text), 0
    while block:
        if (size := size + len(block)) > MAX_TEXT_BYTES:
            raise InputError(f"It holds more than the limit of {MAX_TEXT_BYTES >> 30} GiB of text.")
        block = block.replace("\0", "") if "\0" in block else block  # looking is far quicker
        if not block.endswith("\n"):
            _refuse_cut_row(block, separator)
        yield block
        block = text.read(_BLOCK) + _read_line(text)


def _refuse_cut_row(block: str, separator: str) -> None:
    before, last = ["", *block.rsplit("\n", 2)][-2:]
    starts_alike = re.sub(r"\d", "0", before[:2]).startswith(re.sub(r"\d", "0", last[:2]))
    if (
        last.strip()
        and starts_alike
        and len(_split(last, separator)) < len(_split(before.rstrip(separator), separator))
    ):
        raise InputError(
            f"The file is cut short: it ends in the middle of the row {last[:60]!r}. Copy it again, or "
            "delete that row."
        )


def _parse_separated(block: str, separator: str, width: int, named: int, skipped: list[str]) -> pa.Table:
    if '"' not in block or f'{separator} "' not in block:  # only the csv module takes a space before a quote
        data = block.encode()
        for fitted in (False, True):
            with suppress(pa.ArrowInvalid, IndexError):  # rows of different lengths, or none
                even = _fitted(data, separator, named) if fitted else data
                columns = _parse_even(even, named if fitted else width, separator)
                if '"' not in block or len(columns[0]) >= block.count("\n"):  # a stray quote swallows rows
                    return _widened(columns, named)
    lines = []
    for line in block.split("\n"):
        if line.count(separator) == named - 1 and '"' not in line:
            lines.append(line)
        elif any((row := _split(line, separator))[named:]):  # rows run together: the cells have shifted
            skipped.append(line[:60])
        else:
            lines.append(separator.join('"' + cell.replace('"', "") + '"' for cell in padded(row, named)))
    return _widened(_parse_even("\n".join([*lines, "\n"]).encode(), named, separator), named)


def _fitted(data: bytes, separator: str, width: int) -> pa.Buffer:
    """The text, with empty cells after the lines that are too short."""
    codes = np.frombuffer(data, np.uint8, len(data) - data.endswith(b"\n"))
    bounds = np.concatenate([[0], np.flatnonzero(codes == ord("\n")), [len(codes)]]).astype(np.int32)
    parts = codes == ord(separator)
    if b'"' in data:
        parts &= ~np.logical_xor.accumulate(codes == ord('"'))
    # Counting in bytes is far quicker. A count that overflows makes a line too long, which is noticed.
    counts = np.add.reduceat(parts.view(np.uint8), bounds[:-1], dtype=np.uint8)
    padding = pa.array([separator * (width - 1 - count) for count in range(256)]).take(counts)
    lines = pa.StringArray.from_buffers(len(counts), pa.py_buffer(bounds), pa.py_buffer(data))
    joined = pc.binary_join_element_wise(lines, padding, "")
    return joined.buffers()[2][: pc.sum(pc.binary_length(joined)).as_py()]


def _parse_even(data: bytes | pa.Buffer, width: int, separator: str) -> list[pa.ChunkedArray]:
    names = [str(i) for i in range(width)]
    return pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=separator),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            check_utf8=False,
            null_values=[""],
            strings_can_be_null=True,
        ),
    ).columns


def _parse_spaced(block: str, width: int, named: int, skipped: list[str]) -> pa.Table:
    lines = pc.ascii_trim_whitespace(pc.split_pattern(pa.array([block.replace('"', "")]), "\n").flatten())
    if any(letter in block for letter in "AaPp"):
        lines = pc.replace_substring_regex(lines, _HALF_DAY, r"\1\2\3")
    rows = pc.ascii_split_whitespace(lines)
    whole = pc.equal(pc.list_value_length(rows), width)
    broken = lines.filter(pc.invert(whole)).to_pylist()
    skipped += [line[:60] for line in broken if holds_readings(line.split())]
    rows = rows.filter(whole)
    return _widened([pc.list_element(rows, i) for i in range(width)], named)


def _widened(columns: list[pa.Array], width: int) -> pa.Table:
    empty = [pa.repeat("", len(columns[0]))] * (width - len(columns)) if width > len(columns) else []
    return pa.table([*columns, *empty], names=[str(i) for i in range(width)])
