"""Builds the firmware of a sensor node or a valve node."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fieldcast.forecaster.errors import InputError, MissingToolError, TooLargeError
from fieldcast.hil.boards import Board
from fieldcast.hil.build.field_parts import FIELD_PORTS, FieldPort, Sensor
from fieldcast.hil.build.footprint import elf_footprint
from fieldcast.hil.build.image import ELF, Firmware, build_failure, build_project, compile_project
from fieldcast.hil.build.project import SOURCES, FieldApp, render_config
from fieldcast.hil.doctor import BUILD, require_tools
from fieldcast.hil.paths import cache_folder

_STACK_BYTES = 1200  # the largest forecaster's work area, a frame and the interrupts


def port_of(board: Board, app: str) -> FieldPort:
    able = [name for name, port in FIELD_PORTS.items() if app in port.apps]
    if board.name not in able:
        raise InputError(f"The {app} firmware runs on {', '.join(able)}, not on {board.name}.")
    return FIELD_PORTS[board.name]


def _with_absent_libraries(board: Board, libraries: Sequence[str]) -> Board:
    """A library that is still to be downloaded makes this a first build, even with the toolchain at hand."""
    installed = cache_folder("platformio-libraries") / board.name
    absent = tuple(spec for spec in libraries if not (installed / re.split("[/@]", spec)[1]).is_dir())
    return replace(board, stock=replace(board.stock, options=absent)) if absent and board.stock else board


def _with_one_environment(board: Board, port: FieldPort) -> Board:
    """The offline one, or the stock one with the port's options. platformio.ini takes each only once."""
    if board.emulated or board.stock is None:
        return replace(board, stock=None)
    options: dict[str, str] = {}
    for name, value in (line.split(" = ", 1) for line in (*board.stock.options, *port.options)):
        options[name] = f"{options.get(name, f'{name} =')} {value}"
    return replace(board, stock=replace(board.stock, options=tuple(options.values())))


def build_field_app(
    app: str, board: Board, settings: str, library: Path | None, sensors: Sequence[Sensor], out: Path
) -> Firmware:
    """`settings` is the text of field_settings.h. Sensors with libraries need the stock environment."""
    libraries = list(dict.fromkeys(name for sensor in sensors for name in sensor.libraries))
    port = port_of(board, app)
    toolchain = replace(board, core=None) if libraries else board
    try:
        require_tools(_with_absent_libraries(toolchain, libraries), BUILD)
    except MissingToolError as error:
        if toolchain.emulated:
            raise
        raise MissingToolError(
            "The first build downloads its toolchain and the sensors' libraries, and there is no network. "
            "--board mega2560 --sensor replay builds for the emulator without one."
        ) from error
    own = {f"measure_{sensor.channels[0]}": sensor.source for sensor in sensors if sensor.source}
    adapters = [*(sensor.adapter for sensor in sensors if sensor.adapter), *own]
    field = FieldApp(app, port.folder, adapters, libraries)
    config = render_config(_with_one_environment(toolchain, port), library, field=field)

    def build(project: Path) -> dict[str, int]:
        (project / SOURCES / "field" / "field_settings.h").write_text(settings, encoding="utf-8")
        # Among the app's sources, where PlatformIO looks for includes such as Wire.h.
        for name, source in own.items():
            (project / SOURCES / "field" / "sensors" / f"{name}.cpp").write_bytes(source)
        run, built = compile_project(project, toolchain, config)
        image = elf_footprint(built / ELF) if (built / ELF).is_file() else None
        if image and (
            image.flash_bytes > board.flash_bytes or image.ram_bytes + _STACK_BYTES > board.ram_bytes
        ):
            raise TooLargeError(
                f"The {app} does not fit the {board.title}: it takes {image.flash_bytes:,} bytes of flash "
                f"and {image.ram_bytes:,} of RAM, with {_STACK_BYTES:,} more for its stack."
            )
        if run.returncode != 0 or image is None:
            raise build_failure(run.stdout, board)
        return {"image_flash_bytes": image.flash_bytes, "image_ram_bytes": image.ram_bytes}

    return build_project(library, board, out, build)
