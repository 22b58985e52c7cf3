"""The firmware stage: a bundle, exported and built for a board."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from fieldcast.codegen.backends import get_backend
from fieldcast.codegen.library import check_prefix, write_library
from fieldcast.forecaster.bundle import Bundle
from fieldcast.forecaster.errors import InputError
from fieldcast.hil.boards import BOARDS, Board, get_board
from fieldcast.hil.build.image import Firmware, build_firmware
from fieldcast.pipeline.settings.table import Settings


@dataclass(frozen=True)
class BuildTarget:
    """How a bundle is turned into an image."""

    backend: str
    board: Board
    layout: str
    prefix: str

    def name(self, bundle: Bundle) -> str:
        return f"{bundle.training.model}-{self.backend}-{self.board.name}"

    def obstacle(self, bundle: Bundle | None = None) -> str | None:
        """Why the back end does not go with the board, or with the bundle."""
        backend = get_backend(self.backend)
        if backend.interpreted and not self.board.tflite_micro:
            boards = ", ".join(name for name, board in BOARDS.items() if board.tflite_micro)
            return (
                f"There is no TFLite Micro for {self.board.name}, only for {boards}. "
                "--backend fixed gives the same answers on every board."
            )
        return backend.refusal(bundle.forecaster.integer_graph) if bundle else None

    def build(self, bundle: Bundle, out: Path) -> Firmware:
        with tempfile.TemporaryDirectory(prefix="fieldcast-") as scratch:
            library = write_library(
                bundle, Path(scratch) / self.prefix, self.backend, self.layout, self.prefix
            )
            return build_firmware(library, self.board, out)

    @contextmanager
    def trial_build(self, bundle: Bundle) -> Iterator[Firmware]:
        """An image that is only measured, and then deleted."""
        with tempfile.TemporaryDirectory(prefix="fieldcast-") as scratch:
            yield self.build(bundle, Path(scratch))


def targets_of(settings: Settings) -> list[BuildTarget]:
    check_prefix(settings.prefix)
    if settings.port and len(settings.board) > 1:
        raise InputError("A port leads to one board. Choose it with --board.")
    targets = [
        BuildTarget(backend, get_board(board), settings.layout, settings.prefix)
        for backend, board in product(settings.backend, settings.board)
    ]
    suited(targets)
    return targets


def suited(targets: list[BuildTarget], bundle: Bundle | None = None) -> list[BuildTarget]:
    """Those without an obstacle; there must be one."""
    obstacles = [target.obstacle(bundle) for target in targets]
    if all(obstacles):
        raise InputError(obstacles[0])
    return [target for target, obstacle in zip(targets, obstacles, strict=True) if not obstacle]


def one_target(settings: Settings) -> BuildTarget:
    settings.one("backend")
    settings.one("board")
    return targets_of(settings)[0]
