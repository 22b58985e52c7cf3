"""Time zones: reading their names, and moving a local clock to UTC."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from fieldcast.forecaster.errors import InputError
from fieldcast.reader.columns.vocabulary import ZONE_HOURS

_OFFSET = re.compile(r"(?:utc|gmt)?\s*([-+]?)(\d\d?)(?::?([0-5]\d)|(\.\d+))?")
_ZONE_IN_TEXT = re.compile(
    r"(?i:UTC|GMT) ?[-+]\d\d?(?::?\d\d)?|[A-Z][a-z]+(?:/[A-Za-z_-]+)+|(?:(?i:UTC|GMT)|\b[A-Z]{3,4}\b)(?! \d)"
)


def offset_in(text: str) -> int | None:
    """Seconds east of Greenwich in `+05:30`, `GMT-7`, `CET` and the like."""
    text = text.strip().lower().replace("\u2212", "-")
    if text in ZONE_HOURS:
        return ZONE_HOURS[text] * 3600
    if not (match := _OFFSET.fullmatch(text)) or int(match[2]) > 14:
        return None
    seconds = round((int(match[2]) + float(match[4] or 0)) * 3600) + int(match[3] or 0) * 60
    return -seconds if match[1] == "-" else seconds


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


def find_zone(text: str) -> tzinfo | None:
    if (offset := offset_in(text)) is not None:
        return timezone(timedelta(seconds=offset))
    name = _zone_names().get(text.strip().lower().replace(" ", "_"))
    return ZoneInfo(name) if name else None


def parse_zone(text: str) -> tzinfo:
    """The zone of a `--timezone` setting."""
    if zone := find_zone(text):
        return zone
    raise InputError(f"--timezone {text} is not known. Give a name such as Europe/Berlin, or UTC-07:00.")


def stated_zone(headings: list[str], facts: dict[str, str]) -> tzinfo | None:
    """The zone that the time's heading or the preamble gives."""
    texts = [text for heading in headings for text in _ZONE_IN_TEXT.findall(heading)]
    if re.fullmatch(r"-?\d{1,5}", seconds := facts.get("utcoffsetseconds", "")):
        texts.append(f"{int(seconds) / 3600:.4f}")
    texts += [facts[key] for key in ("timezone", "utcoffset", "tz", "zeitzone") if key in facts]
    return next(filter(None, map(find_zone, texts)), None)


def standard_offset(zone: tzinfo, year: int) -> int:
    """The zone's offset without daylight saving, which is in January or in July."""
    offsets = (datetime(year, month, 1, tzinfo=UTC).astimezone(zone).utcoffset() for month in (1, 7))
    return int(min(offset or timedelta() for offset in offsets).total_seconds())


def to_utc(local: np.ndarray, zone: tzinfo) -> np.ndarray:
    """Seconds on the zone's clock, oldest row first, as seconds in UTC."""
    if (fixed := zone.utcoffset(None)) is not None:
        return local - int(fixed.total_seconds())
    clock = pd.DatetimeIndex(local.astype("datetime64[s]"))

    def utc(in_summer: bool) -> np.ndarray:
        summer = np.full(len(local), in_summer)
        return clock.tz_localize(zone, ambiguous=summer, nonexistent="shift_forward").as_unit("s").asi8

    early, late = utc(True), utc(False)
    # Where the clock goes back, a time that it has shown already belongs to the second pass.
    twice = np.flatnonzero(early != late)
    nights = local[twice] // 86400
    latest_before = pd.Series(local[twice]).groupby(nights).cummax().groupby(nights).shift()
    second_pass = twice[local[twice] <= latest_before.to_numpy()]
    early[second_pass] = late[second_pass]
    skipped = np.asarray(
        clock.tz_localize(zone, ambiguous=np.ones(len(local), bool), nonexistent="NaT").isna()
    )
    if skipped.any() and np.isin(local[skipped] + 3600, local).any():
        fixed_zone = timezone(timedelta(seconds=standard_offset(zone, clock[skipped][0].year)))
        raise InputError(
            f"The log has a reading at {clock[skipped][0]}, a time that daylight saving skips in {zone}. "
            f"If its clock stays on standard time, use --timezone {fixed_zone}."
        )
    return early
