"""A trained forecaster with the record of its training, and its file: a zip of JSON and NumPy arrays."""

import hashlib
import io
import json
import lzma
import re
import tokenize
import zipfile
import zlib
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from fieldcast.forecaster.errors import CheckError, InputError
from fieldcast.forecaster.files.folder import replacing, writing_folder
from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.ir import quantise
from fieldcast.forecaster.migration import from_format_1
from fieldcast.forecaster.schema import describe, rebuild
from fieldcast.forecaster.vetting import holds_numbers, require, vet

FORMAT_VERSION = 2
SUFFIX = ".fieldcast"
MAX_UNPACKED_BYTES = 512 * 2**20
_INDEX, _TFLITE = "bundle.json", "model.tflite"
_UNIX = 3  # as a zip file names it
_MODEL_NAME = re.compile(r"\w[\w+.-]{0,63}", re.ASCII)  # it becomes part of file names
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    tokenize.TokenError,  # this and the next two: from the header of an array
    SyntaxError,
    MemoryError,
    ArithmeticError,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    RuntimeError,
)


@dataclass(frozen=True)
class Split:
    name: str
    rows: int
    first: str
    last: str
    months: tuple[str, ...]
    ranges: dict[str, tuple[float, float] | None]


@dataclass(frozen=True)
class Budget:
    """Limits on the forecaster's own cost on one board."""

    board: str
    core: str  # the emulated board whose costs stand for it
    unit: str
    flash_bytes: int
    ram_bytes: int
    step_count: int | None = None  # the worst step, in `unit`

    def overruns(self, flash: int, ram: int, step: int) -> list[str]:
        figures = (
            (flash, self.flash_bytes, "B of flash"),
            (ram, self.ram_bytes, "B of RAM"),
            (step, self.step_count, self.unit),
        )
        return [
            f"{used:,} {unit}, over the budget of {limit:,}"
            for used, limit, unit in figures
            if limit and used > limit
        ]


@dataclass(frozen=True)
class FrontPoint:
    """A design that the search weighed. Its costs are estimates, for the first budget's board."""

    flash_bytes: int
    ram_bytes: int
    step_count: int
    error: float | None  # over persistence's, on validation data, of what the search chose among


@dataclass(frozen=True)
class Search:
    budgets: tuple[Budget, ...]
    layout: str
    chosen: FrontPoint
    front: tuple[FrontPoint, ...]


@dataclass(frozen=True)
class Training:
    model: str
    trained_on: str  # a scenario
    seed: int
    data_hash: str
    history: float
    refit: bool
    splits: tuple[Split, ...]
    notes: tuple[str, ...]
    versions: dict[str, str]
    # Per output, on the clean test block and before any refit: the MAE, and persistence's.
    test_mae: tuple[tuple[float | None, float | None], ...] = ()
    search: Search | None = None
    pooled: bool = False  # trained on several sites
    log_name: str = ""  # without its folder; format 1 has none


@dataclass(frozen=True, eq=False)
class Bundle:
    forecaster: Forecaster
    training: Training
    probe: np.ndarray  # typical rows of features
    max_distance: np.ndarray  # per result: how far, in mean counts, integers may stray from floats on them
    tflite: bytes | None = None  # the LSTM layer, for TFLite Micro
    fallbacks: tuple["Bundle", ...] = ()  # ever smaller, for when a real image misses its budget

    def layout_for(self, layout: str) -> str:
        """`auto` is the layout that the search chose, if there was one."""
        return self.training.search.layout if layout == "auto" and self.training.search else layout

    def model_hash(self, backend: str, layout: str) -> int:
        """Identifies the generated code: its forecasts, its state and its cost."""
        arrays: dict[str, np.ndarray] = {}
        digest = hashlib.sha256(
            json.dumps([backend, self.layout_for(layout), describe(self.forecaster, arrays)]).encode()
        )
        for array in arrays.values():
            digest.update(array.tobytes())
        return int.from_bytes(digest.digest()[:4])

    def quantisation_distance(self) -> np.ndarray:
        """The mean distance, in counts, from the integer model to the float one. Too far is an error."""
        model = self.forecaster
        distance = quantise.distance(model.float_graph, model.integer_graph, self.probe)
        worst = int(np.argmax(distance / self.max_distance))
        if distance[worst] > self.max_distance[worst]:
            output = next(output for output in model.outputs if worst in output.results)
            raise CheckError(
                f"In integers, {self.training.model} strays {distance[worst]:.1f} counts from its floats "
                f"on {output.channel.name}; the limit is {self.max_distance[worst]:.1f}."
            )
        return distance

    def save_in(self, folder: Path) -> Path:
        """Under the model's name, with its .tflite beside it for other tools."""
        name = self.training.model
        with writing_folder(folder, owner=name + SUFFIX) as draft:
            self._write(draft / f"{name}{SUFFIX}")
            if self.tflite:
                (draft / f"{name}.tflite").write_bytes(self.tflite)
        return folder / f"{name}{SUFFIX}"

    def save(self, path: str | Path) -> Path:
        with replacing(Path(path)) as draft:
            self._write(draft)
        return Path(path)

    def _write(self, path: Path) -> None:
        with zipfile.ZipFile(path, "w") as archive:
            for number, bundle in enumerate((self, *self.fallbacks)):
                for name, content in _members(bundle).items():
                    # With a fixed date and system, the same bundle gives the same bytes everywhere.
                    member = zipfile.ZipInfo(_folder(number) + name)
                    member.create_system = _UNIX
                    archive.writestr(member, content, zipfile.ZIP_DEFLATED)


def load_bundle(path: str | Path) -> Bundle:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MB.")
            if (version := json.loads(archive.read(_INDEX))["format_version"]) not in (1, FORMAT_VERSION):
                raise InputError(
                    f"{path} has bundle format {version}, and this Fieldcast reads up to format "
                    f"{FORMAT_VERSION}. Upgrade Fieldcast."
                )
            count = sum(name.endswith(_INDEX) for name in archive.namelist())
            bundle, *fallbacks = (_read(archive, _folder(number)) for number in range(count))
        return replace(bundle, fallbacks=tuple(fallbacks))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except _DAMAGE as error:
        raise InputError(f"{path} is not a Fieldcast bundle, or it is damaged: {error}") from error


def _folder(number: int) -> str:
    return f"fallback{number}/" if number else ""


def _members(bundle: Bundle) -> dict[str, bytes]:
    arrays = {"probe": bundle.probe, "max_distance": bundle.max_distance}
    index = {
        "format_version": FORMAT_VERSION,
        "training": asdict(bundle.training),
        "forecaster": describe(bundle.forecaster, arrays),
    }
    members = {_INDEX: json.dumps(index, indent=1).encode()} | (
        {_TFLITE: bundle.tflite} if bundle.tflite else {}
    )
    for name, array in arrays.items():
        np.save(buffer := io.BytesIO(), np.ascontiguousarray(array), allow_pickle=False)
        members[f"{name}.npy"] = buffer.getvalue()
    return members


def _read(archive: zipfile.ZipFile, folder: str) -> Bundle:
    def array(name: str) -> np.ndarray:
        return np.lib.format.read_array(io.BytesIO(archive.read(f"{folder}{name}.npy")), allow_pickle=False)

    index = json.loads(archive.read(folder + _INDEX))
    bundle = Bundle(
        rebuild(index["forecaster"], array),
        TypeAdapter(Training).validate_python(index["training"]),
        array("probe"),
        array("max_distance"),
        archive.read(folder + _TFLITE) if folder + _TFLITE in archive.namelist() else None,
    )
    _vet(bundle)
    return (
        replace(bundle, forecaster=from_format_1(bundle.forecaster))
        if index["format_version"] == 1
        else bundle
    )


def _vet(bundle: Bundle) -> None:
    model, probe, limits = bundle.forecaster, bundle.probe, bundle.max_distance
    vet(model)
    require(_MODEL_NAME.fullmatch(bundle.training.model), "the model's name cannot name a file")
    require(
        probe.shape[1:] == (len(model.features),) and len(probe) and holds_numbers(probe, np.int16),
        "the probe does not suit the features",
    )
    require(
        limits.shape == (len(model.float_graph.outputs),)
        and limits.dtype.kind == "f"
        and not (limits <= 0).any(),
        "the limits on quantising do not suit the outputs",
    )
