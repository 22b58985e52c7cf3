"""A trained forecaster with the record of its training, and its file: a zip of JSON and NumPy arrays."""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from fieldcast.forecaster import quantise
from fieldcast.forecaster.errors import CheckError, InputError
from fieldcast.forecaster.features import Feature
from fieldcast.forecaster.files import replacing
from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.frontend import FrontEnd
from fieldcast.forecaster.graph import LAYER_KINDS, Graph

FORMAT_VERSION = 1
SUFFIX = ".fieldcast"
MAX_UNPACKED_BYTES = 512 * 2**20
_INDEX, _TFLITE = "bundle.json", "model.tflite"


@dataclass(frozen=True)
class Split:
    name: str
    rows: int
    first: str
    last: str
    months: tuple[str, ...]
    ranges: dict[str, tuple[float, float] | None]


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


@dataclass(frozen=True, eq=False)
class Bundle:
    forecaster: Forecaster
    training: Training
    probe: np.ndarray  # typical rows of features
    max_distance: np.ndarray  # per result: how far, in mean counts, integers may stray from floats on them
    tflite: bytes | None = None  # the LSTM layer, for TFLite Micro

    def model_hash(self, backend: str, layout: str) -> int:
        """Identifies the generated code: its forecasts, its state and its cost."""
        arrays: dict[str, np.ndarray] = {}
        digest = hashlib.sha256(json.dumps([backend, layout, _describe(self.forecaster, arrays)]).encode())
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
        if self.tflite:
            with replacing(folder / f"{self.training.model}.tflite") as draft:
                draft.write_bytes(self.tflite)
        return self.save(folder / f"{self.training.model}{SUFFIX}")

    def save(self, path: str | Path) -> Path:
        arrays = {"probe": self.probe, "max_distance": self.max_distance}
        index = {
            "format_version": FORMAT_VERSION,
            "training": asdict(self.training),
            "forecaster": _describe(self.forecaster, arrays),
        }
        members = {_INDEX: json.dumps(index, indent=1).encode()}
        if self.tflite:
            members[_TFLITE] = self.tflite
        for name, array in arrays.items():
            np.save(buffer := io.BytesIO(), np.ascontiguousarray(array), allow_pickle=False)
            members[f"{name}.npy"] = buffer.getvalue()
        with replacing(Path(path)) as draft, zipfile.ZipFile(draft, "w") as archive:
            for name, content in members.items():
                # A bare ZipInfo has a fixed date, so the same bundle gives the same bytes.
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        return Path(path)


def load_bundle(path: str | Path) -> Bundle:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MB.")
            index = json.loads(archive.read(_INDEX))
            if index["format_version"] != FORMAT_VERSION:
                raise InputError(
                    f"{path} has bundle format {index['format_version']}, and this Fieldcast reads format "
                    f"{FORMAT_VERSION}. Upgrade Fieldcast."
                )
            arrays = {
                name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
                for name in archive.namelist()
                if name.endswith(".npy")
            }
            tflite = archive.read(_TFLITE) if _TFLITE in archive.namelist() else None
        training = TypeAdapter(Training).validate_python(index["training"])
        forecaster = _rebuild(index["forecaster"], arrays)
        return Bundle(forecaster, training, arrays["probe"], arrays["max_distance"], tflite)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a Fieldcast bundle, or it is damaged: {error}") from error


def _describe(model: Forecaster, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    """The forecaster as JSON; its arrays go into `arrays`."""
    return {
        "front_end": TypeAdapter(FrontEnd).dump_python(model.front_end, mode="json"),
        "features": [asdict(feature) for feature in model.features],
        "horizons": model.horizons,
        "predicts_change": model.predicts_change,
        "float_graph": _describe_graph(model.float_graph, "float", arrays),
        "integer_graph": _describe_graph(model.integer_graph, "integer", arrays),
    }


def _describe_graph(graph: Graph, prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    layers = []
    for number, layer in enumerate(graph.layers):
        entry: dict[str, Any] = {"kind": type(layer).__name__.lower()}
        for field in fields(layer):
            entry[field.name] = value = getattr(layer, field.name)
            if isinstance(value, np.ndarray):
                entry[field.name] = f"{prefix}/{number}/{field.name}"
                arrays[entry[field.name]] = value
        layers.append(entry)
    return {"inputs": graph.inputs, "layers": layers, "outputs": graph.outputs}


def _rebuild(index: dict[str, Any], arrays: dict[str, np.ndarray]) -> Forecaster:
    return Forecaster(
        TypeAdapter(FrontEnd).validate_python(index["front_end"]),
        TypeAdapter(tuple[Feature, ...]).validate_python(index["features"]),
        TypeAdapter(tuple[int, ...]).validate_python(index["horizons"]),
        bool(index["predicts_change"]),
        _rebuild_graph(index["float_graph"], arrays),
        _rebuild_graph(index["integer_graph"], arrays),
    )


def _rebuild_graph(index: dict[str, Any], arrays: dict[str, np.ndarray]) -> Graph:
    layers = []
    for entry in index["layers"]:
        kind: Any = LAYER_KINDS[entry.pop("kind")]
        layers.append(kind(**{key: arrays[at] if isinstance(at, str) else at for key, at in entry.items()}))
    return Graph(index["inputs"], tuple(layers), tuple(index["outputs"]))
