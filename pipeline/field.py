"""The firmware for the field: a bundle and its sensors as a node, or a valve node."""

import re
import tempfile
from pathlib import Path

from fieldcast.codegen.field import CLOSURE_M, node_settings, own_sensor_source, radio_codes, valve_settings
from fieldcast.codegen.library import DEFAULT_PREFIX, write_library
from fieldcast.forecaster.bundle import Bundle
from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend.front_end import DERIVED_FROM
from fieldcast.hil.boards import Board
from fieldcast.hil.build.field_image import build_field_app, port_of
from fieldcast.hil.build.field_parts import SENSORS, USUAL_SENSORS, Sensor
from fieldcast.hil.build.image import Firmware
from fieldcast.pipeline.target import BuildTarget

BATTERY_MAH = 2500
USUAL_WIND_M_S = 3
MIN_CADENCE_S = 30


def sensors_for(bundle: Bundle, names: tuple[str, ...]) -> list[Sensor]:
    """Those named, or the usual ones that the bundle has use for. They must supply all its channels."""
    needed = [channel.name for channel in bundle.forecaster.front_end.inputs]
    radio_codes(bundle.forecaster)  # refuses what the radio cannot carry
    own = [_own_sensor(Path(name), needed) for name in names if name.endswith(".cpp")]
    names_of_ours = [name for name in names if not name.endswith(".cpp")]
    if unknown := [name for name in names_of_ours if name not in SENSORS]:
        raise InputError(
            f"There is no sensor {unknown[0]!r}. Choose from {', '.join(SENSORS)}, or a .cpp file."
        )
    rest = set(needed).difference(*(sensor.channels for sensor in own))
    if not names_of_ours:
        names_of_ours = [name for name in USUAL_SENSORS if set(SENSORS[name].channels) & rest]
        names = (*names_of_ours, *names)
    sensors = [sensor for name, sensor in SENSORS.items() if name in names] + own
    if lacking := [name for name in needed if not any(name in sensor.channels for sensor in sensors)]:
        derivable = "".join(
            f" With --column {name}=none, training derives it." for name in lacking if name in DERIVED_FROM
        )
        raise InputError(
            f"The sensors ({', '.join(names) or 'none'}) cannot supply {', '.join(lacking)}. "
            f"Add a --sensor, such as your own .cpp file that defines `float measure_{lacking[0]}()`, "
            f"or train with --channel for just what the node measures.{derivable}"
        )
    return sensors


def _own_sensor(path: Path, needed: list[str]) -> Sensor:
    try:
        text = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the sensor {path}: {error.strerror}.") from error
    channels = tuple(name for name in needed if re.search(rf"\bfloat\s+measure_{name}\s*\(".encode(), text))
    if not channels:
        raise InputError(f"{path} must define `float measure_CHANNEL()` for one of {', '.join(needed)}.")
    return Sensor(channels, source=own_sensor_source(text, channels))


def build_node(bundle: Bundle, target: BuildTarget, sensor_names: tuple[str, ...], out: Path) -> Firmware:
    if target.prefix != DEFAULT_PREFIX:
        raise InputError("The node's firmware calls the library by its usual name. Leave out --prefix.")
    model, port = bundle.forecaster, port_of(target.board, "node")
    sensors = sensors_for(bundle, sensor_names)
    if model.front_end.cadence_s < MIN_CADENCE_S:
        raise InputError(
            f"A node reports at most every {MIN_CADENCE_S} s. Train with --every, such as --every 5min."
        )
    adapters = [sensor.adapter for sensor in sensors if sensor.adapter]
    measured = [name for sensor in sensors if sensor.source for name in sensor.channels]
    if twice := [name for name in measured if measured.count(name) > 1]:
        raise InputError(f"Two of the sensors' files define measure_{twice[0]}. Keep one.")
    pulses = any(sensor.pulses for sensor in sensors)
    settings = node_settings(model, adapters, pulses, port.max_awake_ms, measured)
    with tempfile.TemporaryDirectory(prefix="fieldcast-") as scratch:
        library = write_library(bundle, Path(scratch) / "library", target.backend, target.layout)
        return build_field_app("node", target.board, settings, library, sensors, out)


def build_valve(board: Board, out: Path) -> Firmware:
    return build_field_app("valve", board, valve_settings(), None, [], out)


def battery_estimate(bundle: Bundle, board: Board, sensor_names: tuple[str, ...]) -> str:
    sensors = sensors_for(bundle, sensor_names)
    windy, wait_s = any(sensor.pulses for sensor in sensors), sum(sensor.wait_s for sensor in sensors)
    closures_per_s = USUAL_WIND_M_S / CLOSURE_M * windy
    days = port_of(board, "node").power.battery_days(
        BATTERY_MAH, bundle.forecaster.front_end.cadence_s, closures_per_s, wait_s
    )
    wind = f", in a wind of {USUAL_WIND_M_S} m/s" * windy
    return (
        f"Estimated battery life: {days:,.0f} days on {BATTERY_MAH:,} mAh{wind}. That counts boot, radio and "
        "sleep of the chip and radio alone; a development board draws far more."
    )
