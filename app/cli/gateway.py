"""`fieldcast gateway`: serve, export a node's log, write Zigbee2MQTT's converter, or run the demo."""

import argparse
import logging
import signal
import threading
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fieldcast.forecaster.errors import InputError, MissingToolError
from fieldcast.forecaster.files.folder import write_text
from fieldcast.gateway.settings import GatewaySettings
from fieldcast.pipeline.settings.loader import read_config, validated

_EXTRA = ("digi", "flask", "paho", "waitress")
_FLAGS = {
    "port": ("PORT", "the XBee coordinator's serial port"),
    "baud": ("RATE", "that port's speed"),
    "database": ("FILE", "where readings are kept"),
    "bundle": ("BUNDLE", "forecasts for nodes that send none"),
    "host": ("ADDRESS", "where the page listens"),
    "http_port": ("NUMBER", "the page's port; 0 takes a free one"),
}
_FLAGS_OF = {"demo": {"database", "host", "http_port"}, "export": {"database"}, "converter": set[str]()}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name, (metavar, text) in _FLAGS.items():
        default = GatewaySettings.model_fields[name].default
        text += f" (default: {default})" if default else ""
        parser.add_argument(
            f"--{name.replace('_', '-')}", metavar=metavar, default=argparse.SUPPRESS, help=text
        )
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--demo", action="store_true", help="run emulated nodes on a simulated radio")
    instead.add_argument("--export", metavar="FILE", help="write a node's readings as a log for train")
    instead.add_argument("--converter", metavar="FILE", help="write Zigbee2MQTT's external converter (.mjs)")
    parser.add_argument("--node", help="the name or address of the node to export, if there are several")


def main(
    config: str | None = None,
    demo: bool = False,
    export: str | None = None,
    converter: str | None = None,
    node: str | None = None,
    **given: Any,
) -> int:
    filed = {} if config is None else read_config(GatewaySettings, config, "gateway")
    settings = validated(GatewaySettings, filed | given, "gateway")
    if node and not export:
        raise InputError("--node goes with --export.")
    for mode, is_chosen in {"demo": demo, "export": export, "converter": converter}.items():
        if is_chosen and (unused := sorted(given.keys() - _FLAGS_OF[mode])):
            raise InputError(f"--{unused[0].replace('_', '-')} does not go with --{mode}.")
    if export:
        from fieldcast.gateway.store.export import export_log

        print(f"Wrote {export_log(settings, Path(export), node):,} readings to {export}.")
        return 0
    if not all(map(find_spec, _EXTRA)):
        raise MissingToolError("The gateway needs its extra: pip install 'fieldcast[gateway]'")
    if demo:
        from fieldcast.demo.field import run_demo

        run_demo(settings, settings.database if "database" in given else None)
    elif converter:
        _write_converter(settings, Path(converter))
    else:
        _serve(settings)
    return 0


def _write_converter(settings: GatewaySettings, target: Path) -> None:
    from fieldcast.gateway.radio.zigbee2mqtt import converter_source

    if target.suffix != ".mjs":
        raise InputError(f"Zigbee2MQTT loads this converter only from a file named *.mjs, not {target.name}.")
    write_text(target, converter_source(gateway_sends_receipts=settings.uses_zigbee2mqtt))
    who = (
        "The gateway"
        if settings.uses_zigbee2mqtt
        else "Without mqtt.zigbee2mqtt in the settings, the converter"
    )
    print(f"Wrote {target}, for Zigbee2MQTT's external_converters folder. {who} will send the receipts.")


def _serve(settings: GatewaySettings) -> None:
    from fieldcast.gateway.service import Gateway
    from fieldcast.gateway.web.server import token_path

    logging.basicConfig(format="%(asctime)s %(message)s")
    if "baud" in settings.model_fields_set and not settings.port:
        raise InputError("baud has no effect without port.")
    if not (settings.port or settings.uses_zigbee2mqtt or settings.database.exists()):
        raise InputError(
            "The gateway has no radio. Give --port, set gateway.mqtt.zigbee2mqtt, or try --demo."
        )
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    with Gateway(settings) as gateway:
        if not (settings.port or settings.uses_zigbee2mqtt):
            print(f"No radio is set, so the page only shows what {settings.database} holds.")
        if settings.irrigation and not settings.token:
            print(f"The token for valve commands is in {token_path(settings)}.")
        print(f"The page is at {gateway.url}", flush=True)
        stopping.wait()
