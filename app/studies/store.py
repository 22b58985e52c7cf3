"""Finished cells and board costs on disk: JSON and arrays, a file each, named by all that they depend on."""

import hashlib
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fieldcast.forecaster.files import replacing
from fieldcast.studies.results import BoardCost, Cell, CellResult, TargetForecasts

Outcome = CellResult | BoardCost
_SERIES = ("truth", "forecast", "persistence")
_DAMAGE = (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile, zlib.error)


def key_of(*facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Store:
    folder: Path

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
        with replacing(self.folder / f"{key}.npz") as draft:
            np.savez_compressed(draft, record=json.dumps(record), **arrays)

    def load(self, key: str) -> Outcome | None:
        """None also for a damaged file, whose work is then done again."""
        try:
            with (self.folder / f"{key}.npz").open("rb") as file, np.load(file, allow_pickle=False) as saved:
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
