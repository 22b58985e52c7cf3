"""Tables that are not one station with a column for each quantity: several stations, and the long form."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fieldcast.forecaster.errors import InputError
from fieldcast.reader.columns.names import names_a_channel
from fieldcast.reader.columns.vocabulary import (
    LONG_FORM_NAMES,
    LONG_FORM_UNITS,
    LONG_FORM_VALUES,
    STATION_NAMES,
)
from fieldcast.reader.formats.known import SENSOR
from fieldcast.reader.notes import Notes
from fieldcast.reader.options import ReadOptions
from fieldcast.reader.table import Column, RawTable, distinct_cells
from fieldcast.reader.words import spellings, squeeze

MAX_QUANTITIES = 500


def _long_form_columns(table: RawTable) -> tuple[Column, Column] | None:
    """The columns of quantity names and of their values, if the table has them."""
    names, values = table.named(spellings(LONG_FORM_NAMES)), table.named(spellings(LONG_FORM_VALUES))
    if not names or not values or any(names_a_channel(column.name) for column in table.columns):
        return None
    return max(names, key=lambda column: sum(map(names_a_channel, set(column.sample)))), values[0]


def one_station(table: RawTable, options: ReadOptions, notes: Notes) -> RawTable:
    """The rows of the chosen station. A log with several needs the choice."""
    setting = options.columns.get("station")
    columns = [c for c in table.named(spellings(STATION_NAMES)) if c not in (_long_form_columns(table) or ())]
    columns += [column for column in table.columns if column.meaning == SENSOR]
    if setting:
        columns = [] if setting.lower() == "none" else [table.find(setting, "station")]
    known: list[str] = []
    for column in columns:
        distinct, name_of_row = distinct_cells(column.text())
        names = distinct.to_pylist()
        if options.station is not None:
            # A model without an id stands for all its ids, as a sensor takes a new one with new batteries.
            typed = options.station.strip().casefold()
            whole = [i for i, name in enumerate(names) if name.casefold() == typed]
            wanted = whole or [i for i, name in enumerate(names) if name.casefold().startswith(f"{typed}/")]
            if wanted:
                return table.keep_rows(np.isin(name_of_row, wanted))
        # A name on one row only is a footer or damage; the column's own name is a repeated header.
        counts, fewest = np.bincount(name_of_row), 1 if column.meaning == SENSOR else 2
        commonest = [i for i in np.argsort(-counts, kind="stable") if counts[i] >= fewest]
        stations = [names[i] for i in commonest if names[i] not in ("", column.name)]
        known += stations
        if options.station is None and len(stations) > 1:
            notes.ask(
                f"Column {column.name!r} names {len(stations):,} stations: {', '.join(stations[:20])}. "
                "Choose one with --station, or add --column station=none if they are the same.",
                station=stations[0],
            )
            return table.keep_rows(name_of_row == names.index(stations[0]))
    if options.station is not None:
        hint = (
            f"It has: {', '.join(known[:20])}." if known else "Name their column with --column station=NAME."
        )
        raise InputError(f"The log has no station {options.station!r}. {hint}")
    return table


def widen(table: RawTable) -> RawTable:
    """A table in the long form with a column for each quantity; any other table as it is."""
    if not (found := _long_form_columns(table)):
        return table
    names, values = found
    units = table.named(spellings(LONG_FORM_UNITS))[:1]
    quantities, quantity_of_row = distinct_cells(names.text())
    if len(quantities) > MAX_QUANTITIES:
        raise InputError(
            f"Column {names.name!r} names {len(quantities):,} quantities; the limit is {MAX_QUANTITIES}. "
            "Export the weather sensors alone."
        )
    columns = [column for column in table.columns if column not in (names, values, *units)]
    cells = values.text()
    for index, quantity in enumerate(quantities.to_pylist()):
        own = pa.array(quantity_of_row == index)
        stated = set(pc.unique(units[0].text().filter(own)).to_pylist()) - {None, ""} if units else set()
        if len(stated) > 1 and names_a_channel(quantity):
            raise InputError(f"{quantity!r} is logged in several units: {' and '.join(sorted(stated))}.")
        if quantity not in ("", names.name):
            columns.append(Column(quantity, pc.if_else(own, cells, None), min(stated, default="")))
    return replace(table, columns=columns, long_form=True, logs_changes=squeeze(values.name) == "state")
