"""The firmware stage: a bundle, exported and built for a board."""

import tempfile
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from fieldcast.codegen.backends import get_backend
from fieldcast.codegen.library import check_prefix, write_library
from fieldcast.forecaster.bundle import Bundle
from fieldcast.forecaster.errors import InputError
from fieldcast.hil.boards import Board, get_board
from fieldcast.hil.build import Firmware, build_firmware
from fieldcast.settings import Settings


@dataclass(frozen=True)
class Target:
    """How a bundle is turned into an image."""

    backend: str
    board: Board
    layout: str
    prefix: str

    def name(self, bundle: Bundle) -> str:
        return f"{bundle.training.model}-{self.backend}-{self.board.name}"

    def build(self, bundle: Bundle, out: Path) -> Firmware:
        with tempfile.TemporaryDirectory(prefix="fieldcast-") as scratch:
            library = write_library(
                bundle, Path(scratch) / self.prefix, self.backend, self.layout, self.prefix
            )
            return build_firmware(library, self.board, out)


def targets_of(settings: Settings) -> list[Target]:
    check_prefix(settings.prefix)
    for backend in settings.backend:
        get_backend(backend)
    if settings.port and len(settings.board) > 1:
        raise InputError("A port leads to one board. Choose it with --board.")
    return [
        Target(backend, get_board(board), settings.layout, settings.prefix)
        for backend, board in product(settings.backend, settings.board)
    ]


def one_target(settings: Settings) -> Target:
    settings.one("backend")
    settings.one("board")
    return targets_of(settings)[0]
