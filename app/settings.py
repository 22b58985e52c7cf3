"""Every setting, once. Each is a flag, a key of fieldcast.toml and a keyword in Python."""

import tomllib
from collections.abc import Mapping
from datetime import time
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from fieldcast.forecaster.errors import InputError
from fieldcast.hil.boards import BOARDS
from fieldcast.trainer.reader.options import ReadOptions

CONFIG_FILE = "fieldcast.toml"


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name.strip().lower() for name in names))


def _pair(value: Any) -> Any:
    return value.split(":") if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_listed), AfterValidator(_distinct)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    data: Annotated[tuple[Path, ...], BeforeValidator(_listed)] = ()
    log: ReadOptions = ReadOptions()

    model: Names = Field(
        ("hgb",), min_length=1, description="ridge, hgb, lstm, lstm-stream, paper-ridge or paper-hgb"
    )
    horizon: Names = Field(
        ("1",), min_length=1, max_length=8, description="readings ahead (6), or a duration (1h)"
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

    backend: Names = Field(
        ("fixed",), min_length=1, description="fixed (integers), m2cgen (floats) or tflm (TFLite Micro)"
    )
    layout: Literal["auto", "speed", "size"] = Field(
        "auto", description="trees as branches (speed) or packed tables (size); auto packs large ensembles"
    )
    prefix: str = Field("fieldcast", description="names the library and starts each of its symbols")

    board: Names = Field(("mega2560",), min_length=1, description=f"one of {', '.join(BOARDS)}")
    port: str | None = Field(None, description="the serial port of a real board, in place of the emulator")
    scenario: Names = Field(
        ("clean", "missing", "noise", "combined"),
        min_length=1,
        description="faults to replay; levels as in missing:0.3 or combined:noise=0.05,missing=0.1",
    )
    retrain: bool | None = Field(
        None, description="also score each model trained on each scenario (default: all but the slow ones)"
    )

    def one(self, name: str) -> str:
        """The value of a repeatable setting, for a command that takes only one."""
        values = getattr(self, name)
        if len(values) > 1:
            raise InputError(
                f"This command takes one {name}, and got {', '.join(values)}. Choose with --{name}."
            )
        return values[0]


READING = tuple(ReadOptions.model_fields)
TRAINING = ("model", "horizon", "channel", "limits", "rain_day_start", "train_on", "history", "refit", "seed")
EXPORTING = ("backend", "layout", "prefix")
ACCEPTED = {
    "run": (*TRAINING, *EXPORTING, "board", "port", "scenario", "retrain", *READING),
    "inspect": READING,
    "train": (*TRAINING, *READING),
    "export": EXPORTING,
    "build": (*EXPORTING, "board"),
    "flash": (*EXPORTING, "board", "port"),
    "hil": (*EXPORTING, "board", "port", "scenario", "seed", *READING),
    "predict": READING,
    "doctor": (),
}


def gather(command: str, given: Mapping[str, Any], config: str | Path | None = None) -> Settings:
    """The given settings over those of the file `config`."""
    if unknown := [name for name in given if name not in ACCEPTED[command]]:
        raise InputError(
            f"{command} has no setting {unknown[0]!r}. It takes: {', '.join(ACCEPTED[command])}."
        )
    merged = _validated(_read_config(Path(config)), f"{config}: ").model_dump() if config else {}
    for name, value in given.items():
        table = merged.setdefault("log", {}) if name in READING else merged
        table[name] = {**table.get(name, {}), **value} if isinstance(value, dict) else value
    settings = _validated(merged, "")
    folder = Path(config or "").parent
    return settings.model_copy(update={"data": tuple(folder / path for path in settings.data)})


def _read_config(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from error


def _validated(values: dict[str, Any], origin: str) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        name = ".".join(str(part) for part in fault["loc"])
        if fault["type"] == "extra_forbidden":
            raise InputError(f"{origin}there is no setting {name!r}.") from error
        raise InputError(f"{origin}{name} cannot be {fault['input']!r}. {fault['msg']}.") from error
