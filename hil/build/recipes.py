"""Repeats an earlier build's commands for another library: PlatformIO takes longer than the compiler does.

A recipe is the build folder of an emulated board's replay app, with the commands that PlatformIO ran in it.
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from fieldcast.hil.boards import Board
from fieldcast.hil.build.pio import run_platformio
from fieldcast.hil.build.project import CONFIG, LIBRARY, SOURCES
from fieldcast.hil.paths import ARDUINO_CORE, cache_folder

_COMMANDS = "commands.txt"  # The offline platform writes it.
# The library, the app that includes its header, the link and the HEX file.
_DEPENDS_ON_MODEL = re.compile(rf"/{LIBRARY}/|hil_replay\.|firmware\.elf")


def build_by_recipe(project: Path, board: Board, built: Path) -> subprocess.CompletedProcess[str]:
    """Leaves in `built` what PlatformIO would. It runs only to make the recipe, or to explain an error."""
    recipe = cache_folder("recipes") / _fingerprint(project, board)
    shutil.rmtree(built, ignore_errors=True)
    if (recipe / _COMMANDS).is_file():
        shutil.copytree(recipe, built)
        if run := _repeat(project, built):
            return run
        shutil.rmtree(built)
    run = run_platformio(project, board)
    if run.returncode == 0:
        _keep(built, recipe)
    return run


def _fingerprint(project: Path, board: Board) -> str:
    """Of all that the commands and the reused objects depend on."""
    assert board.core
    config = re.sub(r"custom_model_hash.*", "", (project / CONFIG).read_text(encoding="utf-8"))
    manifest = json.loads((project / LIBRARY / "library.json").read_text(encoding="utf-8"))
    names = sorted(str(path.relative_to(project)) for path in (project / LIBRARY / "src").rglob("*"))
    tools = (Path(shutil.which(board.core.compiler) or ""), ARDUINO_CORE / "cores" / "arduino")
    installed = [(tool, tool.stat().st_mtime_ns) for tool in tools if tool.exists()]
    digest = hashlib.sha256(repr((config, manifest["name"], names, installed)).encode())
    for source in sorted((project / SOURCES).rglob("*.*")):
        digest.update(source.read_bytes())
    return f"{board.name}-{digest.hexdigest()[:20]}"


def _repeat(project: Path, built: Path) -> subprocess.CompletedProcess[str] | None:
    """None if a source does not compile. A link may fail, as it does for a model that is too large."""
    run = None
    for command in filter(_DEPENDS_ON_MODEL.search, (built / _COMMANDS).read_text("utf-8").splitlines()):
        run = subprocess.run(
            command,
            shell=True,
            cwd=project,
            env={"PATH": os.environ["PATH"]},  # CPATH and its like must not change a figure.
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        if run.returncode != 0:
            return None if " -c " in command else run
    return run


def _keep(built: Path, recipe: Path) -> None:
    with tempfile.TemporaryDirectory(dir=recipe.parent) as folder:
        draft = Path(folder, "recipe")
        shutil.copytree(built, draft, ignore=shutil.ignore_patterns("firmware.*", "hil_replay.*"))
        for of_this_model in (draft / LIBRARY).rglob("*"):
            if of_this_model.is_file():
                of_this_model.unlink()
        # The header ends with a check for this one model.
        binding = draft / "binding" / "hil_binding.h"
        binding.write_text(binding.read_text().partition("#if")[0])
        with suppress(OSError):  # Another build was first.
            draft.rename(recipe)
