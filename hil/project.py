"""Lays out a PlatformIO project around a library. Run as a module, prints the root platformio.ini."""

import json
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

import jinja2

from fieldcast.forecaster.errors import InputError
from fieldcast.hil.boards import BOARDS, Board
from fieldcast.hil.paths import ARDUINO_CORE, FIRMWARE_SOURCES

CONFIG, SOURCES, LIBRARY = "platformio.ini", "firmware", "library"
MAX_BATCH = 64  # Readings in one request. The firmware takes fewer when it has little RAM.


def render_config(
    library: str = "out/library", defaults: Iterable[str] = BOARDS, max_batch: int = MAX_BATCH
) -> str:
    source = (FIRMWARE_SOURCES / f"{CONFIG}.j2").read_text(encoding="utf-8")
    template = jinja2.Template(source, trim_blocks=True, undefined=jinja2.StrictUndefined)
    return template.render(
        boards=BOARDS.values(),
        library=library,
        defaults=defaults,
        arduino_core=ARDUINO_CORE,
        max_batch=max_batch,
    )


def library_prefix(library: Path) -> str:
    try:
        prefix = json.loads((library / "library.json").read_text(encoding="utf-8"))["name"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{library} is not an exported library: it has no usable library.json.") from error
    if not isinstance(prefix, str) or not re.fullmatch(r"[A-Za-z_]\w*", prefix, re.ASCII):
        raise InputError(f"The library in {library} is named {prefix!r}, which is not a C identifier.")
    if not (library / "src" / f"{prefix}.h").is_file():
        raise InputError(f"{library} is not an exported library: it has no src/{prefix}.h.")
    return prefix


def copy_sources(library: Path, project: Path) -> None:
    unused = shutil.ignore_patterns("__*", "emulator", "*.j2")
    shutil.copytree(FIRMWARE_SOURCES, project / SOURCES, ignore=unused)
    # Named parts only: the library's folder may hold other things, even an earlier project.
    (project / LIBRARY).mkdir()
    for manifest in library.glob("library.*"):
        shutil.copyfile(manifest, project / LIBRARY / manifest.name)
    for part in ("src", "examples"):
        if (library / part).is_dir():
            shutil.copytree(library / part, project / LIBRARY / part)


def write_config(project: Path, board: Board, max_batch: int) -> None:
    (project / CONFIG).write_text(render_config(LIBRARY, [board.name], max_batch), encoding="utf-8")


if __name__ == "__main__":
    print(render_config(), end="")
