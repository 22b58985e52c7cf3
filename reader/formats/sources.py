"""Opens files, folders and DataFrames as one RawTable."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from python_calamine import CalamineError, CalamineWorkbook

from fieldcast.forecaster.errors import InputError, is_out_of_memory
from fieldcast.reader.columns.names import names_a_channel
from fieldcast.reader.formats.delimited import MAX_TEXT_BYTES, read_delimited
from fieldcast.reader.formats.layout import HEAD_ROWS, Layout, Row, find_data, find_layout, holds_readings
from fieldcast.reader.options import ReadOptions
from fieldcast.reader.table import Column, RawTable

Source: TypeAlias = str | Path | Sequence[str | Path] | pd.DataFrame

MAX_ROWS = 30_000_000
MAX_FILES = 20_000
MAX_WORKBOOK_BYTES = 1024**3  # unpacked
_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
_PARQUET = {".parquet", ".pq"}
_LOG_SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".log", *_UNPACKERS, *_WORKBOOKS, *_PARQUET}
_NOT_LOGS = (".", "~$", "readme", "licen")
_DAMAGE = (
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    CalamineError,
    pa.ArrowException,
    csv.Error,
)


def load_table(source: Source, options: ReadOptions, notes: list[str]) -> RawTable:
    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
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
        except (OSError, UnicodeError) as error:
            raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error
        _check_rows(rows := rows + len(tables[path].columns[0].cells))
    return _joined(tables)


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


def _read_file(path: Path, options: ReadOptions, notes: list[str]) -> RawTable:
    suffix = path.suffix.lower()
    if suffix in _PARQUET:
        _check_rows(pyarrow.parquet.read_metadata(path).num_rows)
        return _from_frame(pd.read_parquet(path))
    if suffix in _WORKBOOKS:
        return _table(*_read_workbook(path, options.sheet))
    if options.sheet is not None:
        raise InputError("It is no workbook, so it has no sheets. Leave out --sheet.")
    if suffix == ".zip":
        raise InputError("This is an archive. Unpack it, and give the log or the folder.")
    with _UNPACKERS.get(suffix, open)(path, "rb") as stream, _as_text(stream, options.encoding) as text:
        return _table(*read_delimited(text, options, notes))


def _as_text(stream: IO[bytes], encoding: str | None) -> io.TextIOWrapper:
    # Numbers and times are ASCII, so a byte that does not decode costs at most a letter of a name.
    try:
        return io.TextIOWrapper(stream, encoding or "utf-8-sig", errors="replace")
    except LookupError:
        raise InputError(f"--encoding {encoding} is not known. Try utf-8, cp1252 or utf-16.") from None


def _table(layout: Layout, cells: list[pa.ChunkedArray]) -> RawTable:
    columns = zip(layout.names, cells, layout.unit_texts, strict=True)
    return RawTable([Column(*column) for column in columns], layout.facts)


def _read_workbook(path: Path, wanted: str | None) -> tuple[Layout, list[pa.ChunkedArray]]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(f"It unpacks to more than {MAX_WORKBOOK_BYTES >> 30} GiB. Save it as CSV.")
    with CalamineWorkbook.from_path(path) as workbook:
        names = workbook.sheet_names
        if wanted is not None:
            numbered = {str(number): name for number, name in enumerate(names, 1)}
            chosen = (numbered | {name.casefold(): name for name in names}).get(wanted.casefold())
            if chosen is None:
                raise InputError(f"There is no sheet {wanted!r}. The sheets are: {', '.join(names)}.")
            names = [chosen]
        sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    heads = {name: _text_rows(sheet.to_python(nrows=HEAD_ROWS)) for name, sheet in sheets.items()}
    logs = [name for name, rows in heads.items() if sum(map(holds_readings, rows)) > 1]
    logs = [name for name in logs if any(names_a_channel(c) for r in heads[name][:20] for c in r)] or logs
    if len(logs) > 1:
        raise InputError(f"Several sheets hold readings: {', '.join(logs)}. Add --sheet {logs[0]!r}.")
    name = (logs or names)[0]
    layout = find_layout(heads[name], [" ".join(row) for row in heads[name]], *find_data(heads[name]))
    rows = _text_rows(sheets[name].to_python()[layout.first_data_row :])
    return layout, [pa.chunked_array([cells], pa.string()) for cells in zip(*rows, strict=True)]


def _text_rows(rows: list[list[Any]]) -> list[Row]:
    return [[f"{c:.15g}" if isinstance(c, float) else str(c).strip() for c in row] for row in rows]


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
