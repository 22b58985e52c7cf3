"""Fieldcast's component for ESPHome. Export the bundle again rather than editing these files."""

import json
import logging
from pathlib import Path
from typing import Any

import esphome.codegen as cg
import esphome.config_validation as cv
import esphome.final_validate as fv
from esphome.components import sensor, text_sensor, time
from esphome.core import CORE

from .units import conversions_to

AUTO_LOAD = ["sensor", "text_sensor"]

Config = dict[str, Any]
_LOGGER = logging.getLogger(__name__)
_MODEL = json.loads(Path(__file__).with_name("model.json").read_text("utf-8"))
_CADENCE_S = _MODEL["cadence_s"]
_AVERAGED = ("rain_rate", "wind_speed")
_RELAYING = ("homeassistant", "mqtt_subscribe", "packet_transport")
# These report only changes. A pulse meter is silent through a dry month.
_QUIET_FOR_S = {"homeassistant": 3600, "pulse_meter": 365 * 86400}
_Node = cg.esphome_ns.namespace("fieldcast").class_("ForecastNode", cg.Component)


def _named(name: str, schema: Any) -> Any:
    """An entity that needs no YAML. A user's options go over its defaults, and `false` leaves it out."""

    def validate(given: Any) -> Any:
        return False if given is False else schema({"name": name, **cv.Schema(dict)(given or {})})

    return validate


def _outputs_schema() -> Any:
    entities = {
        "status": _named("Forecast status", text_sensor.text_sensor_schema(entity_category="diagnostic"))
    }
    if _MODEL["hours"]:
        entities["hourly"] = _named("Hourly forecast", text_sensor.text_sensor_schema())
    for output in _MODEL["outputs"]:
        schema = sensor.sensor_schema(
            unit_of_measurement=output["unit"],
            accuracy_decimals=int(output["scale"] > 1),
            device_class=output["device_class"] or cv.UNDEFINED,
            entity_category="diagnostic" if output["kind"] == "known" else cv.UNDEFINED,
        )
        entities[output["key"]] = _named(output["name"], schema)
    return cv.Schema({cv.Optional(key, default={}): entity for key, entity in entities.items()})


CONFIG_SCHEMA = cv.Schema(
    {
        cv.GenerateID(): cv.declare_id(_Node),
        **{cv.Required(each["name"]): cv.use_id(sensor.Sensor) for each in _MODEL["inputs"]},
        cv.Optional("time_id"): cv.use_id(time.RealTimeClock),
        cv.Optional("max_age"): cv.positive_time_period_seconds,
        cv.Optional("outputs", default={}): _outputs_schema(),
    }
).extend(cv.COMPONENT_SCHEMA)


def _sensor_setting(whole: Any, sensor_id: Any, key: str) -> Any:
    """From the sensor, the device that it is part of, or the sensor that it copies."""
    path = whole.get_path_for_id(sensor_id)[:-1]
    for depth in range(len(path), 1, -1):
        block = whole.get_config_for_path(path[:depth])
        if isinstance(block, dict) and key in block:
            return block[key]
    own = whole.get_config_for_path(path)
    return _sensor_setting(whole, own["source_id"], key) if own.get("platform") == "copy" else None


def _conversion(whole: Any, sensor_id: Any, channel: Config) -> tuple[float, float]:
    name, accepted = channel["name"], conversions_to(channel["unit"])
    unit = _sensor_setting(whole, sensor_id, "unit_of_measurement")
    if not channel["unit"]:
        return 1, 0
    if not unit and _sensor_setting(whole, sensor_id, "platform") not in _RELAYING:
        _LOGGER.warning("The sensor %s states no unit, so it is read as %s.", sensor_id, channel["unit"])
        return 1, 0
    if unit not in accepted:
        raise cv.Invalid(
            f"The sensor {sensor_id} has {f'the unit {unit!r}' if unit else 'no unit'}. "
            f"For {name}, its unit_of_measurement must be one of: {', '.join(accepted)}.",
            [name],
        )
    return accepted[unit]


def _max_age_s(whole: Any, sensor_id: Any) -> int:
    interval = _sensor_setting(whole, sensor_id, "update_interval")
    seconds = getattr(interval, "total_seconds", 0)
    quiet_s = _QUIET_FOR_S.get(_sensor_setting(whole, sensor_id, "platform"), 0)
    # ESPHome writes `never` as 49 days.
    return int(max(_CADENCE_S, quiet_s, 1.5 * seconds if seconds <= 86400 else 0))


def _sleep_s(whole: Any, has_clock: bool) -> int:
    duration = whole["deep_sleep"].get("sleep_duration")
    if duration is None:
        if not has_clock:
            raise cv.Invalid("Add a time source, or give deep_sleep a sleep_duration, to time the readings.")
        return _CADENCE_S
    if duration.total_seconds > 1.25 * _CADENCE_S:
        raise cv.Invalid(
            f"The model needs a reading every {_CADENCE_S} s, but the node sleeps for {duration}. "
            "Sleep less, or train with a longer --every."
        )
    return max(1, int(duration.total_seconds))


def _fit_to_node(config: Config) -> None:
    """Checks the rest of the user's YAML, and notes what `to_code` needs of it."""
    whole = fv.full_config.get()
    clocks = [each["id"] for each in whole.get("time", ())]
    if _MODEL["needs_clock"] and not clocks:
        raise cv.Invalid("This model reads the time of day. Add a time source, or train it with --no-clock.")
    CORE.data["fieldcast"] = {
        "clock": config.get("time_id", clocks[0] if clocks else None),
        "sleep_s": _sleep_s(whole, bool(clocks)) if "deep_sleep" in whole else 0,
        "inputs": [
            (*_conversion(whole, config[each["name"]], each), _max_age_s(whole, config[each["name"]]))
            for each in _MODEL["inputs"]
        ],
    }
    if CORE.is_esp8266 and _MODEL["days"] and not whole["esp8266"]["restore_from_flash"]:
        _LOGGER.warning("Fieldcast turns on restore_from_flash, to have room for its history.")
        whole["esp8266"]["restore_from_flash"] = True


FINAL_VALIDATE_SCHEMA = _fit_to_node


async def to_code(config: Config) -> None:
    fitted, outputs = CORE.data["fieldcast"], config["outputs"]
    node = cg.new_Pvariable(config["id"])
    await cg.register_component(node, config)
    for name in ("days", "values", "needs_clock", "local_clock"):
        cg.add_define(f"FIELDCAST_{name.upper()}", int(_MODEL[name]))
    cg.add(node.set_sleep(fitted["sleep_s"]))
    if fitted["clock"] is not None:
        cg.add(node.set_clock(await cg.get_variable(fitted["clock"])))
    for at, (channel, (gain, shift, age)) in enumerate(zip(_MODEL["inputs"], fitted["inputs"], strict=True)):
        source = await cg.get_variable(config[channel["name"]])
        # The unit's conversion folds into that from a value to a count.
        scale, offset = channel["scale"] * gain, (channel["offset"] - shift) / gain
        max_age = int(config["max_age"].total_seconds) if "max_age" in config else age
        cg.add(node.set_input(at, source, float(scale), float(offset), max_age, channel["name"] in _AVERAGED))
    for output in _MODEL["outputs"]:
        if entity := outputs[output["key"]]:
            shown = await sensor.new_sensor(entity)
            cg.add(node.add_output(output["at"], shown, float(output["scale"]), float(output["offset"])))
    if entity := outputs["status"]:
        cg.add(node.set_status(await text_sensor.new_text_sensor(entity)))
    if entity := outputs.get("hourly"):
        first, shown = _MODEL["hours"][0], await text_sensor.new_text_sensor(entity)
        cg.add(node.set_hourly(first["at"], shown, float(first["scale"]), float(first["offset"])))
