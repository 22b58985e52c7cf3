"""Builds the replay firmware around an exported library, with PlatformIO."""

import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fieldcast.forecaster.errors import CheckError, InputError, TooLargeError
from fieldcast.forecaster.files.folder import check_writable, writing_folder
from fieldcast.hil.boards import BOARDS, Board
from fieldcast.hil.build.footprint import Footprint, elf_footprint, largest_frame_bytes, linked_footprint
from fieldcast.hil.build.pio import run_platformio
from fieldcast.hil.build.project import (
    CONFIG,
    LIBRARY,
    MAX_BATCH,
    SOURCES,
    copy_sources,
    library_prefix,
    needs_tflite_micro,
    render_config,
)
from fieldcast.hil.build.recipes import build_by_recipe
from fieldcast.hil.doctor import BUILD, require_tools

ELF, _HEX, _RECORD = "firmware.elf", "firmware.hex", "firmware.json"
_OWNER = "build"
_ENTRY_POINTS = ("init", "step", "seal", "resume")
# The replay app's own frames beneath a step, and the stack meter's guard.
_APP_STACK_BYTES = 64
_TIGHT_RAM = 0.85
_TOO_LARGE = re.compile(r"size of (array|variable) \S+ is too large")
_SUPPORT_ROUTINE = re.compile(r"undefined reference to .(__[a-z]+[sd][fi]\d?)\b")


@dataclass(frozen=True)
class Firmware:
    """A finished build. RAM figures are static data; the state and the stack come from a replay."""

    board: Board
    elf: Path
    hex: Path  # Not written for a board that PlatformIO uploads to.
    image_flash_bytes: int  # With the replay app and the Arduino core.
    image_ram_bytes: int
    # The rest is measured in a replay build only.
    flash_bytes: int = 0  # The forecaster alone, with the compiler's routines that it calls.
    static_ram_bytes: int = 0
    model_flash_bytes: int = 0  # The model alone, without cleaning and features.
    model_ram_bytes: int = 0


def build_firmware(library: Path, board: Board, out: Path) -> Firmware:
    prefix = library_prefix(library)
    if needs_tflite_micro(library) and not board.tflite_micro:
        able = ", ".join(name for name, other in BOARDS.items() if other.tflite_micro)
        raise InputError(
            f"The library needs TFLite Micro, which the {board.title} lacks. "
            f"Use --backend fixed, or one of these boards: {able}."
        )
    require_tools(board, BUILD)
    return build_project(library, board, out, lambda project: _measure(project, prefix, board))


def check_buildable(out: Path) -> None:
    """Refuses, before any compiling, a user's own project or their edits to an earlier build."""
    check_writable(out, CONFIG, _RECORD, owner=_OWNER)


def build_project(
    library: Path | None, board: Board, out: Path, build: Callable[[Path], dict[str, int]]
) -> Firmware:
    """Leaves a PlatformIO project and its image in `out`, which is not touched unless `build` gives sizes."""
    check_buildable(out)
    images = (ELF, _HEX) if board.emulated else (ELF,)
    names = [CONFIG, SOURCES, LIBRARY, *images, _RECORD]
    if library and library.resolve() == (out / LIBRARY).resolve():
        names.remove(LIBRARY)
    with tempfile.TemporaryDirectory(prefix="fieldcast-") as folder:
        project = Path(folder)
        copy_sources(library, project)
        sizes = build(project)
        for name in images:
            (project / ".pio" / "build" / board.name / name).replace(project / name)
        (project / _RECORD).write_text(json.dumps({"board": board.name, "sizes": sizes}, indent=2) + "\n")
        with writing_folder(out, _OWNER) as draft:
            for name in names:
                shutil.move(project / name, draft / name)
    return Firmware(board, out.absolute() / ELF, out.absolute() / _HEX, **sizes)


def compile_project(
    project: Path, board: Board, config: str, *, by_recipe: bool = False
) -> tuple[subprocess.CompletedProcess[str], Path]:
    """PlatformIO's run, and the folder of what it made."""
    (project / CONFIG).write_text(config, encoding="utf-8")
    built = project / ".pio" / "build" / board.name
    return build_by_recipe(project, board, built) if by_recipe else run_platformio(project, board), built


def _measure(project: Path, prefix: str, board: Board, max_batch: int = MAX_BATCH) -> dict[str, int]:
    config = render_config(board, project / LIBRARY, max_batch)
    run, built = compile_project(project, board, config, by_recipe=board.emulated)
    if _TOO_LARGE.search(run.stdout):
        raise TooLargeError(
            f"The model does not fit the {board.title}: it has an array of more than 32,767 bytes, the most "
            f"that the compiler allows. The board has {board.flash_bytes:,} bytes of flash and "
            f"{board.ram_bytes:,} of RAM."
        )
    if re.search(r"\.o\] Error \d+|undefined reference", run.stdout) or not (built / LIBRARY).is_dir():
        raise build_failure(run.stdout, board)

    objects = sorted((built / LIBRARY).rglob("*.o"))
    own = linked_footprint(objects, [f"{prefix}_{name}" for name in _ENTRY_POINTS], board, built)
    if (built / ELF).is_file():
        image = elf_footprint(built / ELF)
    else:
        # The linker refuses an image that is far too large, so size it with a more lenient link.
        roots = ["hil_reset"] if board.machine else ["setup", "loop"]
        image = linked_footprint([*objects, *(built / "src").rglob("*.o")], roots, board, built)
    stack_bytes = largest_frame_bytes(objects) + _APP_STACK_BYTES
    if max_batch > 1 and image.ram_bytes + stack_bytes > _TIGHT_RAM * board.ram_bytes:
        # A slower replay is better than buffers that take the RAM which the model needs.
        return _measure(project, prefix, board, max_batch=1)
    _require_fit(board, own, image, stack_bytes)
    if run.returncode != 0:
        raise build_failure(run.stdout, board)

    model = linked_footprint(objects, [f"{prefix}_model"], board, built)
    return {
        "image_flash_bytes": image.flash_bytes,
        "image_ram_bytes": image.ram_bytes,
        "flash_bytes": own.flash_bytes,
        "static_ram_bytes": own.ram_bytes,
        "model_flash_bytes": model.flash_bytes,
        "model_ram_bytes": model.ram_bytes,
    }


def _require_fit(board: Board, own: Footprint, image: Footprint, stack_bytes: int) -> None:
    if image.flash_bytes > board.flash_bytes:
        reason = (
            f"it takes {own.flash_bytes:,} bytes of flash ({image.flash_bytes:,} with the replay app), "
            f"and the board has {board.flash_bytes:,}"
        )
    elif image.ram_bytes + stack_bytes > board.ram_bytes:
        reason = (
            f"with the replay app it takes at least {image.ram_bytes + stack_bytes:,} bytes of RAM "
            f"({image.ram_bytes:,} of state and static data, {stack_bytes:,} of stack), "
            f"and the board has {board.ram_bytes:,}"
        )
    elif stack_bytes > board.stack_bytes:
        reason = (
            f"it takes at least {stack_bytes:,} bytes of stack, and the replay app has {board.stack_bytes:,}"
        )
    else:
        return
    raise TooLargeError(f"The model does not fit the {board.title}: {reason}.", own.flash_bytes)


def build_failure(log: str, board: Board) -> CheckError:
    if board.core and board.core.lacks and (routine := _SUPPORT_ROUTINE.search(log)):
        return CheckError(
            f"The library needs {routine[1]}, but the system's compiler for the {board.title} has no "
            f"{board.core.lacks}. Use --backend fixed, or another board."
        )
    lines = log.strip().splitlines()
    causes = [line for line in lines if re.search(r"error:|undefined reference|truncated", line, re.I)]
    return CheckError("\n".join([f"The build for the {board.title} failed:", *(causes[:5] or lines[-10:])]))
