"""From a station's export to a log."""

from dataclasses import replace

import numpy as np

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend.channels import CHANNELS, NAME_PATTERN
from fieldcast.reader.columns.cells import decimal_mark
from fieldcast.reader.columns.conversion import ChannelValues
from fieldcast.reader.columns.rain import rain_unit, read_rain
from fieldcast.reader.columns.selection import read_channels
from fieldcast.reader.columns.units import THEN
from fieldcast.reader.formats.reshape import one_station, widen
from fieldcast.reader.formats.sources import Source, load_table
from fieldcast.reader.notes import Notes, taking_notes
from fieldcast.reader.options import ReadOptions, parse_duration
from fieldcast.reader.records import InspectedLog
from fieldcast.reader.resample import hold_changes, resample
from fieldcast.reader.summary import summarise
from fieldcast.reader.table import RawTable
from fieldcast.reader.time.clock import Clock, read_clock, time_columns
from fieldcast.reader.time.dates import iso_time
from fieldcast.reader.time.timeline import OrderedRows, build_timeline, first_clock_change

_EVERY_FOR_CHANGES = "10min"
_CHANNEL_ALIASES = {"rain": "rain_rate", "temp": "temperature", "wind": "wind_speed", "dewpoint": "dew_point"}


def read_log(source: Source, options: ReadOptions | None = None) -> InspectedLog:
    """Read a file, several files, a folder or a DataFrame. What cannot be known raises InputError."""
    with taking_notes() as notes:
        return _read(source, _with_channel_names(options or ReadOptions()), notes)


def _read(source: Source, options: ReadOptions, notes: Notes) -> InspectedLog:
    table = one_station(load_table(source, options, notes), options, notes)
    clock = read_clock(table, time_columns(table, options), options, notes)
    time_reference = "+".join(map(table.reference, clock.columns))
    timed = [table.columns.index(column) for column in clock.columns]
    table = table.keep_rows(clock.has_time)
    used_for_time = [table.columns[index] for index in timed]
    table = widen(table)
    free = [column for column in table.columns if column not in used_for_time]
    decimal = options.decimal or decimal_mark(free, notes)
    readings = read_channels(table, free, clock.times, decimal, options, notes)
    if unused := options.units.keys() - readings.keys() - options.columns.keys():
        raise InputError(
            f"--unit is set for {min(unused)}, which has no column. Add --column {min(unused)}=NAME."
        )

    timeline = build_timeline(clock.times)
    values = {channel: timeline.gather(reading.values) for channel, reading in readings.items()}
    _review_timeline(timeline, clock, readings, table, notes)
    rain = None
    if (reading := readings.get("rain_rate")) and (unit := reading.unit):
        shown = rain_unit(unit, reading.meanings, values["rain_rate"], timeline.cadence_s)
        name, is_total = reading.column.name, shown.base.endswith("counter")
        if "rain_rate" not in options.units:
            unit = shown
            if not (unit.base.endswith("/h") or reading.is_zero):
                kind = "a running total" if is_total else "the rain since the reading before"
                notes.append(f"Column {name!r} is taken as {kind} (--unit rain_rate={unit}).")
        elif is_total and shown != unit:
            notes.append(
                f"Column {name!r} looks like a running total. If it is, set --unit rain_rate={shown}."
            )
        rain = read_rain(timeline.times, values["rain_rate"], unit, reading.meanings, timeline.cadence_s)
        values["rain_rate"] = rain.rate
        readings["rain_rate"] = replace(reading, unit=unit)

    _ask_for_units(readings, clock, options, notes)
    read = [reading.column for reading in readings.values()]
    ignored = tuple(column.name for column in free if column not in read)
    summary = summarise(clock, timeline, readings, values, options, ignored)
    log = InspectedLog(timeline.times, values, timeline.cadence_s, clock.utc_offset_s, summary=summary)
    every = options.every
    if table.logs_changes and not every:
        every = _EVERY_FOR_CHANGES
        notes.append(f"The log records changes, so each value is held and read every {every} (--every).")
    if every and table.logs_changes:
        log = hold_changes(log, parse_duration(every), timeline, readings, rain)
    elif every:
        log = resample(log, parse_duration(every), rain)

    columns = {channel: table.reference(reading.column) for channel, reading in readings.items()}
    guesses = {
        "columns": {"time": time_reference} | options.columns | columns,
        "units": options.units
        | {channel: str(r.unit) for channel, r in readings.items() if r.unit and not r.is_zero}
        | {channel: text for channel, text in options.units.items() if THEN in text},
        "date_order": options.date_order or clock.date_order,
        "timezone": summary.timezone,
        "decimal": decimal,
        "every": every,
    }
    values = {channel: series for channel, series in log.values.items() if np.isfinite(series).any()}
    return replace(log, values=values, assumptions=tuple(notes), resolved=options.model_copy(update=guesses))


def _with_channel_names(options: ReadOptions) -> ReadOptions:
    """The options with `Wind speed`, `wind-speed` and `wind` all written as `wind_speed`."""

    def channel(typed: str) -> str:
        name = typed.strip().lower().replace("-", "_").replace(" ", "_")
        if not NAME_PATTERN.fullmatch(name):
            raise InputError(
                f"{typed!r} cannot name a channel. The built-in ones are: {', '.join(CHANNELS)}."
            )
        return _CHANNEL_ALIASES.get(name, name)

    columns = {channel(name): column.strip() for name, column in options.columns.items()}
    units = {channel(name): unit for name, unit in options.units.items()}
    return options.model_copy(update={"columns": columns, "units": units})


def _ask_for_units(
    readings: dict[str, ChannelValues], clock: Clock, options: ReadOptions, notes: Notes
) -> None:
    changes = any(reading.change for reading in readings.values())
    for channel, reading in readings.items():
        name, unit = reading.column.name, reading.unit
        if reading.doubt:
            notes.ask(reading.doubt, units={channel: str(unit)})
        if THEN in options.units.get(channel, ""):
            continue
        if change := reading.change:
            notes.ask(
                f"The {channel} in {name!r} changes from {change.first} to {change.second} at "
                f"{iso_time(clock.written[change.row])}. If it does not, give the same unit twice.",
                units={channel: f"{change.first}{THEN}{change.second}"},
            )
        elif changes and channel in ("wind_speed", "rain_rate", "rain_daily") and not reading.is_zero:
            notes.ask(
                f"The unit of {name!r} may change along with another column's. Give it before and after.",
                units={channel: f"{unit}{THEN}{unit}"},
            )


def _review_timeline(
    timeline: OrderedRows, clock: Clock, readings: dict[str, ChannelValues], table: RawTable, notes: Notes
) -> None:
    """Say which rows were dropped, and refuse a log that is really several."""
    if len(timeline.glitches):
        example = iso_time(clock.written[timeline.glitches[0]])
        notes.append(
            f"{len(timeline.glitches):,} row(s) with a clock glitch, such as {example}, are left out."
        )
    conflicts = max(timeline.conflicts(reading.values) for reading in readings.values())
    # Readings that are seconds apart share a time once a spreadsheet has dropped the seconds.
    if conflicts > max(2, len(timeline.times) // 4) and timeline.cadence_s > 60 and not table.logs_changes:
        raise InputError(
            f"{conflicts:,} times have several rows with different readings. If the log holds several "
            "stations, add --column station=NAME and --station. If the time of day or AM/PM is in another "
            "column, add --column time=DATE+TIME."
        )
    if conflicts:
        notes.append(f"At {conflicts:,} time(s) several rows disagree; the first is kept.")
    if clock.utc_offset_s is None:
        fullest = max((np.isfinite(reading.values) for reading in readings.values()), key=np.count_nonzero)
        change = first_clock_change(clock.written[fullest], timeline.cadence_s)
        # Once an hour, the repeated hour is a single row, which may as well have been written twice.
        if change is not None and (conflicts or timeline.cadence_s < 3600):
            notes.ask(
                f"The clock goes back an hour at {iso_time(change)}, as it does when daylight saving ends. "
                "Name its zone with --timezone, so that both passes of that hour are kept.",
                timezone="Europe/Berlin",
            )
