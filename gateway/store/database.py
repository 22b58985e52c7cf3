"""The SQLite file: opening it, its schema version, and transactions that are on disk when they end."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from fieldcast.forecaster.errors import InputError

_SCHEMAS = ("schema.sql", "schema_2.sql")
SCHEMA_VERSION = len(_SCHEMAS)
APPLICATION_ID = 0x46434757  # "FCGW"


class Database:
    """One connection, which threads take in turn."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.RLock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            try:
                self._prepare(path)
            except BaseException:
                self._connection.close()
                raise
        except (sqlite3.Error, OSError) as error:
            raise InputError(f"Cannot use {path} as the gateway's database: {error}.") from error

    def _prepare(self, path: Path) -> None:
        [(version,)], [(owner,)] = self.run("PRAGMA user_version"), self.run("PRAGMA application_id")
        is_new = not self.run("SELECT 1 FROM sqlite_master LIMIT 1")
        if not is_new and owner != APPLICATION_ID:
            raise InputError(f"{path} is another program's database. Choose another with --database.")
        if version > SCHEMA_VERSION:
            raise InputError(
                f"{path} has schema {version}, and this Fieldcast reads schema {SCHEMA_VERSION}. "
                "Upgrade Fieldcast."
            )
        self.run("PRAGMA journal_mode = WAL")
        self.run("PRAGMA synchronous = FULL")  # a node forgets a reading once it has the receipt
        if steps := _SCHEMAS[0 if is_new else version :]:
            schema = "".join((files(__package__) / name).read_text("utf-8") for name in steps)
            self._connection.executescript(
                f"BEGIN; {schema} PRAGMA application_id = {APPLICATION_ID}; "
                f"PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;"
            )

    def run(self, statement: str, *values: Any) -> list[Any]:
        with self._lock:
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock, self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def close(self) -> None:
        with self._lock:
            self._connection.close()
