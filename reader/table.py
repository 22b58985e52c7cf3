"""A log as named columns of cells, whatever kind of file it came from."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fieldcast.forecaster.errors import InputError
from fieldcast.reader.words import squeeze

SAMPLE_ROWS = 200


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: pa.ChunkedArray  # text, unless the source stores numbers and times as such
    unit_text: str = ""  # from the rows below the name, or from the preamble
    meaning: str = ""  # from a legend or a known format, where the name does not tell

    @property
    def wording(self) -> str:
        """The words that say what the column holds."""
        return self.meaning or self.name

    def is_among(self, names: frozenset[str]) -> bool:
        return squeeze(self.name) in names

    def text(self) -> pa.ChunkedArray:
        text = pc.utf8_trim_whitespace(self.cells.cast(pa.string()))
        return text.fill_null("") if text.null_count else text

    @cached_property
    def sample(self) -> list[str]:
        """Cells that are not empty, as text, from the whole length of the column."""
        stride = max(1, len(self.cells) // SAMPLE_ROWS) | 1  # odd, so as not to follow a daily pattern
        cells = (self.cells[row].as_py() for row in range(0, len(self.cells), stride))
        return [text for cell in cells if cell is not None and (text := str(cell).strip())]


@dataclass(frozen=True)
class RawTable:
    columns: list[Column]
    facts: dict[str, str] = field(default_factory=dict)  # the preamble's squeezed keys and their values
    long_form: bool = False  # each row holds one reading, and the other columns are null
    logs_changes: bool = False  # a value holds until the next row that has one

    def keep_rows(self, wanted: np.ndarray) -> Self:
        if wanted.all():
            return self
        mask = pa.array(wanted)
        return replace(self, columns=[replace(c, cells=c.cells.filter(mask)) for c in self.columns])

    def named(self, names: frozenset[str]) -> list[Column]:
        return [column for column in self.columns if column.is_among(names)]

    def matches(self, reference: str) -> list[Column]:
        """The columns that a user may mean by a name or a number from 1."""
        if exact := [column for column in self.columns if column.name == reference]:
            return exact
        if reference.isdecimal():
            return [c for number, c in enumerate(self.columns, 1) if str(number) == reference]
        typed = reference.strip().casefold()
        return [c for c in self.columns if c.name.casefold() == typed] or [
            c for c in self.columns if squeeze(typed) and squeeze(typed) in map(squeeze, _short_names(c.name))
        ]

    def find(self, reference: str, role: str) -> Column:
        found = self.matches(reference)
        if len(found) != 1:
            problem = "Several columns are called" if found else "There is no column"
            raise InputError(f"{problem} {reference!r} (--column {role}=...). {self.listing()}")
        return found[0]

    def reference(self, column: Column) -> str:
        """What `find` takes to give this column back."""
        usable = self.matches(column.name) == [column] and "+" not in column.name
        return (
            column.name if usable and column.name.lower() != "none" else str(self.columns.index(column) + 1)
        )

    def listing(self, most: int = 40) -> str:
        """The columns with their numbers and a value of each, for a message."""
        entries = [
            f"{number} {column.name[:40]!r} ({''.join(column.sample[:1])[:25]})"
            for number, column in enumerate(self.columns[:most], 1)
        ]
        return f"The columns are: {', '.join(entries)}{', ...' if len(self.columns) > most else ''}."


def _short_names(name: str) -> tuple[str, ...]:
    """A name whole, and without the unit or serial number that follows it."""
    return name, name.split("(")[0], name.split("[")[0], name.split(",")[0]


def distinct_cells(cells: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The different texts among the cells, and each cell's index into them. Null counts as empty.

    Logs repeat themselves, so parsing each text once is far quicker than parsing each cell.
    """
    encoded = pc.dictionary_encode(cells.fill_null("")).combine_chunks()
    return encoded.dictionary, encoded.indices.to_numpy()
