"""The command line: its arguments, made from the settings, and its exit codes."""

import argparse
import io
import sys
import typing
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fieldcast.cli import convert, gateway
from fieldcast.forecaster.errors import FieldcastError, is_out_of_memory
from fieldcast.hil.system import require_linux
from fieldcast.pipeline.settings.table import ACCEPTED, CONFIG_FILE, READING, Settings
from fieldcast.reader.options import ReadOptions

_FLAGS = {"columns": "column", "units": "unit", "limits": "limit", "start": "from", "end": "to"}
_INTERRUPTED = 130
_OUT_OF_MEMORY = (
    "This computer ran out of memory. Close other programs, or use a shorter log or a smaller model."
)


@dataclass(frozen=True)
class _Command:
    summary: str
    takes: tuple[str, ...] = ()
    out: str | None = None
    switches: dict[str, str] = field(default_factory=dict)


_COMMANDS = {
    "run": _Command("train, export, build, replay and report, in one", ("data",), "out"),
    "inspect": _Command(
        "show how a log is read, and write those settings",
        ("data",),
        "out",
        {"json": "print JSON, and write no settings file", "plot": "also draw the channels in log.png"},
    ),
    "train": _Command("fit models to a log and save their bundles", ("data",), "out"),
    "export": _Command("write a bundle as a C library or an ESPHome component", ("bundle",), "out/library"),
    "build": _Command("build firmware: for a replay, a sensor node or a valve", ("bundle?",), "out/build"),
    "flash": _Command("build it and upload it to a board", ("bundle?",), "out/build"),
    "hil": _Command("replay a log on the emulator or a board, and report", ("bundle", "data"), "out"),
    "simulate": _Command(
        "play a log through sensors into your own firmware", ("firmware", "data"), "out/simulation"
    ),
    "predict": _Command("forecast over a log on this computer", ("bundle", "data"), "out"),
    "degrade": _Command("write a log's readings with a scenario's faults", ("data",), "out"),
    "convert": _Command("write your own model as a C library, and measure it", out="out/converted"),
    "study": _Command("rank models under faults, with their cost on a board", ("data",), "out/study"),
    "agro": _Command("join rasters to a log; model yield and wind", ("data",), "out/agro"),
    "doctor": _Command("check the compilers and emulators"),
    "gateway": _Command("receive, store and show what field nodes report, and irrigate"),
}


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected on Windows, it has a code page that lacks most letters of a log's headings.
        sys.stdout.reconfigure(errors="backslashreplace")
    given = vars(_parser().parse_args(arguments))
    command = given.pop("command")
    if "config" in given and given["config"] is None and Path(CONFIG_FILE).is_file():
        given["config"] = CONFIG_FILE
        print(f"Using the settings in {CONFIG_FILE}.", file=sys.stderr)
    if "data" in given:
        given["data"] = given["data"] or None
    try:
        if command == "gateway":
            if given["demo"]:
                require_linux("run the demo's emulated boards")
            return gateway.main(**given)
        if command == "convert":
            return convert.main(**given)
        from fieldcast.cli import commands  # after parsing, so that --help is quick

        return getattr(commands, command)(**given)
    except Exception as error:
        if is_out_of_memory(error):
            print(f"fieldcast: {_OUT_OF_MEMORY}", file=sys.stderr)
            return FieldcastError.exit_code
        if not isinstance(error, FieldcastError):
            raise
        print(f"fieldcast: {error}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt as interruption:
        print("fieldcast: interrupted", *getattr(interruption, "__notes__", ()), sep="\n", file=sys.stderr)
        return _INTERRUPTED


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        from importlib.metadata import version

        print(f"fieldcast {version('fieldcast')}")
        parser.exit()


class _Assignment(argparse.Action):
    """Collects repeated NAME=VALUE flags in a dictionary."""

    def __call__(
        self, parser: argparse.ArgumentParser, found: argparse.Namespace, text: Any, *_: Any
    ) -> None:
        name, sign, value = text.partition("=")
        if not sign:
            raise argparse.ArgumentError(self, f"expected NAME=VALUE, not {text!r}")
        setattr(found, self.dest, getattr(found, self.dest, {}) | {name.strip().lower(): value})


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fieldcast",
        description="Turns a weather station's log into measured forecasting firmware.",
        epilog="Exit codes: 0 done, 1 a check or budget failed, 2 bad input or usage.",
    )
    parser.add_argument(
        "--version", action=_Version, nargs=0, default=argparse.SUPPRESS, help="show the version"
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in _COMMANDS.items():
        sub = commands.add_parser(name, help=command.summary, description=command.summary, allow_abbrev=False)
        if "bundle" in command.takes:
            sub.add_argument("bundle", metavar="BUNDLE", help="a .fieldcast file from train or run")
        if "firmware" in command.takes:
            sub.add_argument("firmware", metavar="FIRMWARE", help="an ELF, or a PlatformIO project's folder")
        if "bundle?" in command.takes:
            sub.add_argument(
                "bundle", metavar="BUNDLE", nargs="?", help="a .fieldcast file; a valve needs none"
            )
        if "data" in command.takes:
            absent = "none" if name == "agro" else "the bundled sample"
            sub.add_argument("data", metavar="DATA", nargs="*", help=f"a station's log (default: {absent})")
        if command.out:
            sub.add_argument(
                "--out", metavar="DIR", default=command.out, help="where to write (default: %(default)s)"
            )
        for switch, text in command.switches.items():
            sub.add_argument(f"--{switch}", action="store_true", help=text)
        if name not in ("doctor", "convert"):
            sub.add_argument(
                "--config", metavar="FILE", help=f"a settings file (default: ./{CONFIG_FILE}, if there)"
            )
        reading = sub.add_argument_group("reading the log") if "data" in command.takes else sub
        for setting in ACCEPTED.get(name, ()):
            flag = "--" + _FLAGS.get(setting, setting).replace("_", "-")
            (reading if setting in READING else sub).add_argument(flag, **_argument(setting))
    convert.add_arguments(commands.choices["convert"])
    gateway.add_arguments(commands.choices["gateway"])
    return parser


def _argument(name: str) -> dict[str, Any]:
    setting = (ReadOptions if name in READING else Settings).model_fields[name]
    kind = typing.get_origin(setting.annotation) or setting.annotation
    kind = bool if setting.annotation == bool | None else kind
    default = setting.get_default(call_default_factory=True)
    text = (setting.description or "").replace("%", "%%")
    if default or (default == 0 and kind is not bool):
        text += f" (default: {' '.join(map(str, default)) if kind is tuple else default})"
    argument: dict[str, Any] = {"dest": name, "default": argparse.SUPPRESS, "help": text}
    if kind is bool:
        return argument | {"action": argparse.BooleanOptionalAction}
    if kind is dict:
        return argument | {"action": _Assignment, "metavar": "NAME=VALUE"}
    if kind is tuple:
        return argument | {"action": "append", "help": f"{text}; repeatable"}
    return argument
