"""Builds the firmware of a sensor node or a valve node."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import jinja2

from fieldcast.forecaster.errors import InputError, MissingToolError, TooLargeError
from fieldcast.hil.boards import Board
from fieldcast.hil.build.field_parts import FIELD_PORTS, FieldPort, Sensor
from fieldcast.hil.build.footprint import elf_footprint
from fieldcast.hil.build.image import Firmware, build_failure, publish
from fieldcast.hil.build.pio import run_platformio
from fieldcast.hil.build.project import CONFIG, SOURCES, copy_sources, library_hash
from fieldcast.hil.doctor import BUILD, require_tools
from fieldcast.hil.paths import ARDUINO_CORE, FIRMWARE_SOURCES, cache_folder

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


def _merged(*lines: str) -> dict[str, str]:
    """platformio.ini takes each option only once."""
    options: dict[str, str] = {}
    for name, value in (line.split(" = ", 1) for line in lines):
        options[name] = f"{options.get(name, '')} {value}".strip()
    return options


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
    template = (FIRMWARE_SOURCES / "field" / f"{CONFIG}.j2").read_text(encoding="utf-8")
    own = {f"measure_{sensor.channels[0]}": sensor.source for sensor in sensors if sensor.source}
    adapters = [*(sensor.adapter for sensor in sensors if sensor.adapter), *own]
    config = jinja2.Template(template, trim_blocks=True).render(
        app=app,
        board=toolchain,
        port=port,
        options=_merged(
            *(board.stock.options if board.stock and not toolchain.emulated else ()), *port.options
        ),
        adapters=adapters,
        libraries=libraries,
        model_hash=library_hash(library) if library else None,
        arduino_core=ARDUINO_CORE,
    )
    with tempfile.TemporaryDirectory(prefix="fieldcast-") as folder:
        project = Path(folder)
        copy_sources(library, project)
        (project / SOURCES / "field" / "field_settings.h").write_text(settings, encoding="utf-8")
        # Among the app's sources, where PlatformIO looks for includes such as Wire.h.
        for name, source in own.items():
            (project / SOURCES / "field" / "sensors" / f"{name}.cpp").write_bytes(source)
        (project / CONFIG).write_text(config, encoding="utf-8")
        run = run_platformio(project, toolchain)
        elf = project / ".pio" / "build" / board.name / "firmware.elf"
        image = elf_footprint(elf) if elf.is_file() else None
        if image and (
            image.flash_bytes > board.flash_bytes or image.ram_bytes + _STACK_BYTES > board.ram_bytes
        ):
            raise TooLargeError(
                f"The {app} does not fit the {board.title}: it takes {image.flash_bytes:,} bytes of flash "
                f"and {image.ram_bytes:,} of RAM, with {_STACK_BYTES:,} more for its stack."
            )
        if run.returncode != 0 or image is None:
            raise build_failure(run.stdout, board)
        return publish(
            project,
            library,
            board,
            out,
            {"image_flash_bytes": image.flash_bytes, "image_ram_bytes": image.ram_bytes},
        )
