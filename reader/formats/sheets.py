"""Files that hold several tables: the sheets of a workbook, and the tables of an SQLite database."""

import sqlite3
import zipfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineWorkbook

from fieldcast.forecaster.errors import InputError
from fieldcast.reader.columns.names import names_a_channel
from fieldcast.reader.formats.layout import (
    HEAD_ROWS,
    Layout,
    Row,
    find_data,
    find_layout,
    holds_readings,
    names_a_time,
)
from fieldcast.reader.notes import Notes
from fieldcast.reader.time.dates import looks_like_time

MAX_WORKBOOK_BYTES = 1024**3  # unpacked
_WEEWX_TABLE = "archive"
# What a table of readings shows in its first rows, the surest sign first.
_SIGNS: tuple[Callable[[list[Row]], bool], ...] = (
    lambda rows: sum(map(holds_readings, rows)) > 1,
    lambda rows: any(names_a_time(cell) or looks_like_time(cell) for row in rows[:40] for cell in row),
    lambda rows: any(names_a_channel(cell) for row in rows[:40] for cell in row),
)


def read_workbook(path: Path, wanted: str | None, notes: Notes) -> tuple[Layout, list[pa.ChunkedArray]]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(f"It unpacks to more than {MAX_WORKBOOK_BYTES >> 30} GiB. Save it as CSV.")
    with CalamineWorkbook.from_path(path) as workbook:
        names = _narrowed(workbook.sheet_names, wanted)
        sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    heads = {name: _text_rows(sheet.to_python(nrows=HEAD_ROWS)) for name, sheet in sheets.items()}
    name = _with_readings(heads, notes)
    layout = find_layout(heads[name], [" ".join(row) for row in heads[name]], *find_data(heads[name]))
    rows = _text_rows(sheets[name].to_python()[layout.first_data_row :])
    return layout, [pa.chunked_array([cells], pa.string()) for cells in zip(*rows, strict=True)]


def read_database(path: Path, wanted: str | None, notes: Notes) -> pd.DataFrame:
    with closing(sqlite3.connect("")) as copy:
        # A copy is quick to make. Reading row by row would lock the station's program out for too long.
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True, timeout=30)) as live:
            live.execute("BEGIN")
            names = [name for (name,) in live.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
            live.backup(copy)
        if not names:
            raise InputError("The database has no tables.")
        heads = {}
        for name in _narrowed(names, wanted or (_WEEWX_TABLE if _WEEWX_TABLE in names else None)):
            rows = copy.execute(f"SELECT * FROM {_quoted(name)} LIMIT {HEAD_ROWS}")
            heads[name] = _text_rows([[column[0] for column in rows.description], *rows])
        name = _with_readings(heads, notes)
        # WeeWX has over a hundred columns, of which a station fills a few.
        columns = [_quoted(column) for column in heads[name][0]]
        counts = copy.execute(f"SELECT {', '.join(f'count({c})' for c in columns)} FROM {_quoted(name)}")
        filled = [column for column, count in zip(columns, counts.fetchone(), strict=True) if count]
        return pd.read_sql_query(f"SELECT {', '.join(filled) or '*'} FROM {_quoted(name)}", copy)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _narrowed(names: list[str], wanted: str | None) -> list[str]:
    if wanted is None:
        return names
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    chosen = (numbered | {name.casefold(): name for name in names}).get(wanted.casefold())
    if chosen is None:
        raise InputError(f"There is no sheet or table {wanted!r}. There are: {', '.join(names)}.")
    return [chosen]


def _with_readings(heads: dict[str, list[Row]], notes: Notes) -> str:
    names = list(heads)
    for shows in _SIGNS:
        names = [name for name in names if shows(heads[name])] or names
    longest = max(names, key=lambda name: len(heads[name]))
    if len(names) > 1 and _SIGNS[0](heads[longest]):
        notes.ask(f"Several tables hold readings: {', '.join(names)}. Add --sheet.", sheet=longest)
    return longest


def _text_rows(rows: list[list[Any]]) -> list[Row]:
    return [[f"{c:.15g}" if isinstance(c, float) else str(c).strip() for c in row] for row in rows]
