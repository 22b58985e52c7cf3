"""Judges from a column's name whether it holds a channel, and how well it would serve."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from fieldcast.reader.columns.units import Unit, is_unit, split_unit
from fieldcast.reader.columns.vocabulary import CODES, SYMBOLS, SYMBOLS_WITH_UNIT, TIME_WORDS, UNITS
from fieldcast.reader.words import MEANINGS, spellings, split_words, squeeze

_QUANTITIES = {"temp", "hum", "pressure", "reduced", "dew", "wind", "speed", "direction", "rain"}
_QUANTITIES |= {"precipitation"}
# For each channel: a name needs one of the first meanings, may have the second, and no other quantity.
_RULES = {
    "temperature": ({"temp"}, set[str]()),
    "humidity": ({"hum"}, set[str]()),
    "pressure": ({"pressure", "reduced"}, set[str]()),
    "wind_speed": ({"wind", "speed"}, set[str]()),
    "wind_direction": ({"direction"}, {"wind"}),
    "rain_rate": ({"rain", "precipitation"}, set[str]()),
    "rain_daily": ({"rain", "precipitation"}, set[str]()),
    "dew_point": ({"dew"}, {"temp"}),
}
_UNWANTED = {
    "temperature": {"rate", "relative", "surface"},
    "humidity": {"absolute"},
    "wind_speed": {"angle"},
}
# Of several columns for one channel, the lowest sum wins.
_PREFERENCE: dict[str, dict[str, float]] = {
    "pressure": {"absolute": -1, "local": -1, "surface": -1, "relative": 1, "reduced": 1},
    "rain_rate": {"precipitation": -0.5, "rate": 1, "counter": 2, "resetting": 2.5, "daily": 3, "hourly": 4},
}
_TELLING_UNITS = {"hPa", "inHg", "mmHg", "m/s", "km/h", "mph", "kn", "mm/h", "in/h"}
_STANDARD_HEIGHT_M = {"wind_speed": 10, "wind_direction": 10}  # otherwise 2

_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_SERIAL_NUMBERS = re.compile(r"\([^()]*:.*\)")
_AIR_TEMPERATURE = re.compile(r"(?:air_?t|t_?air)([cfk]?)(?![a-z])", re.IGNORECASE)
_HEIGHT = re.compile(r"(\d+(?:\.\d+)?) ?(cm|m|M(?![MP]))(?![a-z/])")
_PERIODS = (
    (re.compile(r"\d+[ _-]?min(?:ute)?s?", re.IGNORECASE), " "),
    (re.compile(r"(?<!\d)(?:1|last)[ _-]?h(?:r|our)?(?![a-z])", re.IGNORECASE), " hourly "),
    (re.compile(r"\d+[ _-]?(?:h(?:rs?|ours?)?|stunden)(?![a-z])", re.IGNORECASE), " rolling "),
)


@dataclass(frozen=True)
class Label:
    """What a column's name says about it as a source of one channel."""

    unit: Unit | None
    odd_unit: str  # stands where a unit would, but is not a known one
    meanings: frozenset[str]
    unknown_words: tuple[str, ...]
    sensor: tuple[str, ...]  # the words and numbers that tell one sensor from another
    fits: bool
    rank: tuple[float, ...]  # lower is better


@lru_cache(maxsize=8192)
def read_label(name: str, unit_text: str, channel: str) -> Label:
    text = unicodedata.normalize("NFKC", CODES.get(squeeze(name), name))
    # A logger's label for a sensor is free text: it tells sensors apart, and may name a place.
    remarks = tuple(split_words(" ".join(_SERIAL_NUMBERS.findall(text))))
    text = _SERIAL_NUMBERS.sub(" ", text)
    text = _AIR_TEMPERATURE.sub(r" air temp \1 ", text)
    for period, word in _PERIODS:
        text = period.sub(word, text)
    heights = [float(number) / (100 if unit == "cm" else 1) for number, unit in _HEIGHT.findall(text)]
    text = _HEIGHT.sub(" ", text)

    unit, words = split_unit(text, channel)
    unit_places = [place for place in (*_BRACKETS.findall(text), unit_text) if squeeze(place) or "%" in place]
    unit = unit or split_unit(unit_text, channel)[0]
    odd = [] if unit else [p for p in unit_places if not set(split_words(p)) <= MEANINGS.keys()]

    symbols = spellings(SYMBOLS.get(channel, ""))
    symbols |= spellings(SYMBOLS_WITH_UNIT.get(channel, "") if unit else "")
    meanings = {MEANINGS[word] for word in words if word in MEANINGS}
    meanings |= {MEANINGS.get(word, "") for word in remarks} & {"elsewhere", "air"}
    sensor = tuple(word for word in words if word not in MEANINGS and word not in symbols and word != "t")
    unknown = tuple(word for word in sensor if not word.isdigit())
    abbreviated = not unknown and not symbols.isdisjoint(words)
    fits = _fits(channel, meanings, abbreviated, unit, bool(unknown))
    # Near the ground is not the air; a unit of another quantity is not this channel.
    fits = fits and min(heights, default=1) >= 1 and not any(map(is_unit, odd))
    rank = (
        "outdoor" not in meanings,
        channel == "temperature" and "air" not in meanings,  # a bare `Temp` beside it is the logger's
        bool(unknown),
        abbreviated,
        sum(_PREFERENCE.get(channel, {}).get(meaning, 0) for meaning in meanings),
        abs(heights[0] - _STANDARD_HEIGHT_M.get(channel, 2)) if heights else 0,
        bool(sensor),
    )
    return Label(unit, "".join(odd[:1]), frozenset(meanings), unknown, sensor + remarks, fits, rank)


def _fits(channel: str, meanings: set[str], abbreviated: bool, unit: Unit | None, unknown: bool) -> bool:
    needed, allowed = _RULES[channel]
    unwanted = {"elsewhere", "other", *_UNWANTED.get(channel, ())} | (_QUANTITIES - needed - allowed)
    if channel != "pressure":  # the same indoors as out
        unwanted.add("indoor")
    if meanings & unwanted or (channel == "rain_daily" and "daily" not in meanings):
        return False
    if channel.startswith("wind"):
        if unknown and "wind" not in meanings:  # a fan's speed, a vehicle's direction
            return False
        if "wind" in meanings and unit:
            return True
    return abbreviated or bool(meanings & needed)


def hints_at(name: str, unit_text: str, channel: str) -> bool:
    """Whether a user might take the column for this channel, by a part of its name or by its unit."""
    label = read_label(name, unit_text, channel)
    needed, allowed = _RULES[channel]
    if label.fits or label.meanings & ({"indoor", "elsewhere"} | (_QUANTITIES - needed - allowed)):
        return label.fits
    stems = (word for word, meaning in MEANINGS.items() if meaning in needed and len(word) > 3)
    return (
        bool(label.meanings & needed)
        or any(stem in word for stem in stems for word in label.unknown_words)
        or not spellings(SYMBOLS.get(channel, "")).isdisjoint(split_words(name)[:1])
        or (label.unit is not None and label.unit.base in _TELLING_UNITS and "other" not in label.meanings)
    )


def names_a_channel(name: str) -> bool:
    return any(read_label(name, "", channel).fits for channel in UNITS)


def time_likeness(name: str) -> int:
    """2 for a name made of words for time, 1 for a name with such a word, else 0."""
    words = [word for word in split_words(_BRACKETS.sub(" ", name)) if not word.isdigit()]
    known = [word in spellings(TIME_WORDS) for word in words]
    return 2 if squeeze(name) in spellings(TIME_WORDS) else any(known) + (any(known) and all(known))
