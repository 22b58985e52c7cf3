"""Lays out a PlatformIO project around a library. Run as a module, prints the root platformio.ini."""

import json
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from fieldcast.forecaster.errors import InputError
from fieldcast.hil.boards import BOARDS, Board
from fieldcast.hil.paths import ARDUINO_CORE, FIRMWARE_SOURCES

CONFIG, SOURCES, LIBRARY = "platformio.ini", "firmware", "library"
MAX_BATCH = 64  # Readings in one request. The firmware takes fewer when it has little RAM.
_OFFLINE = tuple(name for name, board in BOARDS.items() if board.emulated)


class FieldApp(NamedTuple):
    """What a project compiles in place of the replay app."""

    app: str
    folder: str  # the chip's, in firmware/field
    adapters: Sequence[str]
    libraries: Sequence[str]


def layout_flags(board: Board, sources: Path = Path(SOURCES)) -> list[str]:
    """What the linker needs to lay out a bare core's image. Other boards have their toolchain's layout."""
    if board.machine is None:
        return []
    symbols = {
        "flash_start": board.machine.flash_start,
        "flash_bytes": board.flash_bytes,
        "ram_start": board.machine.ram_start,
        "ram_bytes": board.ram_bytes,
        "stack_bytes": board.stack_bytes,
    }
    port = sources / "ports" / board.port
    definitions = ",".join(f"--defsym=hil_{name}={value:#x}" for name, value in symbols.items())
    return [f"-Wl,{definitions}", f"-L{port}", f"-T{port.parent / 'memory.ld'}"]


def render_config(
    board: Board | None = None,
    library: Path | None = None,
    max_batch: int = MAX_BATCH,
    field: FieldApp | None = None,
) -> str:
    """A project's platformio.ini, or without a board the repository's own."""
    source = (FIRMWARE_SOURCES / f"{CONFIG}.j2").read_text(encoding="utf-8")
    template = jinja2.Template(source, trim_blocks=True, undefined=jinja2.StrictUndefined)
    return template.render(
        boards=[board] if field else (BOARDS | ({board.name: board} if board else {})).values(),
        library=(library and LIBRARY) if board else "out/library",
        defaults=[board.name] if board else _OFFLINE,
        arduino_core=ARDUINO_CORE,
        max_batch=max_batch,
        model_hash=library and library_hash(library),
        layout_flags=layout_flags,
        field=field,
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


def library_hash(library: Path) -> str:
    """As a C literal. A project notes it, and then compiles with no other model."""
    prefix = library_prefix(library)
    header = (library / "src" / f"{prefix}.h").read_text(encoding="utf-8", errors="replace")
    found = re.search(rf"^#define {prefix.upper()}_MODEL_HASH (0x[0-9A-Fa-f]+|\d+)", header, re.MULTILINE)
    if not found:
        raise InputError(f"{library} is not an exported library: src/{prefix}.h has no model hash.")
    return found[1]


def needs_tflite_micro(library: Path) -> bool:
    return "tflite-micro" in json.loads((library / "library.json").read_text("utf-8")).get("keywords", ())


def copy_sources(library: Path | None, project: Path) -> None:
    unused = shutil.ignore_patterns("__*", "emulator", "*.j2")
    shutil.copytree(FIRMWARE_SOURCES, project / SOURCES, ignore=unused)
    # Named parts only: the library's folder may hold other things, even an earlier project.
    (project / LIBRARY).mkdir()
    if library is None:
        return
    for manifest in library.glob("library.*"):
        shutil.copyfile(manifest, project / LIBRARY / manifest.name)
    for part in ("src", "examples"):
        if (library / part).is_dir():
            shutil.copytree(library / part, project / LIBRARY / part)


if __name__ == "__main__":
    print(render_config(), end="")
