"""Finished cells and board costs on disk: JSON and arrays, a file each, named by all that they depend on."""

import hashlib
import json
import os
import zipfile
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import numpy as np

from fieldcast.forecaster.errors import InputError
from fieldcast.research.study.results import BoardCost, Cell, CellResult, TargetForecasts

Outcome = CellResult | BoardCost
CELLS_FOLDER = "cells"
_OURS = (".codegen", ".firmware", ".forecaster", ".hil", ".pipeline", ".research", ".trainer")
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "statsmodels", "keras", "tensorflow", "m2cgen")
_SERIES = ("truth", "forecast", "persistence")
_DAMAGE = (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile, zlib.error)


def key_of(*facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()[:32]


@cache
def code_key() -> str:
    """Of our own files, whose version number stays the same through many edits, and of the libraries."""
    sources = [
        hashlib.sha256(path.read_bytes()).hexdigest()
        for package in _OURS
        for folder in import_module(f"fieldcast{package}").__path__
        for path in sorted(Path(folder).rglob("[!.]*"))
        if path.is_file() and "__pycache__" not in path.parts
    ]
    return key_of(sources, [[each.version for each in distributions(name=name)] for name in _LIBRARIES])[:12]


@dataclass(frozen=True)
class Cache:
    folder: Path

    def clear(self, *, keep_current: bool = False) -> None:
        """Deletes the results, or only those of other code. A file that does not read as one is not ours."""
        for path in self.folder.glob("*.npz"):
            if not (keep_current and path.name.startswith(code_key())) and _read(path):
                path.unlink(missing_ok=True)
        with suppress(OSError):
            self.folder.rmdir()

    def _path(self, key: str) -> Path:
        return self.folder / f"{code_key()}-{key}.npz"

    def save(self, key: str, outcome: Outcome) -> None:
        arrays: dict[str, Any] = {}
        if isinstance(outcome, CellResult):
            units = [(name, each.unit, each.circular) for name, each in outcome.targets.items()]
            record = asdict(replace(outcome, targets={})) | {"targets": units}
            arrays["series"] = [
                [getattr(each, name) for name in _SERIES] for each in outcome.targets.values()
            ]
        else:
            record = asdict(outcome)
        # Not through `replacing`, which would take a damaged result for a user's edit, and refuse.
        draft = self._path(key).with_suffix(f".{os.getpid()}.part")
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                np.savez_compressed(file, record=json.dumps(record), **arrays)
            draft.replace(self._path(key))
        except OSError as error:
            raise InputError(f"Cannot write in {self.folder}: {error.strerror or error}.") from error
        finally:
            with suppress(OSError):
                draft.unlink()

    def load(self, key: str) -> Outcome | None:
        """None also for a damaged file, whose work is then done again."""
        return _read(self._path(key))


def _read(path: Path) -> Outcome | None:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
            record = json.loads(saved["record"].item())
            if "cell" not in record:
                return BoardCost(**record)
            record["targets"] = {
                name: TargetForecasts(unit, circular, *series)
                for (name, unit, circular), series in zip(record["targets"], saved["series"], strict=True)
            }
        return CellResult(**record | {"cell": Cell(**record["cell"]), "notes": tuple(record["notes"])})
    except _DAMAGE:
        return None
