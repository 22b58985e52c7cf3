"""Reads a sensor's description, such as `tmp36:A0`, and turns a log's values into its emulation's inputs.

The headers in firmware/emulator/parts say what each kind's wiring and inputs mean.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial
from itertools import combinations

import numpy as np

from fieldcast.forecaster.errors import InputError
from fieldcast.hil.boards import Board
from fieldcast.hil.simulate import bme280
from fieldcast.hil.simulate.pinout import Pinout, pinout_of

_SUPPLY_VOLTS = 5.0
_MOST_CLOSURES_PER_S = 1000  # A gale of 100 m/s makes 150.


class Kind(IntEnum):
    ANALOG = 0
    BME280 = 1
    DHT22 = 2
    REED_SWITCH = 3


@dataclass(frozen=True)
class Part:
    name: str  # As the user wrote it.
    kind: Kind
    wiring: tuple[int, ...]
    pins: tuple[int, ...]
    measures: tuple[str, ...]
    encode: Callable[..., Sequence[np.ndarray]]  # From the times and each of `measures` to columns of inputs.
    constants: Mapping[str, float] = field(default_factory=dict)  # Stand in for channels of the log.

    @property
    def channels(self) -> tuple[str, ...]:
        """What it needs of the log."""
        return tuple(channel for channel in self.measures if channel not in self.constants)

    def inputs(self, times: np.ndarray, values: Mapping[str, np.ndarray]) -> np.ndarray:
        """A row for each of `times`, which are in seconds. NaN is a lost reading."""
        for channel in self.channels:
            if channel not in values:
                hint = f" Give it a constant, as in {self.name}:{channel}=VALUE." * (len(self.channels) > 1)
                raise InputError(f"The sensor {self.name} needs {channel}, which the log lacks.{hint}")
        columns = (
            np.full(len(times), self.constants[name]) if name in self.constants else values[name]
            for name in self.measures
        )
        encoded = self.encode(np.asarray(times, float), *(np.asarray(each, float) for each in columns))
        return np.column_stack(encoded).astype(np.int32)


class _Description:
    """`KIND[:PLACE][:NAME=VALUE]...`, which notes the options that its kind asks for."""

    def __init__(self, text: str, pinout: Pinout) -> None:
        self.text, self.pinout = text, pinout
        self.kind, *words = (word.strip() for word in text.split(":"))
        self.place = words.pop(0) if words and "=" not in words[0] else ""
        self.options = {name: value for name, _, value in (word.partition("=") for word in words)}
        self.known: list[str] = []

    def word(self, name: str, default: str = "", choices: Sequence[str] = ()) -> str:
        self.known.append(name)
        value = self.options.get(name, default)
        if not value:
            raise InputError(f"It needs :{name}=VALUE.")
        if choices and value not in choices:
            raise InputError(f"Its {name} must be {' or '.join(choices)}.")
        return value

    def number(self, name: str, default: str = "", low: float = -1e9, high: float = 1e9) -> float:
        word = self.word(name, default)
        try:
            value = float(word)
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            raise InputError(f"Its {name} must be a number from {low:g} to {high:g}.")
        return value

    def constants(self, channels: Sequence[str]) -> dict[str, float]:
        given = {name: self.number(name) for name in channels if name in self.options}
        self.known += channels
        return given

    def pin(self) -> tuple[int, tuple[int, int]]:
        """Its number, and its port and bit for the wiring."""
        if not self.place:
            raise InputError(f"It needs a pin, as in {self.kind}:A0.")
        number = self.pinout.number(self.place)
        port, bit = self.pinout.pins[number]
        return number, (ord(port), bit)


def _analog(given: _Description, channel: str, zero: float, slope: float) -> Part:
    def encode(_: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
        microvolts = np.rint(1e6 * np.clip(zero + slope * values, 0, _SUPPLY_VOLTS))
        return [np.nan_to_num(microvolts, nan=-1)]

    pin, place = given.pin()
    index = pin - given.pinout.first_analog
    if index < 0:
        raise InputError("It needs an analog pin, such as A0.")
    mux = index // 8 * 32 + index % 8
    floating, aref = (
        given.number("open", "0", 0, _SUPPLY_VOLTS),
        given.number("aref", "3.3", 1, _SUPPLY_VOLTS),
    )
    microvolts = (round(1e6 * each) for each in (floating, aref, _SUPPLY_VOLTS, *given.pinout.internal_volts))
    return Part(given.text, Kind.ANALOG, (*place, mux, *microvolts), (pin,), (channel,), encode)


def _tmp36(given: _Description) -> Part:
    return _analog(given, given.word("channel", "temperature"), zero=0.5, slope=0.01)


def _linear(given: _Description) -> Part:
    return _analog(given, given.word("channel"), given.number("zero", "0"), given.number("slope"))


def _bme280(given: _Description) -> Part:
    def encode(_: np.ndarray, *weather: np.ndarray) -> list[np.ndarray]:
        sound = np.isfinite(np.sum(weather, axis=0))
        # Unheard, it goes on measuring, and its filter must not fill with nonsense.
        held = np.maximum.accumulate(np.where(sound, np.arange(len(sound)), sound.argmax()))
        return [sound, *bme280.raw_values(*(values[held] for values in weather))]

    address = {"0x76": 0x76, "0x77": 0x77}.get(given.place.lower() or "0x77")
    if address is None:
        raise InputError("Its address must be 0x76 or 0x77.")
    measures = ("temperature", "humidity", "pressure")
    wiring = (address, *bme280.CALIBRATION)
    return Part(
        given.text, Kind.BME280, wiring, given.pinout.i2c, measures, encode, given.constants(measures)
    )


def _encode_dht22(_: np.ndarray, celsius: np.ndarray, percent: np.ndarray) -> list[np.ndarray]:
    sound = np.isfinite(celsius + percent)
    # One lost reading between two sound ones is noise on the wire. More is a dead sensor.
    around = np.pad(sound, 1)
    health = np.where(sound, 2, around[:-2] & around[2:])
    tenths = np.rint(10 * np.clip(np.nan_to_num(celsius), -40, 80)).astype(np.int32)
    permille = np.rint(10 * np.clip(np.nan_to_num(percent), 0, 100)).astype(np.int32)
    return [health, permille << 16 | (tenths < 0) * 0x8000 | np.abs(tenths)]


def _dht22(given: _Description) -> Part:
    pin, place = given.pin()
    measures = ("temperature", "humidity")
    return Part(given.text, Kind.DHT22, place, (pin,), measures, _encode_dht22, given.constants(measures))


def _reed_switch(given: _Description, channel: str, option: str, usual: str, unit_s: int) -> Part:
    """A closure for each `option` millimetres of rain or metres of wind. The log gives them per `unit_s`."""
    size = given.number(option, usual, low=0.001)

    def encode(times: np.ndarray, rates: np.ndarray) -> list[np.ndarray]:
        # A reading is the mean since the one before, so its closures come before it.
        spans = np.diff(times, append=times[-1:])
        per_s = np.clip(np.nan_to_num(np.roll(rates, -1)) / unit_s / size, 0, _MOST_CLOSURES_PER_S)
        # What does not fill the bucket stays in it. The margin is for a log that was made of whole tips.
        closures = np.diff(np.floor(np.cumsum(per_s * spans) + 0.01), prepend=0)
        return [np.minimum(each, np.iinfo(np.int32).max) for each in (closures, 1000 * spans)]

    pin, place = given.pin()
    resistor = given.word("pullup", "internal", ("internal", "external")) == "external"
    measures = (given.word("channel", channel),)
    return Part(given.text, Kind.REED_SWITCH, (*place, int(resistor)), (pin,), measures, encode)


PARTS: dict[str, Callable[[_Description], Part]] = {
    "bme280": _bme280,
    "dht22": _dht22,
    "tmp36": _tmp36,
    "linear": _linear,
    "rain-gauge": partial(_reed_switch, channel="rain_rate", option="mm", usual="0.2794", unit_s=3600),
    "anemometer": partial(_reed_switch, channel="wind_speed", option="metres", usual="0.666667", unit_s=1),
}


def parse_part(text: str, board: Board) -> Part:
    given = _Description(text, pinout_of(board))
    if given.kind.lower() not in PARTS:
        raise InputError(f"Unknown sensor {given.kind!r}. Choose from: {', '.join(PARTS)}.")
    try:
        part = PARTS[given.kind.lower()](given)
        if unknown := sorted(given.options.keys() - given.known):
            raise InputError(
                f"It has no option {unknown[0]!r}, only {', '.join(dict.fromkeys(given.known))}."
            )
    except InputError as error:
        raise InputError(f"The sensor {text} cannot be wired to the {board.title}. {error}") from None
    return part


def parse_parts(texts: Iterable[str], board: Board) -> list[Part]:
    """Also refuses two on one pin, or at one address."""
    parts = [parse_part(text, board) for text in texts]
    for one, other in combinations(parts, 2):
        if one.kind == other.kind == Kind.BME280:
            shared = [f"the address {one.wiring[0]:#x}"] * (one.wiring[0] == other.wiring[0])
        else:
            shared = [f"pin {pin}" for pin in one.pins if pin in other.pins]
        if shared:
            raise InputError(f"The sensors {one.name} and {other.name} both need {shared[0]}.")
    return parts
