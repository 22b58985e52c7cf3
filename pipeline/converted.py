"""A user's own model as C: converted, checked, saved and measured."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, overload

import numpy as np
import pandas as pd

from fieldcast.codegen.library import write_sources
from fieldcast.codegen.plain import plain_sources
from fieldcast.forecaster.convertible import Convertible
from fieldcast.forecaster.errors import CheckError, InputError, TooLargeError
from fieldcast.hil.boards import BOARDS, Board, get_board
from fieldcast.pipeline.own_model.costs import Cost, measure_call, require_runnable
from fieldcast.pipeline.own_model.originals import answers_of, as_rows, columns_of, has_probabilities
from fieldcast.trainer.importers.estimators import least_bytes, plain_model

MAX_SAMPLE_ROWS, MEASURED_ROWS = 20_000, 300
_LARGEST_FLASH = max(board.flash_bytes for board in BOARDS.values())
Ports = str | Mapping[str, str] | None


@dataclass(frozen=True, eq=False)
class Converted:
    title: str
    sample: np.ndarray
    least_bytes: int
    model: Convertible | None  # None if no board could hold it
    distance: float = 0.0  # from the estimator on the sample, as `tolerance` counts it
    columns: tuple[str, ...] = ()  # empty if neither the estimator nor the sample has names
    in_floats: bool = False  # then a board rounds differently from the host
    has_probabilities: bool = False

    @property
    def classes(self) -> tuple:
        """In the order of the C's indices. A regressor has none."""
        return self._model.classes

    @property
    def calls(self) -> list[str]:
        """The library's functions, without its prefix."""
        names = ["classify", "predict"] if self.classes else ["predict"]
        return names + [f"{name}_int16" for name in names if self._model.integer_inputs]

    def predict(self, rows: Any) -> np.ndarray:
        """What the C gives, shaped as the estimator's answer. A refused row is NaN, or the label None."""
        if not self.classes:
            results = self._model.predict(self._rows(rows))
            return results[:, 0] if results.shape[1] == 1 else results
        chosen = self._model.classify(self._rows(rows))
        return np.array([*self.classes, None] if (chosen < 0).any() else self.classes)[chosen]

    def predict_proba(self, rows: Any) -> np.ndarray:
        """The C's probability of each of `classes`. A refused row is NaN."""
        if not (self.classes and self.has_probabilities):
            raise InputError("The original model gives no probabilities. Use predict.")
        return self._model.predict(self._rows(rows))

    def save(self, out: str | Path, *, prefix: str = "model", layout: str = "auto") -> Path:
        """Writes an Arduino and PlatformIO library in the folder `out`."""
        return write_sources(self._sources(prefix, layout), Path(out), prefix, self.title)

    @overload
    def measure(
        self, board: str = ..., *, layout: str = ..., port: Ports = ..., call: str | None = ...
    ) -> Cost: ...

    @overload
    def measure(
        self,
        board: list[str] | tuple[str, ...],
        *,
        layout: str = ...,
        port: Ports = ...,
        call: str | None = ...,
    ) -> pd.DataFrame: ...

    def measure(
        self,
        board: str | Sequence[str] = "mega2560",
        *,
        layout: str = "auto",
        port: Ports = None,
        call: str | None = None,
    ) -> Cost | pd.DataFrame:
        """Replays rows of the sample through one of `calls`. A list of boards gives a table.

        A board that has a `port` is flashed, which replaces its program. The others are emulated.
        """
        names = [board] if isinstance(board, str) else list(dict.fromkeys(board))
        ports = {names[0]: port} if isinstance(port, str) and len(names) == 1 else port or {}
        if not names or isinstance(ports, str) or not set(ports) <= set(names):
            raise InputError(
                'Name the boards, and which of them has which port: port={"uno": "/dev/ttyACM0"}.'
            )
        boards = [(get_board(name), ports.get(name)) for name in names]
        for each in boards:
            require_runnable(*each)
        costs = [self._cost(*each, layout, call) for each in boards]
        if isinstance(board, str):
            return costs[0]
        return pd.DataFrame(map(asdict, costs), pd.Index(names, name="board"))

    def _cost(self, board: Board, port: str | None, layout: str, call: str | None) -> Cost:
        if self.least_bytes > board.flash_bytes:
            return Cost(False, self.least_bytes, note=self._too_large(f"the {board.title}"))
        if call not in (None, *self.calls):
            raise InputError(f"The library has no call {call!r}. Choose from {', '.join(self.calls)}.")
        sources, rows = self._sources("model", layout), self.sample[:: len(self.sample) // MEASURED_ROWS + 1]
        try:
            return measure_call(
                self._model, sources, call or self.calls[0], rows, board, port, self.in_floats
            )
        except TooLargeError as error:
            return Cost(False, error.flash_bytes or self.least_bytes, note=str(error))

    @property
    def _model(self) -> Convertible:
        if self.model is None:
            raise TooLargeError(self._too_large("any board"), self.least_bytes)
        return self.model

    def _rows(self, rows: Any) -> np.ndarray:
        return as_rows(rows, self.columns, self.sample.shape[1]).astype(np.float64)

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
    name, columns = type(estimator).__name__, columns_of(estimator, sample)
    rows = as_rows(sample, columns, getattr(estimator, "n_features_in_", None))
    rows = rows[:: len(rows) // MAX_SAMPLE_ROWS + 1]
    title = f"A converted {name}."
    if (least := least_bytes(estimator)) > _LARGEST_FLASH:
        return Converted(title, rows, least, None)
    # Underflow is harmless here, but importing emlearn makes NumPy raise on it.
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        expected, choices = answers_of(estimator, rows)
        model = plain_model(estimator, rows, tolerance, backend)
        distance, measure = _distance(model, rows, expected, choices)
    if not distance <= tolerance:
        raise CheckError(
            f"On the sample, the C would differ from {name} by {distance:.1%} {measure}; the tolerance is "
            f"{tolerance:.1%}. Remove far outliers from the features, or "
            + ("raise the tolerance." if model.classes else 'use backend="m2cgen".')
        )
    in_floats = backend == "m2cgen"
    return Converted(title, rows, least, model, distance, columns, in_floats, has_probabilities(estimator))


def _distance(
    model: Convertible, rows: np.ndarray, expected: np.ndarray, choices: np.ndarray | None
) -> tuple[float, str]:
    answers = model.predict(rows)
    if refused := int(np.isnan(answers).any(axis=1).sum()):
        raise CheckError(f"The C would refuse {refused:,} of the sample's rows. Remove rows with infinities.")
    if not model.classes:
        spread = np.where(np.ptp(expected, axis=0) > 0, expected.std(axis=0), np.abs(expected[0]) + 1)
        return float((np.sqrt(((answers - expected) ** 2).mean(axis=0)) / spread).max()), "of its spread"
    if expected.shape[1] == 1:  # of two classes, only the second's probability
        expected = np.hstack([1 - expected, expected])
    changed = np.mean(model.classify(rows) != (expected.argmax(axis=1) if choices is None else choices))
    error = np.abs(answers - expected).max() if expected.size else 0
    return max((float(changed), "of the rows' classes"), (float(error), "in a probability"))
