"""What the reader hands back."""

from dataclasses import asdict, dataclass, field
from typing import Any

from fieldcast.forecaster.station_log import StationLog
from fieldcast.reader.options import ReadOptions


@dataclass(frozen=True)
class ChannelSummary:
    column: str
    unit: str  # as the file has it
    valid: int
    mean: float  # of the possible values, in the channel's own unit
    missing: int = 0
    unreadable: int = 0  # cells that are neither a number nor a missing-value code
    out_of_range: int = 0  # among the valid ones; left for the node's cleaning to reject


@dataclass(frozen=True)
class LogSummary:
    """The file as read: before duplicates and clock glitches are dropped, and before resampling."""

    rows: int = 0
    first: str = ""  # ISO 8601, on the log's own clock
    last: str = ""
    cadence_s: int = 0
    channels: dict[str, ChannelSummary] = field(default_factory=dict)
    time_column: str = ""
    timezone: str | None = None
    gaps: int = 0
    longest_gap_s: int = 0
    duplicates: int = 0
    clock_glitches: int = 0
    rows_without_time: int = 0
    ignored_columns: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"ignored_columns": list(self.ignored_columns)}


@dataclass(frozen=True, eq=False)
class InspectedLog(StationLog):
    """With what the reader found, and the settings that would read it the same way again."""

    summary: LogSummary = field(default_factory=LogSummary)
    resolved: ReadOptions = field(default_factory=ReadOptions)
