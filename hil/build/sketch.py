"""Builds a user's PlatformIO project for an AVR board with the system's compiler, downloading nothing."""

import configparser
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from platformio.project.config import ProjectConfig
from platformio.project.exception import ProjectError

from fieldcast.forecaster.errors import CheckError, InputError
from fieldcast.hil.boards import BOARDS, Board
from fieldcast.hil.build.image import ELF
from fieldcast.hil.build.pio import run_platformio
from fieldcast.hil.build.project import CONFIG, render_config
from fieldcast.hil.doctor import BUILD, require_tools
from fieldcast.hil.paths import ARDUINO_CORE, FIRMWARE_SOURCES

AVR_BOARDS = [board for board in BOARDS.values() if board.variant]
_LOCAL = ("symlink://", "file://")
_LINES_SHOWN = 30


def find_environment(project: Path, wanted: Board | None) -> tuple[Board, str]:
    """The first of the project's environments for an AVR board, or for that one. Its defaults come first."""
    boards = [wanted] if wanted else AVR_BOARDS
    with _reading(project) as config:
        for name in (*config.default_envs(), *config.envs()):
            named = [config.get(f"env:{name}", option, None) for option in ("board", "board_build.mcu")]
            for board in boards:
                if board.mcu in named or (board.stock and board.stock.board in named):
                    return board, name
    raise InputError(
        f"{project / CONFIG} has no environment for the {' or the '.join(board.title for board in boards)}."
    )


def build_sketch(project: Path, board: Board, environment: str, scratch: Path) -> Path:
    """The ELF, which lies in `scratch` with all else that the build writes."""
    require_tools(board, BUILD)
    project = project.absolute()
    with (scratch / CONFIG).open("w", encoding="utf-8") as file:
        _offline_config(project, board, environment, scratch).write(file)
    run = run_platformio(project, board, "--project-conf", str(scratch / CONFIG))
    if run.returncode:
        advice = "\nNo library is downloaded here: run `pio pkg install` first, or put it in lib/."
        output = "\n".join(run.stdout.splitlines()[-_LINES_SHOWN:])
        raise CheckError(f"{project} does not build:\n{output}{advice * ('No such file' in output)}")
    return scratch / "build" / board.name / ELF


@contextmanager
def _reading(project: Path) -> Iterator[ProjectConfig]:
    if not (project / CONFIG).is_file():
        raise InputError(f"{project} has no {CONFIG}. Give a PlatformIO project's folder, or an ELF.")
    try:
        with chdir(project):  # PlatformIO starts a project's paths at the current folder
            yield ProjectConfig()
    except (ProjectError, UnicodeError) as error:
        raise InputError(f"Cannot read {project / CONFIG}: {error}") from error


def _offline_config(
    project: Path, board: Board, environment: str, scratch: Path
) -> configparser.ConfigParser:
    ours, merged = (configparser.ConfigParser(interpolation=None) for _ in range(2))
    ours.read_string(render_config().replace("symlink://firmware", f"symlink://{FIRMWARE_SOURCES}"))
    with _reading(project) as config:
        folders, theirs = (
            config.items("platformio", as_dict=True),
            config.items(env=environment, as_dict=True),
        )
    installed = project / folders.get("libdeps_dir", ".pio/libdeps") / environment
    theirs |= {
        "lib_deps": [each for each in theirs.get("lib_deps", ()) if any(map(each.__contains__, _LOCAL))],
        "lib_extra_dirs": [*theirs.get("lib_extra_dirs", ()), installed, ARDUINO_CORE / "libraries"],
        "build_flags": [*theirs.get("build_flags", ()), f"-DARDUINO_AVR_{board.name.upper()}"],
        "targets": [],  # never an upload
    }
    options = {**ours[f"env:{board.name}"], **theirs, **ours["offline"]}
    del options["extends"]
    merged[f"env:{board.name}"] = {
        name: "\n".join(["", *map(str, value)]) if isinstance(value, list) else str(value)
        for name, value in options.items()
    }
    merged["platformio"] = {
        **{name: folders[name] for name in ("src_dir", "lib_dir", "include_dir") if name in folders},
        "core_dir": str(scratch / "core"),
        "workspace_dir": str(scratch),
    }
    return merged
