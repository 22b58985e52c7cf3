"""Turns dates and times of day, as people and loggers spell them, into seconds."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fieldcast.forecaster.errors import InputError
from fieldcast.reader.columns.vocabulary import MONTHS
from fieldcast.reader.notes import Notes
from fieldcast.reader.options import DateOrder
from fieldcast.reader.table import distinct_cells
from fieldcast.reader.time.zones import offset_in
from fieldcast.reader.words import spellings, squeeze

DAY_S = 86400
_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
_EPOCH = date(1970, 1, 1)
_DATE = re.compile(
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d\W{0,2}[^\W\d]{3,10}\W{0,2}\d\d"
    r"|[^\W\d]{3}\W{1,2}\d\d?(?:[a-z]{2})?[ ,./-]{1,2}\d\d"
    r"|\d{8}[T _]\d{4}|\d{4}[^\x00-\x7f]\d\d?[^\x00-\x7f]\d"
)
_CLOCK = re.compile(r"(?<![\d:])(?<![TC][-+])(?<![TC] [-+])\d\d?:\d")  # not the offset in GMT-07:00
_NUMBER_AFTER_CLOCK = re.compile(r":\d\d? +-?\d{1,3}(?: |$)")
_AFTER_HOUR = (
    r"(?i)^(?P<minute>\d\d?)(?::(?P<second>\d\d?(?:[.,]\d+)?))?\s*(?:(?P<half>[ap])(?:\.? ?m\.?|\b))?"
    r"\s*(?:uhr|h\b)?\s*(?P<zone>(?:utc|gmt)?\s*[-+]\d\d?(?::?\d\d)?$|[a-z]{1,4}\b)?(?P<rest>.*)$"
)
# Times of day written without a colon, and what gives them one.
_OTHER_CLOCKS = (
    (r"^(\d{8})[T _]?(\d\d)(\d\d)(\d\d)(Z?)$", r"\1 \2:\3:\4\5"),
    (r"^(\d{8})[T _]?(\d\d)(\d\d)(Z?)$", r"\1 \2:\3\4"),
    (r"^(\d{8})[T _]?(\d\d)$", r"\1 \2:00"),
    (r"(\d[ T_]\d\d?)[.-](\d\d)[.-](\d\d)$", r"\1:\2:\3"),
    (r"([-/.]\d+[ T_]\d\d?)[.h]?(\d\d)$", r"\1:\2"),
    (r"([-/.]\d+[ T_]\d\d?)h?( ?[AaPp][Mm])?$", r"\1:00\2"),
)
_MONTH_NUMBERS = [(name, number) for number, names in enumerate(MONTHS, 1) for name in spellings(names)]


@dataclass(frozen=True)
class Stamps:
    """The time of each row as it is written; NaN where there is none."""

    seconds: np.ndarray
    offsets: np.ndarray | float | None = None  # from UTC, where the cells give one
    date_order: DateOrder | None = None  # set if the dates could have been in another


def iso_time(seconds: int | np.integer) -> str:
    return str(np.datetime64(int(seconds), "s"))


def has_date(cell: str) -> bool:
    return bool(_DATE.search(cell))


def has_clock(cell: str) -> bool:
    return bool(_CLOCK.search(cell))


def looks_like_time(cell: str) -> bool:
    return len(cell) < 50 and (has_date(cell) or has_clock(cell)) and not _NUMBER_AFTER_CLOCK.search(cell)


def parse_with_format(text: pa.ChunkedArray, time_format: str) -> Stamps:
    try:
        parsed = pd.to_datetime(text.to_pandas(), format=time_format, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"--time-format {time_format!r} is not valid: {error}.") from None
    return Stamps(seconds_of(pa.array(parsed)), 0.0 if "%z" in time_format.lower() else None)


def seconds_of(timestamps: pa.Array | pa.ChunkedArray) -> np.ndarray:
    ticks = timestamps.cast(pa.int64()).cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return np.rint(ticks / {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[timestamps.type.unit])


def parse_text(text: pa.ChunkedArray, order: DateOrder | None, notes: Notes) -> Stamps:
    """Dates with or without a time of day. The order of day and month is decided from the whole column."""
    try:
        text[:1].cast(pa.timestamp("us"))  # failing on a long column is slow
        return Stamps(seconds_of(text.cast(pa.timestamp("us"))))
    except pa.ArrowInvalid:
        pass  # not plain ISO 8601 throughout
    halves = pc.split_pattern(_with_colons(text.fill_null("")), ":", max_splits=1)
    up_to_hour = pc.list_element(halves, 0)
    hours = _each(pc.utf8_slice_codeunits(up_to_hour, -2), _hour)

    endings, ending_of_row = distinct_cells(pc.list_element(halves, 1))
    parts = pc.extract_regex(pc.replace_substring_regex(endings, r"\pZ", " "), _AFTER_HOUR)
    minute, second, half, zone, rest = (pa.chunked_array([part]) for part in parts.flatten())
    minutes = _each(minute, lambda cell: float(cell or "nan"))
    seconds = pc.replace_substring(pc.utf8_lpad(second, 1, "0"), ",", ".").cast(pa.float64()).to_numpy()
    past_hour = np.where((minutes < 60) & (seconds < 61), minutes * 60 + np.rint(seconds), np.nan)
    noon = _each(half, lambda cell: {"a": 0, "p": 12}.get(cell.lower(), np.nan))[ending_of_row]
    hours = np.where(np.isnan(noon) | (hours > 12), hours, hours % 12 + noon)
    clock = hours * 3600 + past_hour[ending_of_row]

    dates = pc.utf8_rtrim(up_to_hour, "0123456789")
    if pc.any(pc.not_equal(rest, "")).as_py():  # some of the date follows the time of day
        dates = pc.binary_join_element_wise(dates, rest.take(ending_of_row), " ")
    days, order = _days(dates, clock, order, notes)
    offsets = _each(zone, lambda cell: np.nan if (offset := offset_in(cell)) is None else offset)
    stated = offsets[ending_of_row] if np.isfinite(offsets).any() else None
    return Stamps(days * DAY_S + clock, stated, order)


def _each(cells: pa.ChunkedArray, parse: Callable[[str], float]) -> np.ndarray:
    texts, text_of_row = distinct_cells(cells)
    return np.array([parse(text) for text in texts.to_pylist()], float)[text_of_row]


def _hour(ending: str) -> float:
    digits = re.search(r"[0-9]+$", ending)
    return int(digits[0]) if digits and int(digits[0]) <= 24 else np.nan


def _with_colons(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Every cell with a time of day of the form h:mm; a bare date is at midnight."""
    lacking = pc.invert(pc.match_substring(text, ":"))
    if not pc.any(lacking).as_py():
        return text
    mended = text.filter(lacking)
    examples = mended[:20].to_pylist()
    for pattern, replacement in _OTHER_CLOCKS:
        if any(re.search(pattern, example) for example in examples):
            mended = pc.replace_substring_regex(mended, pattern, replacement)
            examples = mended[:20].to_pylist()
    at_midnight = pc.binary_join_element_wise(mended, "0:00", " ")
    mended = pc.if_else(pc.match_substring(mended, ":"), mended, at_midnight)
    return pa.chunked_array([pc.replace_with_mask(*(a.combine_chunks() for a in (text, lacking, mended)))])


def _days(
    dates: pa.ChunkedArray, clock: np.ndarray, order: DateOrder | None, notes: Notes
) -> tuple[np.ndarray, DateOrder | None]:
    """Days since 1970, and the order that was chosen if the spelling leaves it open."""
    distinct, text_of_row = distinct_cells(dates)
    texts = distinct.to_pylist()
    fields = [_date_fields(text) for text in texts]
    readings = {o: np.array([_day(*field, o) for field in fields]) for o in ([order] if order else _ORDERS)}
    rows_per_text = np.bincount(text_of_row, minlength=len(texts))
    readable = {o: rows_per_text[np.isfinite(days)].sum() for o, days in readings.items()}
    # One corrupt date must not settle the matter: orders that read nearly every row stay in the running.
    orders = [o for o in readings if readable[o] >= 0.99 * max(readable.values())]
    if all(np.array_equal(readings[o], readings[orders[0]], equal_nan=True) for o in orders):
        return readings[orders[0]][text_of_row], orders[0] if len(orders) == 1 else None

    # In the right order the log runs on from one day to the next; in a wrong one it leaps a month or a year.
    runs_on = {o: int((np.diff(np.unique(readings[o])) == 1).sum()) for o in orders}
    best, second = sorted(orders, key=lambda o: -runs_on[o])[:2]
    within_days = np.nanmax(clock, initial=0) > np.nanmin(clock, initial=DAY_S)
    example = texts[int(np.argmax(np.abs(readings[best] - readings[second]) > 0))]
    if (within_days or runs_on[best] > 11) and runs_on[best] > 2 * runs_on[second]:
        return readings[best][text_of_row], best
    if "dmy" in orders and example.count(".") >= 2:  # dates with points are written day first
        return readings["dmy"][text_of_row], "dmy"
    flags = " or ".join(f"--date-order {o}" for o in orders)
    question = f"The dates, such as {example.strip()!r}, can be read in more than one way. Add {flags}."
    notes.ask(question, date_order=best)
    return readings[best][text_of_row], best


def _date_fields(text: str) -> tuple[list[str], int | None]:
    """A date's numbers, and its month if that is a word."""
    if len(text) > 50 or text.startswith("#"):
        return [], None
    words = [squeeze(word) for word in re.findall(r"[^\W\d_][^\s\d.,/_-]{2,}", text)]
    months = [n for word in words for name, n in _MONTH_NUMBERS if len(word) > 1 and name.startswith(word)]
    numbers = re.findall(r"[0-9]+", text)
    if len(numbers) == 1 and len(numbers[0]) == 8:
        numbers = [numbers[0][:4], numbers[0][4:6], numbers[0][6:]]
    return numbers, months[-1] if months else None


def _day(numbers: list[str], month: int | None, order: DateOrder) -> float:
    year_first = bool(numbers) and len(numbers[0]) == 4
    try:
        if month and len(numbers) == 2:
            year, day = numbers if year_first else reversed(numbers)
        elif len(numbers) == 2 and year_first and len(numbers[1]) == 3:  # a day of the year
            return (date(int(numbers[0]), 1, 1) + timedelta(int(numbers[1]) - 1) - _EPOCH).days
        else:
            fields = dict(zip("ymd" if year_first else order, numbers, strict=True))
            year, month, day = fields["y"], int(fields["m"]), fields["d"]
        century = 0 if len(year) > 2 else 2000 if int(year) < 69 else 1900
        return (date(century + int(year), month, int(day)) - _EPOCH).days
    except (ValueError, OverflowError):
        return np.nan
