"""Every setting, once. Each is a flag, a key of fieldcast.toml and a keyword in Python."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime, time
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PrivateAttr

from fieldcast.forecaster.errors import InputError
from fieldcast.hil.boards import BOARDS, Board
from fieldcast.pipeline.settings.agro import AgroOptions
from fieldcast.pipeline.settings.loader import read_config, validated
from fieldcast.pipeline.settings.presets import PRESETS
from fieldcast.reader.options import ReadOptions, listed

CONFIG_FILE = "fieldcast.toml"
NO_BOARD = "none"
_LATENCY = re.compile(r"(\d+(?:\.\d+)?|\.\d+) *(s|ms|us|µs|cycles|instructions|)")
_SECONDS = {"s": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6}


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name.strip().lower() for name in names))


def _pair(value: Any) -> Any:
    return value.split(":") if isinstance(value, str) else value


def _bytes(value: Any) -> Any:
    found = (
        re.fullmatch(r"(\d+(?:\.\d+)?) *([km]?)i?b?", value.strip().lower())
        if isinstance(value, str)
        else None
    )
    return int(float(found[1]) * {"": 1, "k": 2**10, "m": 2**20}[found[2]]) if found else value


def _split(text: str) -> str:
    if not re.fullmatch(r"([1-9]\d?/){2}[1-9]\d?", text) or sum(map(int, text.split("/"))) != 100:
        raise ValueError("give three whole percentages that add up to 100, such as 70/15/15")
    return text


def _preset(name: str) -> str:
    if name not in PRESETS:
        raise ValueError(f"choose from {', '.join(PRESETS)}")
    return name


def _moment(value: Any) -> Any:
    text = value.isoformat() if isinstance(value, date) else value
    if isinstance(text, str):
        if not re.fullmatch(r"\d{4}-\d\d(-\d\d([T ]\d\d:\d\d(:\d\d)?)?)?", text):
            raise ValueError(
                "give a month, a day or a time without a zone, as in 2017-01 or 2017-01-31T18:00"
            )
        datetime.fromisoformat(text + "-01" * (text.count("-") == 1))
    return text


Moment = Annotated[str | None, BeforeValidator(_moment)]
Size = Annotated[Annotated[int, Field(gt=0)] | None, BeforeValidator(_bytes)]
Paths = Annotated[tuple[Path, ...], BeforeValidator(listed)]
Names = Annotated[tuple[str, ...], BeforeValidator(listed), AfterValidator(_distinct)]


class Settings(AgroOptions):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    data: Paths = ()
    log: ReadOptions = ReadOptions()
    # Only the gateway reads this table. It holds secrets, so `gather` drops it.
    gateway: dict[str, Any] = Field({}, exclude=True)

    model: Names = Field(
        ("auto",),
        min_length=1,
        description="auto, starter, ridge, hgb, lstm, lstm-stream, paper-ridge, paper-hgb and more",
    )
    horizon: Names = Field(
        (),
        max_length=8,
        description="readings ahead (6), or a duration (1h); by default the next reading, "
        "and for auto and starter also 1, 3, 6, 12 and 24 hours",
    )
    frost_below: float = Field(
        0.0, ge=-30, le=30, description="the temperature, in °C, at or below which there is frost"
    )
    channel: Names = Field(
        (), description="a channel to forecast; by default, all that the log has or implies"
    )
    limits: dict[str, Annotated[tuple[float, float], BeforeValidator(_pair)]] = Field(
        {}, description="CHANNEL=LOW:HIGH, the possible readings, such as temperature=-70:40"
    )
    rain_day_start: time = Field(time(0), description="the local time at which derived daily rain resets")
    train_on: str = Field("clean", description="the scenario whose faults the training data gets")
    history: float = Field(
        1.0, ge=0.01, le=1, description="the most recent share of the training block to use"
    )
    refit: bool = Field(False, description="after scoring, train the shipped model again on all the data")
    seed: int = Field(0, ge=0, lt=2**32, description="seeds the faults and the training")

    train_site: Paths = Field((), description="another station's log to train on; DATA is then only scored")
    clock: bool = Field(True, description="let auto use the time of day")
    with_lstm: bool = Field(False, description="let auto also try an LSTM")

    max_flash: Size = Field(None, description="the forecaster's flash, such as 16KB (1 KB is 1,024 B)")
    max_ram: Size = Field(None, description="its RAM: static data, state and stack")
    max_latency: str | None = Field(
        None, description="its worst step, as a time (0.5ms) or in the board's cycles"
    )

    backend: Names = Field(
        ("fixed",), min_length=1, description="fixed (integers), m2cgen (floats) or tflm (TFLite Micro)"
    )
    layout: Literal["auto", "speed", "balanced", "size"] = Field(
        "auto", description="trees as branches (speed), packed tables (size) or some of each (balanced)"
    )
    prefix: str = Field("fieldcast", description="names the library and starts each of its symbols")
    format: Literal["library", "esphome"] = Field(
        "library", description="a library for Arduino and PlatformIO, or a component for ESPHome"
    )

    board: Names = Field(("mega2560",), min_length=1, description=f"{', '.join(BOARDS)} or PLATFORM:BOARD")
    app: Literal["replay", "node", "valve"] = Field(
        "replay", description="the firmware: replay (for hil), node or valve"
    )
    sensor: Names = Field(
        (),
        description="the starter's sensor (bme280, bmp280, dht22 or thermometer), "
        "a node's sensors (bme280, dht22, weather-meter, switches or replay), "
        "or a part to simulate, such as tmp36:A0",
    )
    port: str | None = Field(None, description="the serial port of a real board, in place of the emulator")
    scenario: Names = Field(
        ("clean", "missing", "noise", "combined"),
        min_length=1,
        description="faults to replay; levels as in missing:0.3 or combined:noise=0.05,missing=0.1",
    )
    start: Moment = Field(None, description="the first month, day or time to play, such as 2016-12")
    end: Moment = Field(None, description="the last one, which is included")
    retrain: bool | None = Field(
        None,
        description="also score each model trained on each scenario (default: in run, all but the slow ones)",
    )
    baseline: Path | None = Field(None, description="a stored report.json; fail if a figure has grown")
    max_regression: float = Field(
        0.02, ge=0, lt=1, description="the share by which a figure may exceed the baseline's"
    )

    preset: Annotated[str, AfterValidator(_preset)] = Field(
        "quick", description=f"the study's defaults, over those shown here: {', '.join(PRESETS)}"
    )
    site: Paths = Field((), description="another station's log, studied in the same way")
    target: Names = Field(
        (), description="a channel, wind_u, wind_v, kinetic_energy or turbulence; by default, every channel"
    )
    feature: Names = Field(
        ("history",),
        min_length=1,
        description="history, latest, wind_u, wind_v, kinetic_energy, turbulence, daily or annual",
    )
    last: int | None = Field(None, gt=0, description="use only so many of each log's latest readings")
    split: Annotated[str, AfterValidator(_split)] = Field(
        "70/15/15", description="the percentages for training, validation and test"
    )
    folds: int = Field(1, ge=1, le=100, description="how many rolling origins")
    seeds: int = Field(1, ge=1, le=1000, description="how many seeds, counting up from --seed")
    timeout: float = Field(3600, gt=0, description="the seconds that one cell may take")
    jobs: int | None = Field(None, ge=1, description="how many cells run at once (default: one a core)")
    scheduler: str | None = Field(None, description="the address of a Dask scheduler to run the cells on")

    # What flags and keywords changed, as `name` and `name.key`. A file is not counted: all commands share it.
    _asked: frozenset[str] = PrivateAttr(frozenset())

    def refuse(self, names: Iterable[str], reason: str) -> None:
        """Fails if any of these was asked for, since it would do nothing."""
        if idle := [name for name in names if name in self._asked]:
            raise InputError(f"{', '.join(idle)} would have no effect: {reason}.")

    @property
    def split_percents(self) -> tuple[int, ...]:
        return tuple(map(int, self.split.split("/")))

    @property
    def only_scenario(self) -> str:
        """For a command that plays one. The default and a shared file list several, and give their first."""
        return self.one("scenario") if "scenario" in self._asked else self.scenario[0]

    @property
    def limits_cost(self) -> bool:
        return bool(self.max_flash or self.max_ram or self.max_latency)

    def latency_in(self, board: Board) -> int | None:
        """`max_latency` in the board's unit; an instruction is taken as one cycle."""
        if self.max_latency is None:
            return None
        found = _LATENCY.fullmatch(self.max_latency.strip().lower())
        count = (
            int(float(found[1]) * (_SECONDS[found[2]] * board.clock_hz if found[2] in _SECONDS else 1) + 1e-6)
            if found
            else 0
        )
        if count < 1:
            raise InputError(
                f"max_latency cannot be {self.max_latency!r}. Give a time, such as 0.5ms, or whole cycles."
            )
        return count

    def one(self, name: str) -> str:
        """The value of a repeatable setting, for a command that takes only one."""
        values = getattr(self, name)
        if len(values) > 1:
            raise InputError(
                f"This command takes one {name}, and got {', '.join(values)}. Choose with --{name}."
            )
        return values[0]


READING = tuple(ReadOptions.model_fields)
_CHANNELS = ("horizon", "channel", "limits", "rain_day_start")
_FITTING = ("train_on", "train_site", "history", "refit", "seed", "clock", "with_lstm")
TRAINING = ("model", *_CHANNELS, *_FITTING)
_COST_LIMITS = ("max_flash", "max_ram", "max_latency")
BUDGET = ("board", *_COST_LIMITS)
EXPORTING = ("backend", "layout", "prefix")
_PLAYING = ("scenario", "start", "end")
REPLAYING = ("port", *_PLAYING, "baseline", "max_regression")
ACCEPTED = {
    "run": (*TRAINING, "frost_below", *BUDGET, *EXPORTING, *REPLAYING, "retrain", *READING),
    "inspect": READING,
    "train": (*TRAINING, "frost_below", *BUDGET, "layout", "sensor", *READING),
    "export": ("format", *EXPORTING),
    "build": ("app", "sensor", *BUDGET, *EXPORTING),
    "flash": ("app", "sensor", *BUDGET, *EXPORTING, "port"),
    "hil": (*BUDGET, *EXPORTING, *REPLAYING, "seed", *READING),
    "predict": READING,
    "degrade": (*_PLAYING, "seed", *READING),
    "simulate": ("board", "sensor", *_PLAYING, "seed", *READING),
    "study": (
        *("preset", "model", "scenario", "retrain", "horizon", "site", "channel", "target", "feature"),
        *("last", "split", "folds", "seed", "seeds", "limits", "rain_day_start", "clock", "with_lstm"),
        *(*BUDGET, "layout", "timeout", "jobs", "scheduler", *READING),
    ),
    "agro": (*AgroOptions.model_fields, "last", "seed", "timeout", "jobs", "scheduler", *READING),
    "doctor": (),
}


def gather(command: str, given: Mapping[str, Any], config: str | Path | None = None) -> Settings:
    """The given settings over those of the file `config`."""
    if unknown := [name for name in given if name not in ACCEPTED[command]]:
        raise InputError(
            f"{command} has no setting {unknown[0]!r}. It takes: {', '.join(ACCEPTED[command])}."
        )
    merged = read_config(Settings, config) if config else {}
    if command == "study":
        merged = _with_preset(merged, given)
    for name, value in given.items():
        table = merged.setdefault("log", {}) if name in READING else merged
        table[name] = {**table.get(name, {}), **value} if isinstance(value, dict) else value
    settings = validated(Settings, merged)
    settings._asked = frozenset(_changed(settings, given))
    _refuse_idle(command, settings)
    return settings


def _changed(settings: Settings, given: Mapping[str, Any]) -> Iterator[str]:
    """A setting that is given its default value asks for nothing."""
    for name, value in given.items():
        holder = settings.log if name in READING else settings
        if getattr(holder, name) != type(holder).model_fields[name].get_default(call_default_factory=True):
            yield name
            yield from (f"{name}.{key}" for key in (value if isinstance(value, dict) else ()))


def _refuse_idle(command: str, settings: Settings) -> None:
    """Those settings that the others leave without a use. `agro` also checks its own against its inputs."""
    refuse = settings.refuse
    searches = "model" in ACCEPTED[command] and "auto" in settings.model
    if not searches:
        # `run` holds any model to its budgets, and `study` measures any on its boards.
        idle = {"train": (*BUDGET, "layout"), "study": _COST_LIMITS}.get(command, ())
        refuse(("clock", "with_lstm", *idle), f"in {command}, that is only for --model auto")
        if "backend" in ACCEPTED[command] and settings.backend == ("m2cgen",):
            refuse(["layout"], "--backend m2cgen has only one")
        if settings.board == (NO_BOARD,):
            refuse(["layout"], "nothing is built for a board")
    if settings.layout == "balanced" and (searches or command == "study"):
        refuse(["layout"], "a search or a study takes speed or size; export or build a bundle as balanced")
    if not {"auto", "starter"} & set(settings.model):
        refuse(["frost_below"], "only auto and starter give a chance of frost")
    if settings.model == ("starter",):
        unused = (
            "train_on",
            "train_site",
            "history",
            "refit",
            "rain_day_start",
            *["seed"] * (command == "train"),
        )
        refuse(unused, "the starter learns nothing from a log")
    if command == "train" and settings.model != ("starter",):
        refuse(["sensor"], "in train, that is only for --model starter")
    if command not in ("train", "simulate") and settings.app != "node":
        refuse(["sensor"], "only --app node has sensors")
    if settings.app == "valve" and "app" in ACCEPTED[command]:
        refuse((*_COST_LIMITS, *EXPORTING), "a valve holds no forecaster")
    if command == "export" and settings.format == "esphome":
        refuse(("backend", "prefix"), "an ESPHome component is always fieldcast, with the fixed back end")
    if not settings.baseline:
        refuse(["max_regression"], "there is no --baseline to compare with")
    if settings.scheduler:
        refuse(["jobs"], "with --scheduler, the cluster decides how many cells run at once")
    if not settings.penalty:
        refuse(("penalty_below", "penalty_above"), "the penalty is 0")
    if settings.channel:
        from fieldcast.forecaster.frontend.front_end import DERIVED_FROM  # loads NumPy, which --help must not

        read = {
            *settings.channel,
            *(part for name in settings.channel for part in DERIVED_FROM.get(name, ())),
        }
        refuse((f"limits.{name}" for name in settings.limits if name not in read), "--channel leaves it out")
        if "rain_daily" not in read:
            refuse(["rain_day_start"], "--channel leaves out rain_daily")


def _with_preset(filed: dict[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """A preset lies under the file's settings, unless it is a flag: flags win over the file."""
    name = given.get("preset", filed.get("preset", "quick"))
    preset = PRESETS[validated(Settings, {"preset": name}).preset]
    under, over = (filed, preset) if "preset" in given else (preset, filed)
    return under | over | {"log": under.get("log", {}) | over.get("log", {})}
