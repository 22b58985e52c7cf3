"""Opens files, folders and DataFrames as one RawTable."""

import bz2
import csv
import gzip
import io
import json
import lzma
import sqlite3
import zipfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from bs4.dammit import UnicodeDammit
from python_calamine import CalamineError

from fieldcast.forecaster.errors import InputError, is_out_of_memory
from fieldcast.reader.formats.delimited import MAX_TEXT_BYTES, read_delimited
from fieldcast.reader.formats.json_text import is_json, read_json
from fieldcast.reader.formats.known import with_known_format
from fieldcast.reader.formats.layout import Layout, with_legend
from fieldcast.reader.formats.sheets import read_database, read_workbook
from fieldcast.reader.notes import Notes
from fieldcast.reader.options import ReadOptions
from fieldcast.reader.table import Column, RawTable

Source: TypeAlias = str | Path | Sequence[str | Path] | pd.DataFrame

MAX_ROWS = 30_000_000
MAX_FILES = 20_000
_ENCODINGS = ["utf-8", "windows-1252", "cp932", "latin-1"]  # after a byte-order mark, the first that fits
_START_BYTES = 64 * 1024
_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
_PARQUET = {".parquet", ".pq"}
_DATABASES = {".sdb", ".db", ".sqlite", ".sqlite3"}
_LOG_SUFFIXES = {
    ".jsonl",
    ".ndjson",
    ".csv",
    ".tsv",
    ".txt",
    ".dat",
    ".log",
    *_UNPACKERS,
    *_WORKBOOKS,
    *_PARQUET,
}
_NOT_LOGS = (".", "~$", "readme", "licen")
_DAMAGE = (
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    CalamineError,
    pa.ArrowException,
    csv.Error,
    json.JSONDecodeError,
    RecursionError,
)


def load_table(source: Source, options: ReadOptions, notes: Notes) -> RawTable:
    if isinstance(source, pd.DataFrame):
        return with_known_format(_from_frame(source))
    paths = _log_files([source] if isinstance(source, str | Path) else source)
    tables, rows = {}, 0
    for path in paths:
        try:
            tables[path] = _read_file(path, options, notes)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except _DAMAGE as error:
            if is_out_of_memory(error):
                raise MemoryError(f"while reading {path}") from error
            raise InputError(f"{path} is damaged or cut short: {error}") from error
        except (OSError, UnicodeError, sqlite3.Error) as error:
            raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error
        _check_rows(rows := rows + len(tables[path].columns[0].cells))
    return with_known_format(_joined(tables))


def _check_rows(rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"The log has more than the limit of {MAX_ROWS:,} rows. Read a shorter period.")


def _log_files(sources: Sequence[str | Path]) -> list[Path]:
    files: list[Path] = []
    for path in (Path(source).expanduser() for source in sources):
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        found = [path]
        if path.is_dir():
            found = sorted(
                file
                for file in path.rglob("*")
                if file.suffix.lower() in _LOG_SUFFIXES
                and not any(part.lower().startswith(_NOT_LOGS) for part in file.relative_to(path).parts)
                and file.is_file()
            )
        if not found:
            raise InputError(f"{path} holds no log files ({', '.join(sorted(_LOG_SUFFIXES))}).")
        files += found
    if not 0 < len(files) <= MAX_FILES:
        raise InputError(f"A log is 1 to {MAX_FILES:,} files, not {len(files):,}.")
    if sum(file.stat().st_size for file in files) > MAX_TEXT_BYTES:
        raise InputError(
            f"The log is larger than the limit of {MAX_TEXT_BYTES >> 30} GiB. Read a shorter period."
        )
    return files


def _read_file(path: Path, options: ReadOptions, notes: Notes) -> RawTable:
    suffix = path.suffix.lower()
    if suffix in _PARQUET:
        _check_rows(pyarrow.parquet.read_metadata(path).num_rows)
        return _from_frame(pd.read_parquet(path))
    if suffix in _WORKBOOKS:
        return _table(*read_workbook(path, options.sheet, notes))
    if suffix in _DATABASES:
        return _from_frame(read_database(path, options.sheet, notes))
    if options.sheet is not None:
        raise InputError("It is no workbook, so it has no sheets. Leave out --sheet.")
    if suffix == ".zip":
        raise InputError("This is an archive. Unpack it, and give the log or the folder.")
    with io.BufferedReader(_UNPACKERS.get(suffix, open)(path, "rb"), _START_BYTES) as stream:
        # The start must not end in the middle of a character.
        start = UnicodeDammit(stream.peek().rstrip(bytes(range(128, 256))) or b" ", user_encodings=_ENCODINGS)
        try:
            # Numbers and times are ASCII, so a later byte that does not decode costs at most its cell.
            text = io.TextIOWrapper(stream, options.encoding or start.original_encoding, errors="replace")
        except LookupError:
            raise InputError(f"--encoding {options.encoding} is not known. Try cp1250 or gbk.") from None
        if not is_json(start.unicode_markup or ""):
            return _table(*read_delimited(text, options, notes))
        frame, facts = read_json(text, notes)
        return RawTable([with_legend(column, facts) for column in _from_frame(frame).columns], facts)


def _table(layout: Layout, cells: list[pa.ChunkedArray]) -> RawTable:
    columns = zip(layout.names, cells, layout.unit_texts, strict=True)
    return RawTable([with_legend(Column(*column), layout.facts) for column in columns], layout.facts)


def _from_frame(frame: pd.DataFrame) -> RawTable:
    _check_rows(len(frame))
    if frame.empty:
        raise InputError("The table is empty.")
    series = list(frame.items())
    if not isinstance(frame.index, pd.RangeIndex):
        levels = map(frame.index.get_level_values, range(frame.index.nlevels))
        series = [(level.name or "index", level) for level in levels] + series
    columns = []
    for name, cells in series:
        typed = cells.dtype.kind in "iufM"
        array = pa.array(cells if typed else cells.astype("str"), from_pandas=True)
        label = " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
        array = array if typed else array.cast(pa.string())
        columns.append(
            Column(label.strip(), array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array]))
        )
    return RawTable(columns)


def _joined(tables: dict[Path, RawTable]) -> RawTable:
    """Files as one table. A file may lack some of the columns, as it does before a sensor is added."""
    widest = max(tables, key=lambda path: len(tables[path].columns))
    if len(tables) == 1:
        return tables[widest]
    columns = _by_heading(tables[widest])
    parts: dict[tuple[str, str, int], list[pa.Array]] = {heading: [] for heading in columns}
    for path, table in tables.items():
        own = _by_heading(table)
        if extra := [column.name for heading, column in own.items() if heading not in columns]:
            raise InputError(
                f"{path} and {widest} are not parts of one log: the name or unit of {extra[0]!r} differs."
            )
        for heading, chunks in parts.items():
            absent = [pa.nulls(len(table.columns[0].cells), columns[heading].cells.type)]
            chunks += own[heading].cells.chunks if heading in own else absent
    return replace(tables[widest], columns=[replace(columns[h], cells=_chained(parts[h])) for h in columns])


def _by_heading(table: RawTable) -> dict[tuple[str, str, int], Column]:
    """Columns by name, unit and place among those of that name, so that their order does not matter."""
    columns: dict[tuple[str, str, int], Column] = {}
    for column in table.columns:
        heading = (column.name.casefold(), column.unit_text, 0)
        while heading in columns:
            heading = (*heading[:2], heading[2] + 1)
        columns[heading] = column
    return columns


def _chained(chunks: list[pa.Array]) -> pa.ChunkedArray:
    alike = len({chunk.type for chunk in chunks}) == 1
    return pa.chunked_array(chunks if alike else [chunk.cast(pa.string()) for chunk in chunks])
