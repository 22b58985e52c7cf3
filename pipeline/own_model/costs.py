"""What one call of a converted model costs on a board, real or emulated."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fieldcast.codegen.library import write_sources
from fieldcast.codegen.rendering import render
from fieldcast.forecaster.convertible import Convertible
from fieldcast.forecaster.errors import InputError
from fieldcast.hil.boards import Board
from fieldcast.hil.build.image import Firmware, build_firmware
from fieldcast.hil.build.upload import upload
from fieldcast.hil.replay import Replay, running

_HARNESS = "harness"
_FLOAT_TOLERANCE = 1e-3  # of an output's spread


@dataclass(frozen=True)
class Cost:
    """The whole `call`. The `model_` figures leave out the copying of its row and its results."""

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
    call: str = ""
    port: str = ""  # empty for an emulator


def require_runnable(board: Board, port: str | None) -> None:
    if not (board.emulated or port):
        twin = f", or measure on {board.twin}, the nearest emulated core" if board.twin else ""
        raise InputError(f"{board.name} has no emulator. Give its port{twin}.")


def measure_call(
    model: Convertible,
    sources: dict[str, str],
    call: str,
    rows: np.ndarray,
    board: Board,
    port: str | None,
    in_floats: bool,
) -> Cost:
    """`sources` have the prefix `model`."""
    integers, classifies = call.endswith("_int16"), call.startswith("classify")
    expected = model.predict(rows)
    shape = {"call": call, "integers": integers, "classifies": classifies, "outputs": expected.shape[1]}
    harness = {f"src/{_HARNESS}.{end}": render(f"harness.{end}.j2", _HARNESS, **shape) for end in "hc"}
    words = np.ascontiguousarray(rows, np.int16 if integers else np.float32).view(np.int16)
    firmware, replay = replay_sources(sources | harness, _HARNESS, board, words, port)
    if classifies:
        right = replay.values[:, 0] == model.classify(rows)
    else:
        slack = _FLOAT_TOLERANCE * np.nanstd(expected, axis=0) + 1e-6 * np.abs(expected) if in_floats else 0
        close = (np.abs(replay.values.view(np.float32) - expected) <= slack).all(axis=1)
        right = np.where(replay.events, close, np.isnan(expected[:, 0]))
    return Cost(
        True,
        firmware.flash_bytes,
        firmware.static_ram_bytes + replay.stack_bytes,
        float(replay.step_counts.mean()),
        int(replay.step_counts.max()),
        board.step_unit,
        int(np.count_nonzero(~right)),
        model_mean=float(replay.model_counts.mean()),
        model_flash_bytes=firmware.model_flash_bytes,
        call=call,
        port=port or "",
    )


def replay_sources(
    sources: dict[str, str], prefix: str, board: Board, rows: np.ndarray, port: str | None = None
) -> tuple[Firmware, Replay]:
    """Builds a library that is only measured, and replays the rows through it."""
    with tempfile.TemporaryDirectory(prefix="fieldcast-") as scratch:
        library = write_sources(sources, Path(scratch, prefix), prefix, "A measurement")
        firmware = build_firmware(library, board, Path(scratch, "build"))
        if port:
            upload(firmware, port)
        with running(firmware, port) as device:
            return firmware, device.replay(np.arange(len(rows)), rows)
