"""Runs PlatformIO, and finds out beforehand whether a stock environment could download its toolchain."""

from __future__ import annotations

import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit
from urllib.request import getproxies

import platformio

from fieldcast.forecaster.errors import InputError, MissingToolError
from fieldcast.hil.paths import cache_folder

if TYPE_CHECKING:
    from fieldcast.hil.boards import Board

_PROBE_S = 3.0


def run_platformio(
    project: Path, board: Board, *arguments: str, timeout_s: float | None = None
) -> subprocess.CompletedProcess[str]:
    command = ["run", "--silent", "--environment", board.name, *arguments]
    run = _platformio(command, project, downloads=not board.emulated, timeout_s=timeout_s)
    if run.returncode == 0 and not board.emulated:
        _download_mark(board).write_text(repr(board.stock), encoding="utf-8")
    return run


def read_board_file(platform: str, board: str) -> tuple[str, dict[str, Any]]:
    """The platform's version, and what it says of the board. The platform is downloaded at its first use."""
    home = cache_folder("platformio")
    folder = home / "platforms" / platform
    if not folder.is_dir():
        if not _reaches_registry():
            raise MissingToolError(f"The first use of {platform} downloads it, and there is no network.")
        command = ["pkg", "install", "--global", "--skip-dependencies", "--platform", platform]
        if (run := _platformio(command, home, downloads=True)).returncode != 0:
            raise InputError(f"PlatformIO cannot install the platform {platform}:\n{run.stdout[-500:]}")
    file = folder / "boards" / f"{board}.json"
    if not file.is_file():
        raise InputError(f"{platform} has no board {board!r}. `pio boards {platform}` lists them.")
    return json.loads((folder / "platform.json").read_bytes())["version"], json.loads(file.read_bytes())


def _platformio(
    command: list[str], folder: Path, *, downloads: bool, timeout_s: float | None = None
) -> subprocess.CompletedProcess[str]:
    # A user's own PlatformIO settings would redirect folders or add flags, and so change the figures.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PLATFORMIO_", "FIELDCAST_"))
    }
    environment |= {
        "PLATFORMIO_SETTING_ENABLE_TELEMETRY": "no",
        "PLATFORMIO_DISABLE_UPGRADE_CHECK": "true",
        "FIELDCAST_CORE_CACHE": str(cache_folder("arduino-core")),
        "LANGUAGE": "en",
    }
    if downloads:
        # Downloads outlive the project, which is built in a temporary folder.
        environment["PLATFORMIO_CORE_DIR"] = str(cache_folder("platformio"))
        environment["PLATFORMIO_LIBDEPS_DIR"] = str(cache_folder("platformio-libraries"))
    return subprocess.run(
        [sys.executable, "-m", "platformio", *command],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        timeout=timeout_s,
    )


def require_downloads(board: Board) -> None:
    """PlatformIO would retry for many minutes without a network."""
    mark = _download_mark(board)
    downloaded = mark.is_file() and mark.read_text(encoding="utf-8") == repr(board.stock)
    if not downloaded and not _reaches_registry():
        raise MissingToolError(
            f"The first build for the {board.title} downloads its toolchain, and there is no network. "
            f"Connect to one, or use --board {board.twin}, the nearest emulated core."
        )


def _download_mark(board: Board) -> Path:
    return cache_folder("platformio") / f"{board.name}.downloaded"


def _reaches_registry() -> bool:
    route = getproxies().get("https") or f"https://{platformio.__registry_mirror_hosts__[0]}"
    url = urlsplit(route if "://" in route else f"http://{route}")
    reached = threading.Event()

    def probe() -> None:
        try:
            port = url.port or (443 if url.scheme == "https" else 80)
            socket.create_connection((url.hostname, port), _PROBE_S).close()
        except (OSError, ValueError):
            return
        reached.set()

    # In a thread, as looking up a name has no time limit of its own.
    thread = threading.Thread(target=probe, daemon=True)
    thread.start()
    thread.join(_PROBE_S)
    return reached.is_set()
