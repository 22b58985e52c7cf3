"""The reader's settings: the `[log]` table of fieldcast.toml. Each one overrides a guess."""

import re
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from fieldcast.forecaster.errors import InputError

DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal[".", ","]

_SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "second"), 1),
    **dict.fromkeys(("m", "min", "minute"), 60),
    **dict.fromkeys(("h", "hr", "hour"), 3600),
    **dict.fromkeys(("d", "day"), 86400),
}
_DURATION_PART = re.compile(rf"(\d{{1,9}}(?:\.\d+)?) *({'|'.join(_SECONDS_IN)})s?(?![a-z])(?<!ms) *")


def listed(value: Any) -> Any:
    """A repeatable setting may be given as one value."""
    return value if isinstance(value, list | tuple) else [value]


def parse_duration(text: str) -> int:
    """Seconds in a duration such as `10min`, `1.5 hours` or `1h30m`."""
    lowered = text.strip().lower()
    seconds = sum(float(count) * _SECONDS_IN[unit] for count, unit in _DURATION_PART.findall(lowered))
    if _DURATION_PART.sub("", lowered) or seconds < 1 or abs(seconds - round(seconds)) > 1e-6:
        raise InputError(f"{text!r} is not a duration in whole seconds, such as 30s, 10min, 6h or 1d.")
    return round(seconds)


class ReadOptions(BaseModel):
    """How to read a log. Whatever is left out is worked out from the file."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    columns: dict[str, str] = Field(
        default_factory=dict,
        description="CHANNEL=COLUMN, by name or number from 1; 'none' drops the channel, a new name "
        "declares your own, and 'time' takes several columns joined by +",
    )
    units: dict[str, str] = Field(
        default_factory=dict,
        description="CHANNEL=UNIT, such as wind_speed=km/h; rain_rate is mm/h (a rate), mm (per reading) "
        "or mm-counter (a running total), and likewise with in",
    )
    date_order: DateOrder | None = Field(default=None, description="order of day, month and year in dates")
    time_format: str | None = Field(
        default=None, description="strptime format of the time, such as '%d%b%Y %H%M'"
    )
    timezone: str | None = Field(
        default=None, description="zone of the log's clock, such as Europe/Berlin or UTC-07:00"
    )
    station: str | None = Field(default=None, description="the station to read from a log that holds several")
    sheet: str | None = Field(default=None, description="the sheet of a workbook, by name or number from 1")
    separator: str | None = Field(
        default=None, description="what parts the columns: one character, tab or space"
    )
    decimal: DecimalMark | None = Field(default=None, description="the decimal mark")
    encoding: str | None = Field(default=None, description="text encoding, if not UTF-8: cp1252, utf-16, ...")
    missing: tuple[str, ...] = Field(default=(), description="a further code that stands for a missing value")
    every: str | None = Field(default=None, description="resample to this cadence, such as 10min")
