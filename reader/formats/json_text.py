"""Reads a table from JSON: an object on each line, an array of objects, or an object of arrays."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

import pandas as pd

from fieldcast.forecaster.errors import InputError
from fieldcast.reader.formats.delimited import report_skipped
from fieldcast.reader.words import squeeze

MAX_JSON_BYTES = 512 * 1024**2
_OPENING = re.compile(r'\s*(\[\s*)?\{\s*"')
_TWO_LINES = re.compile(r'\}\s*\n\s*\{\s*"')  # never within one document


def is_json(start: str) -> bool:
    return bool(_OPENING.match(start) or _TWO_LINES.search(start))


def read_json(stream: TextIO, notes: list[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """The table, and what stands beside it as the facts of a preamble."""
    text = stream.read(MAX_JSON_BYTES + 1).lstrip("\ufeff").replace("\0", "")
    if len(text) > MAX_JSON_BYTES:
        raise InputError(f"It holds more than the limit of {MAX_JSON_BYTES >> 20} MiB of JSON.")
    if _TWO_LINES.search(text):
        return pd.DataFrame(_objects_of_lines(text, notes)), {}
    fields = _flat({"": json.loads(text)})
    tables = list(_tables(fields))
    if not tables:
        raise InputError("The JSON holds no array of readings.")
    # Open-Meteo gives the unit of `hourly.rain` as `hourly_units.rain`.
    facts = {
        squeeze(re.sub(r"^\w*units\.(.*)", r"\1 units", key)): str(value)
        for key, value in fields.items()
        if not isinstance(value, list)
    }
    return max(tables, key=len), facts


def _objects_of_lines(text: str, notes: list[str]) -> list[dict[str, Any]]:
    records, skipped = [], []
    for line in filter(str.strip, text.split("\n")):
        try:
            records.append(_flat(json.loads(line)))
        except (ValueError, AttributeError):
            skipped.append(line[:60])
    report_skipped(skipped, len(records), "are not JSON objects", "Mend or delete them.", notes)
    return records


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """`{"wind": {"speed": 3}}` as `{"wind.speed": 3}`."""
    fields: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            fields |= _flat(value, f"{prefix}{key}." if key else prefix)
        else:
            fields[prefix + key] = value
    return fields


def _tables(fields: dict[str, Any]) -> Iterator[pd.DataFrame]:
    side_by_side: dict[tuple[str, int], dict[str, list[Any]]] = {}
    for key, value in fields.items():
        if isinstance(value, list) and value:
            if all(isinstance(item, dict) for item in value):
                yield pd.DataFrame(map(_flat, value))
            else:
                parent, _, name = key.rpartition(".")
                side_by_side.setdefault((parent, len(value)), {})[name] = value
    yield from (pd.DataFrame(columns) for columns in side_by_side.values() if len(columns) > 1)
