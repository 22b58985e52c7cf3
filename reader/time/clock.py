"""Finds the columns that hold the time, and reads the time of each row."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import tzinfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fieldcast.forecaster.errors import InputError
from fieldcast.reader.columns.cells import parse_numbers
from fieldcast.reader.columns.names import time_likeness
from fieldcast.reader.columns.vocabulary import TIME_PARTS
from fieldcast.reader.notes import Notes
from fieldcast.reader.options import DateOrder, ReadOptions
from fieldcast.reader.table import Column, RawTable
from fieldcast.reader.time import dates, zones
from fieldcast.reader.time.dates import DAY_S, Stamps, has_clock, has_date, looks_like_time
from fieldcast.reader.words import spellings, squeeze

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?")
_COMPACT_DATE = re.compile(
    r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])(?:[0-2]\d(?:[0-5]\d){0,2})?(?:\.0)?"
)
# Names that mean a part of the time only in a run of such columns, from the year down.
_INITIALS = {
    "year": "y yyy yyyy aaaa an ano jjjj",
    "month": "m mth mnth",
    "day": "d da dia tt jj",
    "hour": "h ho hrs std",
    "minute": "m n mins",
    "second": "s secs",
}
_DAY_OF_YEAR = re.compile(r"3[2-9]|[4-9]\d|\d{3}")  # too large for a month, or a day of one
_SPREADSHEET_DAYS = (20_000, 80_000)  # 1954 to 2119
_SPREADSHEET_1970 = 25569
_EPOCH_SECONDS = (3e8, 5e9)  # 1979 to 2128
_CALENDAR = (-2 * 10**10, 2 * 10**11)  # seconds that have a four-digit year


@dataclass(frozen=True)
class Clock:
    columns: list[Column]
    has_time: np.ndarray  # for each row of the table; the other arrays cover only these rows
    written: np.ndarray  # int64 seconds, on the log's own clock
    times: np.ndarray  # the same in UTC, if the zone or the offsets are known
    zone: tzinfo | None
    utc_offset_s: int | None
    date_order: DateOrder | None
    unreadable_rows: int


def time_columns(table: RawTable, options: ReadOptions) -> list[Column]:
    """The columns that make up the time, from the year down."""
    if setting := options.columns.get("time"):
        references = [setting] if table.matches(setting) else setting.split("+")
        chosen = [table.find(reference.strip(), "time") for reference in references]
        parts = _named_parts(chosen)
        return list(parts.values()) if len(parts) == len(chosen) and "year" in parts else chosen

    ranked = sorted(table.columns, key=lambda column: -time_likeness(column.name))
    named = [column for column in ranked if time_likeness(column.name)]
    days = [c for c in ranked if _mostly(c, has_date) or (c in named and _mostly(c, _COMPACT_DATE.fullmatch))]
    clocks = [c for c in ranked if c not in days and _mostly(c, has_clock)]
    epochs = [c for c in ranked if c not in days and _seconds_per_count(c)]
    whole = [c for c in ranked if (c in epochs and c in named) or (c in days and _tells_hours(c))]
    parts = _named_parts([column for column in table.columns if column not in days])
    of_day = clocks[:1] or [parts[part] for part in ("hour", "minute", "second") if part in parts]
    of_day += table.named(frozenset({"ampm"})) if clocks else []
    calendar = ("year", "month", "day") if "month" in parts else ("year", "day of year")

    # `peak_wind_time` is a whole time, but `Date` and `Time` have the better names.
    if whole and not (days and of_day and time_likeness(days[0].name) > time_likeness(whole[0].name)):
        return whole[:1]
    if days:
        return days[:1] + of_day
    if all(part in parts for part in calendar):
        return [parts[part] for part in calendar] + of_day
    if unnamed := [column for column in epochs if _seconds_per_count(column) != DAY_S]:
        return unnamed[:1]
    if options.time_format and named:
        return named[:1]
    raise InputError(
        "No column holds a date and time. Name it with --column time=NAME, or several with --column "
        f"time=DATE+TIME, and add --time-format if it is spelled unusually. {table.listing()}"
    )


def _mostly(column: Column, test: Callable[[str], object]) -> bool:
    few = column.sample[:: 1 + len(column.sample) // 50]
    cells = [cell for cell in few if len(cell) < 50 and re.search(r"\d", cell)]
    return 2 * sum(bool(test(cell)) for cell in cells) > len(cells)


def _tells_hours(column: Column) -> bool:
    """Whether a column of dates has times of day too; a spreadsheet adds 00:00 to bare dates."""
    clocked = re.compile(r"\d:\d|^\d{10}|\d[ T_]\d\d?(?:[.h-]?\d\d){0,2}Z?$")
    return any(clocked.search(cell) and not re.search(r"[ T]0?0:00?(:00?)?$", cell) for cell in column.sample)


def _named_parts(columns: list[Column]) -> dict[str, Column]:
    """Columns named after a part of a time. Of two called `mm`, the first is the month."""
    parts: dict[str, Column] = {}
    for part, names in TIME_PARTS.items():
        for column in columns:
            is_named = squeeze(re.split(r"(?i)[(\[]|utc", column.name)[0]) in spellings(names)
            if is_named and column not in parts.values() and (part != "month" or "year" in parts):
                parts.setdefault(part, column)
    for start in range(len(columns)):
        run = {}
        for (part, initials), column in zip(_INITIALS.items(), columns[start:], strict=False):
            if not column.is_among(spellings(f"{initials} {TIME_PARTS[part]}")):
                break
            run[part] = column
        if "day" in run:
            return run | {part: c for part, c in parts.items() if part not in run and c not in run.values()}
    return parts


def _seconds_per_count(column: Column) -> float | None:
    """For a column that counts from an epoch: seconds, their thousandths and so on, or spreadsheet days."""
    if not _mostly(column, _NUMBER.fullmatch) or _mostly(column, _COMPACT_DATE.fullmatch):
        return None
    numbers = np.array([float(c.replace(",", ".")) for c in column.sample if _NUMBER.fullmatch(c)])
    middle = np.median(numbers)
    if _SPREADSHEET_DAYS[0] < middle < _SPREADSHEET_DAYS[1]:
        # Seconds since a logger started pass through the same range, but advance by more than 1 a row.
        return DAY_S if np.ptp(numbers) <= len(column.cells) else None
    sizes = (1, 1e-3, 1e-6, 1e-9)
    return next((size for size in sizes if _EPOCH_SECONDS[0] < middle * size < _EPOCH_SECONDS[1]), None)


def read_clock(table: RawTable, columns: list[Column], options: ReadOptions, notes: Notes) -> Clock:
    stamps, zone = _stamps(columns, options, notes)
    has_time = (stamps.seconds > _CALENDAR[0]) & (stamps.seconds < _CALENDAR[1])
    unreadable = _count_unreadable(table, columns, has_time, notes)
    written = stamps.seconds[has_time].astype(np.int64)
    headings = [f"{column.name} {column.unit_text}" for column in columns]
    headings += [column.name for column in table.columns if squeeze(column.name).startswith("timezone")]
    zone = zones.parse_zone(options.timezone) if options.timezone else zone
    zone = zone or zones.stated_zone(headings, table.facts)

    times, offset = written, None
    if stamps.offsets is not None:
        offsets = np.broadcast_to(stamps.offsets, has_time.shape)[has_time]
        if np.isnan(offsets).any():
            bare = written[np.isnan(offsets)][0].astype("datetime64[s]")
            raise InputError(f"Some times have an offset from UTC and others, such as {bare}, have none.")
        times, offset = written - offsets.astype(np.int64), int(offsets.min())
    elif zone:
        direction = -1 if written[0] > written[-1] else 1
        times = zones.to_utc(written[::direction], zone)[::direction]
    if zone:
        offset = zones.standard_offset(zone, pd.Timestamp(written[len(written) // 2], unit="s").year)
    return Clock(columns, has_time, written, times, zone, offset, stamps.date_order, unreadable)


def _stamps(columns: list[Column], options: ReadOptions, notes: Notes) -> tuple[Stamps, tzinfo | None]:
    """The times, and their zone if the column's type has one."""
    first, *others = columns
    if pa.types.is_timestamp(first.cells.type):
        if not others:
            seconds, zone = dates.seconds_of(first.cells), first.cells.type.tz
            if zone is None:
                return Stamps(seconds), None
            local = dates.seconds_of(pc.local_timestamp(first.cells))
            return Stamps(local, local - seconds), zones.find_zone(zone)
    elif options.time_format:
        text = pc.binary_join_element_wise(*(column.text() for column in columns), " ")
        return dates.parse_with_format(text, options.time_format), None
    elif size := _seconds_per_count(first):
        counts = parse_numbers(first, "time", ".", ()).values
        if size != DAY_S:
            return Stamps(np.rint(counts * size), 0.0), None
        seconds = np.rint((counts - _SPREADSHEET_1970) * DAY_S)
        if not others:
            return Stamps(seconds), None
        days = pa.array(seconds // DAY_S, from_pandas=True).cast(pa.int32()).cast(pa.date32())
        first = replace(first, cells=pa.chunked_array([days]))

    order = options.date_order
    if others and _mostly(first, re.compile(r"\d{2,4}(\.0)?").fullmatch):
        if "day of year" in _named_parts(columns) or _mostly(others[0], _DAY_OF_YEAR.match):
            calendar, others = [_digits(first), pc.utf8_lpad(_digits(others[0]), 3, "0")], others[1:]
        else:
            calendar, others = [_digits(column) for column in columns[:3]], others[2:]
        text, order = pc.binary_join_element_wise(*calendar, "-"), order or "ymd"
    else:
        text = _digits(first)
    if others:
        if _mostly(first, has_clock) and _mostly(first, has_date):
            text = pc.replace_substring_regex(text, r"[ T]0?0:00[0:.]*$", "")
        text = pc.binary_join_element_wise(text, _time_of_day(others), " ")
    return dates.parse_text(text, order, notes), None


def _digits(column: Column) -> pa.ChunkedArray:
    """The column as text, without the `.0` that a whole number gains when it is stored as a float."""
    if pa.types.is_floating(column.cells.type):
        return column.cells.cast(pa.int64(), safe=False).cast(pa.string())
    if any(re.fullmatch(r"\d+\.0", cell) for cell in column.sample):
        return pc.replace_substring_regex(column.text(), r"\.0$", "")
    return column.text()


def _time_of_day(columns: list[Column]) -> pa.ChunkedArray:
    if _mostly(columns[0], looks_like_time):
        return pc.binary_join_element_wise(*(column.text() for column in columns), " ")
    parts = [pc.utf8_rtrim(_digits(column), " UTCZh") for column in columns]
    if len(parts) > 1:
        return pc.binary_join_element_wise(*parts, ":")
    longest = max((len(cell.removesuffix(".0").rstrip(" UTCZh")) for cell in columns[0].sample), default=0)
    if longest <= 2:
        return pc.binary_join_element_wise(parts[0], "00", ":")
    if any(re.search(r"[.,h]\d\d", cell) for cell in columns[0].sample):
        return pc.replace_substring_regex(parts[0], r"[.h]", ":")
    digits = pc.utf8_lpad(parts[0], 4 if longest <= 4 else 6, "0")  # hhmm or hhmmss
    pairs = [pc.utf8_slice_codeunits(digits, at, at + 2) for at in range(0, 4 if longest <= 4 else 6, 2)]
    return pc.binary_join_element_wise(*pairs, ":")


def _count_unreadable(table: RawTable, columns: list[Column], has_time: np.ndarray, notes: Notes) -> int:
    """Rows with numbers but no readable time. Empty rows and repeated headers do not count."""
    if has_time.all():
        return 0
    rest = table.keep_rows(~has_time)
    cells = [column.text() for column in rest.columns]
    numeric = np.any([pc.match_substring_regex(c, r"^[-+]?\d").to_numpy() for c in cells], axis=0)
    count = int(numeric.sum())
    if not count and has_time.any():
        return 0
    example = " ".join(cells[table.columns.index(c)][int(numeric.argmax())].as_py() for c in columns)
    names = "+".join(column.name for column in columns)
    problem = f"{count:,} row(s) have no readable time in {names!r}, such as {example[:50]!r}"
    if count > max(2, len(has_time) // 20) or not has_time.any():
        raise InputError(f"{problem}. Check --date-order, or add --time-format or --column time=NAME.")
    notes.append(f"{problem}; they are left out.")
    return count
