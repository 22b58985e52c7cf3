"""Formats whose makers document what their files leave out. Each is a row of `FORMATS`."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow.compute as pc

from fieldcast.forecaster.errors import InputError
from fieldcast.reader.columns.cells import parse_numbers
from fieldcast.reader.table import Column, RawTable
from fieldcast.reader.words import spellings

SENSOR = "sensor"  # the meaning of a column that is made up here, to tell sensors apart


@dataclass(frozen=True)
class KnownFormat:
    """Columns are given by their squeezed names, parted by spaces."""

    marks: str  # a table with all these columns is of this format
    when: tuple[str, float, float] | None = None  # provided that this column stays within these bounds
    units: dict[str, str] = field(default_factory=dict)  # of the columns that state none
    meanings: dict[str, str] = field(default_factory=dict)  # where the name misleads
    only: tuple[str, str, str] | None = None  # these columns count only where that one matches the pattern
    sensor: str = ""  # the columns that together name a sensor


def _weewx(system: int, temperature: str, pressure: str, wind: str, rain: str) -> KnownFormat:
    units = {"outtemp dewpoint": temperature, "pressure barometer altimeter": pressure, "windspeed": wind}
    return KnownFormat(
        "usunits", ("usunits", system, system), units | {"rain": rain, "rainrate": f"{rain}/h"}
    )


def _noaa_lcd(pressures: tuple[float, float], temperature: str, wind: str, rain: str) -> KnownFormat:
    units = {"hourlydrybulbtemperature hourlydewpointtemperature": temperature, "hourlywindspeed": wind}
    return KnownFormat(
        "reporttype", ("hourlystationpressure", *pressures), units | {"hourlyprecipitation": rain}
    )


FORMATS = (
    _weewx(1, "°F", "inHg", "mph", "in"),
    _weewx(16, "°C", "hPa", "km/h", "cm"),
    _weewx(17, "°C", "hPa", "m/s", "mm"),
    KnownFormat("usunits", meanings={"pressure": "station pressure", "barometer": "sea level pressure"}),
    _noaa_lcd((15, 35), "°F", "mph", "in"),
    _noaa_lcd((500, 1100), "°C", "m/s", "mm"),
    # NOAA's special reports hold rain that the next routine one counts again.
    KnownFormat(
        "reporttype hourlyprecipitation",
        meanings={"dailyprecipitation monthlytotalliquidprecipitation dailyaveragewindspeed": "summary"},
        only=("hourlyprecipitation", "reporttype", "FM-15|SAO$"),
    ),
    # Meteostat is metric unless it is asked otherwise, which shows in the temperature.
    KnownFormat("wspd wpgt prcp", ("temp", -60, 45), {"wspd": "km/h", "prcp": "mm"}),
    KnownFormat(  # the hourly files of the Deutscher Wetterdienst
        "stationsid messdatum",
        units={"f": "m/s", "d": "°", "r1": "mm"},
        meanings={"f": "wind speed", "d": "wind direction", "r1": "rain", "p0": "station pressure"},
    ),
    KnownFormat(  # rtl_433
        "time model",
        units={"rainmm": "mm", "rainin": "in"},
        meanings={"rainmm rainin": "rain counter"},
        sensor="model id channel",
    ),
)


def with_known_format(table: RawTable) -> RawTable:
    for known in FORMATS:
        if _is_of(table, known):
            table = replace(table, columns=[_explained(column, table, known) for column in table.columns])
            if parts := [c for name in known.sensor.split() for c in table.named(spellings(name))]:
                names = pc.binary_join_element_wise(*(c.text() for c in parts), "/")
                sensor = Column("/".join(c.name for c in parts), pc.utf8_rtrim(names, "/"), meaning=SENSOR)
                table = replace(table, columns=[*table.columns, sensor])
    return table


def _is_of(table: RawTable, known: KnownFormat) -> bool:
    if not all(table.named(spellings(mark)) for mark in known.marks.split()):
        return False
    if not known.when:
        return True
    name, low, high = known.when
    for column in table.named(spellings(name))[:1]:
        values = parse_numbers(column, name, ".", ()).values
        codes = [other.when[1] for other in FORMATS if other.when and other.when[0] == name]
        values = values[np.isin(values, codes) if low == high else np.isfinite(values)]
        within = (values >= low) & (values <= high)
        if low == high and within.any() and not within.all():
            raise InputError(
                f"The log changes its units: {column.name!r} is both {low} and {values[~within][0]:g}. "
                "Convert it to one system, or read one part of it."
            )
        return bool(within.sum() > 0.99 * len(values))
    return False


def _explained(column: Column, table: RawTable, known: KnownFormat) -> Column:
    def entry(entries: dict[str, str]) -> str:
        return next((text for names, text in entries.items() if column.is_among(spellings(names))), "")

    cells = column.cells
    if known.only and column.is_among(spellings(known.only[0])):
        kinds = table.named(spellings(known.only[1]))[0].text()
        cells = pc.if_else(pc.match_substring_regex(kinds, known.only[2]), cells, None)
    unit_text, meaning = column.unit_text or entry(known.units), entry(known.meanings) or column.meaning
    return replace(column, cells=cells, unit_text=unit_text, meaning=meaning)
