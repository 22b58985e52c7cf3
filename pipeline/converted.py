"""A user's own scikit-learn regressor as C: converted, checked, saved and measured."""

import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from fieldcast.codegen.library import write_sources
from fieldcast.codegen.plain import HARNESS, harness_sources, plain_sources
from fieldcast.forecaster.errors import CheckError, InputError, TooLargeError
from fieldcast.forecaster.ir.kernel import Kernel
from fieldcast.forecaster.plain import PlainModel
from fieldcast.hil.boards import BOARDS, Board, get_board
from fieldcast.hil.build.image import Firmware, build_firmware
from fieldcast.hil.replay import Replay, replay_emulated
from fieldcast.trainer.importers.estimators import least_bytes, lower_estimator

MAX_SAMPLE_ROWS, MEASURED_ROWS = 20_000, 300
_LARGEST_FLASH = max(board.flash_bytes for board in BOARDS.values())
_FLOAT_TOLERANCE = 1e-3  # of an output's spread
_LEAF_SLACK = 0.1  # 8-bit leaves may move an output by 3% of this share of its spread


@dataclass(frozen=True)
class Cost:
    """`predict` from floats to floats; the `model_` figures leave out that conversion."""

    fits: bool
    flash_bytes: int | None = None  # also where it does not fit, if that is known
    ram_bytes: int | None = None
    step_mean: float | None = None
    step_max: int | None = None
    step_unit: str = ""
    mismatches: int | None = None
    note: str = ""
    model_mean: float | None = None
    model_flash_bytes: int | None = None


@dataclass(frozen=True, eq=False)
class Converted:
    title: str
    sample: np.ndarray
    least_bytes: int
    model: PlainModel | None  # None if no board could hold it
    distance: float = 0.0  # from the estimator on the sample: the worst output's RMS, over its spread
    columns: tuple[str, ...] = ()  # empty if the estimator was fitted without names

    def predict(self, rows: Any) -> np.ndarray:
        """What the C gives, shaped as the estimator's own answer. A row that the C refuses is NaN."""
        results = self._model.predict(_as_rows(rows, self.sample.shape[1]))
        return results[:, 0] if results.shape[1] == 1 else results

    def save(self, out: str | Path, *, prefix: str = "model", layout: str = "auto") -> Path:
        """Writes an Arduino and PlatformIO library in the folder `out`."""
        return write_sources(self._sources(prefix, layout), Path(out), prefix, self.title)

    def measure(self, board: str = "mega2560", *, layout: str = "auto") -> Cost:
        """Builds it, and replays rows of the sample on the emulated board."""
        target, rows = get_board(board), self.sample[:: len(self.sample) // MEASURED_ROWS + 1]
        if self.least_bytes > target.flash_bytes:
            return Cost(False, self.least_bytes, note=self._too_large(f"the {target.title}"))
        try:
            firmware, replay = replay_floats(self._sources("model", layout), "model", target, rows)
        except TooLargeError as error:
            return Cost(False, error.flash_bytes or self.least_bytes, note=str(error))
        expected, answers = self._model.predict(rows), replay.values.view(np.float32)
        slack = (
            0
            if self._model.inputs
            else _FLOAT_TOLERANCE * np.nanstd(expected, axis=0) + 1e-6 * np.abs(expected)
        )
        right = np.where(
            replay.events, (np.abs(answers - expected) <= slack).all(axis=1), np.isnan(expected[:, 0])
        )
        return cost_of(firmware, replay, int(np.count_nonzero(~right)))

    @property
    def _model(self) -> PlainModel:
        if self.model is None:
            raise TooLargeError(self._too_large("any board"), self.least_bytes)
        return self.model

    def _too_large(self, where: str) -> str:
        return (
            f"The model does not fit {where}: its constants alone take at least {self.least_bytes:,} bytes."
        )

    def _sources(self, prefix: str, layout: str) -> dict[str, str]:
        if layout not in ("auto", "speed", "size"):
            raise InputError(f"There is no layout {layout!r}. Choose from auto, speed, size.")
        return plain_sources(self._model, self.title, prefix, layout, self.columns, self.distance)


def convert(estimator: Any, sample: Any, *, backend: str = "fixed", tolerance: float = 0.03) -> Converted:
    if backend not in ("fixed", "m2cgen"):
        raise InputError(f"convert has no back end {backend!r}. Choose from fixed, m2cgen.")
    rows = _as_rows(sample, getattr(estimator, "n_features_in_", None))
    kept = slice(None, None, len(rows) // MAX_SAMPLE_ROWS + 1)
    title, rows = f"A converted {type(estimator).__name__}.", rows[kept].astype(np.float32).astype(np.float64)
    if (least := least_bytes(estimator)) > _LARGEST_FLASH:
        return Converted(title, rows, least, None)
    _require_same_columns(estimator, sample)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        try:
            expected = estimator.predict(rows)
        except (NotFittedError, AttributeError, ValueError) as error:
            raise InputError(f"{type(estimator).__name__} cannot predict the sample: {error}") from error
        model = lower_estimator(estimator, np.isnan(rows).any(axis=0))
    if backend == "fixed":
        if any(isinstance(layer, Kernel) for layer in model.graph.layers):
            raise InputError('An SVR with the kernel rbf has no integer form. Use backend="m2cgen".')
        model = model.in_integers(rows, _LEAF_SLACK * min(tolerance / 0.03, 1))
    expected = np.asarray(expected, float).reshape(len(rows), -1)
    spread = np.where(np.ptp(expected, axis=0) > 0, expected.std(axis=0), np.abs(expected[0]) + 1)
    distance = float((np.sqrt(((model.predict(rows) - expected) ** 2).mean(axis=0)) / spread).max())
    if not distance <= tolerance:
        raise CheckError(
            f"On the sample, the C would differ from {type(estimator).__name__} by {distance:.1%} of its "
            f"spread; the tolerance is {tolerance:.1%}. Remove far outliers from the features, or use "
            'backend="m2cgen".'
        )
    return Converted(title, rows, least, model, distance, tuple(getattr(estimator, "feature_names_in_", ())))


def replay_floats(
    sources: dict[str, str], prefix: str, board: Board, rows: np.ndarray
) -> tuple[Firmware, Replay]:
    """Runs a library with the interface of a converted model."""
    words = np.ascontiguousarray(rows, np.float32).view(np.int16)
    return replay_sources(sources | harness_sources(prefix), HARNESS, board, words)


def replay_sources(
    sources: dict[str, str], prefix: str, board: Board, rows: np.ndarray
) -> tuple[Firmware, Replay]:
    """Builds a library that is only measured, and replays the rows through it on the emulator."""
    if not board.emulated:
        raise InputError(f"{board.name} has no emulator. Measure on {board.twin}, which has the same core.")
    with tempfile.TemporaryDirectory(prefix="fieldcast-") as scratch:
        library = write_sources(sources, Path(scratch, prefix), prefix, "A measurement")
        firmware = build_firmware(library, board, Path(scratch, "build"))
        return firmware, replay_emulated(firmware, np.arange(len(rows)), rows)


def cost_of(firmware: Firmware, replay: Replay, mismatches: int | None = None) -> Cost:
    return Cost(
        True,
        firmware.flash_bytes,
        firmware.static_ram_bytes + replay.stack_bytes,
        float(replay.step_counts.mean()),
        int(replay.step_counts.max()),
        firmware.board.step_unit,
        mismatches,
        model_mean=float(replay.model_counts.mean()),
        model_flash_bytes=firmware.model_flash_bytes,
    )


def _as_rows(rows: Any, features: int | None) -> np.ndarray:
    try:
        table = np.asarray(rows, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"The rows must be a table of numbers: {error}") from error
    if table.ndim != 2 or not table.size or features not in (None, table.shape[1]):
        raise InputError(
            f"The rows must be a table of {features or 'some'} columns, but their shape is {table.shape}."
        )
    return table


def _require_same_columns(estimator: Any, sample: Any) -> None:
    trained, given = getattr(estimator, "feature_names_in_", None), getattr(sample, "columns", None)
    if trained is not None and given is not None and list(trained) != list(given):
        raise InputError(
            f"The sample's columns must be those that the model was fitted on: {', '.join(trained)}."
        )
