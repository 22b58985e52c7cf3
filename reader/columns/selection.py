"""Chooses the column and unit of each channel, and converts its values."""

import re
from dataclasses import replace
from shlex import quote

import numpy as np

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.reader.columns.cells import Numbers, parse_numbers
from fieldcast.reader.columns.conversion import ChannelValues, ColumnMatch, convert
from fieldcast.reader.columns.inference import Evidence
from fieldcast.reader.columns.names import hints_at, read_label
from fieldcast.reader.columns.unit_changes import find_change, in_one_unit
from fieldcast.reader.columns.units import THEN, parse_unit
from fieldcast.reader.columns.vocabulary import OTHER_UNIT_LAYOUTS
from fieldcast.reader.notes import Notes
from fieldcast.reader.options import DecimalMark, ReadOptions
from fieldcast.reader.table import Column, RawTable
from fieldcast.reader.words import MEANINGS, spellings, squeeze

# A pressure's size gives its unit away, and that helps with the temperature, and both with the rest.
_INFERENCE_ORDER = ("pressure", "temperature", "dew_point", "rain_daily")


def read_channels(
    table: RawTable,
    free: list[Column],
    times: np.ndarray,
    decimal: DecimalMark,
    options: ReadOptions,
    notes: Notes,
) -> dict[str, ChannelValues]:
    """Every channel that the `free` columns hold, in the channel table's order, then the user's own."""
    asked = {
        channel: table.find(reference, channel)
        for channel, reference in options.columns.items()
        if channel not in ("time", "station") and reference.lower() != "none"
    }
    chosen: dict[str, ColumnMatch] = {}
    for channel in CHANNELS:
        columns = [asked[channel]] if channel in asked else []
        if channel not in options.columns:
            # Daily rain is also a source of the rate.
            taken = [
                column for name, column in asked.items() if {name, channel} != {"rain_rate", "rain_daily"}
            ]
            columns = _named_for(channel, [column for column in free if column not in taken], table, notes)
        if best := _best(channel, columns, table, decimal, options, notes):
            chosen[channel] = best

    readings = _with_units(chosen, table, times, options, notes)
    for channel, column in asked.items():
        if channel not in CHANNELS:
            numbers = parse_numbers(column, channel, decimal, options.missing)
            _report_unreadable(channel, column, numbers, notes)
            if np.isfinite(numbers.values).any():
                readings[channel] = ChannelValues(column, numbers.values, unreadable=numbers.unreadable)
    notes += [f"Column {asked[c].name!r} gives no {c}." for c in asked if c not in readings]
    if not readings:
        example = next((c.name for c in free if c.name.isidentifier() and re.search(r"\d", c.name)), "2")
        problem = (
            f"No column has readings under a name for outdoor weather. Say which is which. {table.listing()}"
        )
        notes.ask(problem, columns={"temperature": example})
        raise InputError(problem)
    _report_left_out(free, readings, table, options, notes)
    if "temperature" not in readings and "temperature" not in options.columns:
        notes.append(
            "No column is read as the air temperature. If one holds it, add --column temperature=NAME."
        )
    return readings


def _with_units(
    chosen: dict[str, ColumnMatch], table: RawTable, times: np.ndarray, options: ReadOptions, notes: Notes
) -> dict[str, ChannelValues]:
    units = {channel: unit for channel, c in chosen.items() if (unit := c.numbers.unit or c.label.unit)}
    changes = {c: found for c in chosen if (found := find_change(c, chosen[c].numbers.values, times))}
    for channel, match in list(chosen.items()):
        setting = options.units.get(channel)
        pair = [parse_unit(text, channel) for text in setting.split(THEN, 1)] if setting else []
        if channel in changes and len(pair) < 2:
            pair = [changes[channel].first, changes[channel].second]
        if pair:
            units[channel] = pair[0]
        # Wind and rain do not show their own change, so they follow that of another channel.
        if len(set(pair)) == 2 and (change := changes.get(channel) or next(iter(changes.values()), None)):
            values = in_one_unit(match.numbers.values, pair[0], pair[1], change.in_second)
            chosen[channel] = replace(match, numbers=replace(match.numbers, values=values))
        elif len(set(pair)) == 2:
            raise InputError(f"No column shows where the {channel} changes its unit. Give one unit for it.")
    other_layout = bool(table.named(spellings(OTHER_UNIT_LAYOUTS)))
    readings, assumed = {}, []
    for channel in dict.fromkeys(c for c in (*_INFERENCE_ORDER, *CHANNELS) if c in chosen):
        reading = convert(
            channel, chosen[channel], Evidence(units, other_layout), channel in options.units, notes
        )
        if reading and reading.unit:
            readings[channel] = replace(reading, change=changes.get(channel))
            if channel not in units and not reading.is_zero:
                units[channel] = reading.unit
                if reading.unit.base not in ("%", "°"):
                    assumed.append(f"{reading.unit} for {reading.column.name!r}")
        else:
            units.pop(channel, None)  # no evidence for the others
    if assumed:
        notes.append(f"Units that the log does not state are assumed: {', '.join(assumed)} (--unit).")
    return {channel: readings[channel] for channel in CHANNELS if channel in readings}


def _report_left_out(
    free: list[Column],
    readings: dict[str, ChannelValues],
    table: RawTable,
    options: ReadOptions,
    notes: Notes,
) -> None:
    """Name the columns that look like a channel which the log is read without."""
    read = [reading.column for reading in readings.values()]
    unread = [c for c in free if c not in read and not any(repr(c.name) in note for note in notes)]
    for channel in CHANNELS:
        if channel in readings or channel in options.columns or channel == "rain_daily":
            continue
        alike = [column for column in unread if hints_at(column.name, column.unit_text, channel)]
        if empty := [column for column in alike if read_label(column.name, column.unit_text, channel).fits]:
            notes.append(f"Column {empty[0].name!r} is not read as {channel}: it has no readings.")
        elif alike:
            names = ", ".join(repr(column.name) for column in alike[:5])
            flag = f"--column {channel}={quote(table.reference(alike[0]))}"
            notes.append(f"The {channel} is not read from {names}. If that is wrong, add {flag}.")


def _named_for(channel: str, columns: list[Column], table: RawTable, notes: Notes) -> list[Column]:
    named = [column for column in columns if read_label(column.wording, column.unit_text, channel).fits]
    kinds = (value for key, value in table.facts.items() if key.endswith(("type", "location")))
    if named and channel != "pressure" and any(MEANINGS.get(squeeze(kind)) == "indoor" for kind in kinds):
        notes.append(f"The log is from an indoor sensor, so {named[0].name!r} is not read as {channel}.")
        return []
    return named


def _best(
    channel: str,
    columns: list[Column],
    table: RawTable,
    decimal: DecimalMark,
    options: ReadOptions,
    notes: Notes,
) -> ColumnMatch | None:
    """Of the columns with the best name that hold numbers, the one to read."""
    labels = {column: read_label(column.wording, column.unit_text, channel) for column in columns}
    wordy = None
    for rank in sorted({label.rank for label in labels.values()}):
        candidates = []
        for column in (column for column in columns if labels[column].rank == rank):
            numbers = parse_numbers(column, channel, decimal, options.missing)
            if valid := int(np.count_nonzero(np.isfinite(numbers.values))):
                candidates.append(ColumnMatch(column, labels[column], numbers, valid))
            elif numbers.unreadable:
                wordy = f"Column {column.name!r} is not read as {channel}: it holds {numbers.example!r}."
        if not candidates:
            continue
        candidates.sort(key=lambda c: (c.label.unit is None, -c.valid, c.column.name.lower()))
        best, *rivals = candidates
        sensors = [
            c for c in rivals if c.label.sensor != best.label.sensor or c.column.name == best.column.name
        ]
        if sensors:
            names = ", ".join(repr(c.column.name) for c in (best, *sensors))
            notes.ask(
                f"Several columns may be the {channel}: {names}. Choose one, or none.",
                columns={channel: table.reference(best.column)},
            )
        if channel not in options.columns and (rivals or best.label.unknown_words):
            notes.append(
                f"Column {best.column.name!r} is taken as {channel}; --column {channel}=... changes that."
            )
        _report_unreadable(channel, best.column, best.numbers, notes)
        return best
    notes += [wordy] if wordy else []
    return None


def _report_unreadable(channel: str, column: Column, numbers: Numbers, notes: Notes) -> None:
    if not numbers.unreadable:
        return
    problem = (
        f"{numbers.unreadable:,} cell(s) of {column.name!r} are not numbers, such as {numbers.example!r}"
    )
    if numbers.unreadable > max(2, np.isfinite(numbers.values).sum() // 20):
        notes.ask(
            f"{problem}. If that means a missing value, add --missing {quote(numbers.example)}; to do "
            f"without the column, add --column {channel}=none.",
            missing=[numbers.example],
        )
    notes.append(f"{problem}; they count as missing.")
