"""Splits names into words, whatever their case, punctuation and accents."""

import re
import unicodedata
from functools import cache, lru_cache

from fieldcast.reader.columns.vocabulary import UNITS, WORDS

_SIGNS = str.maketrans({"°": " deg ", "%": " percent "})
# The Japan Meteorological Agency's headings. A word comes before any that it contains.
_TRANSLATIONS = {
    **{"年月日時": "time", "露点温度": "dew", "気温": "temperature", "湿度": "humidity", "降水量": "rain"},
    **{"海面気圧": "slp", "蒸気圧": "vapour", "気圧": "pressure", "風速": "wind", "風向": "direction"},
    **{"最高": "max", "最大": "max", "最低": "min", "最小": "min", "室内": "indoor"},
    **{"情報": "flag", "均質番号": "flag"},
}
_TRANSLATED = re.compile("|".join(_TRANSLATIONS))
_CAPITALISED = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_LONGEST_COMPOUND = 40


def _ascii(text: str, form: str) -> str:
    text = _TRANSLATED.sub(lambda word: f" {_TRANSLATIONS[word[0]]} ", text)
    return unicodedata.normalize(form, text).encode("ascii", "ignore").decode()  # type: ignore[arg-type]


def squeeze(text: str) -> str:
    """Lower-case ASCII letters and digits alone: `Wind Speed` and `wind_speed` are both `windspeed`."""
    return re.sub(r"[^a-z0-9]", "", _ascii(text, "NFKC").lower())


@cache
def spellings(words: str) -> frozenset[str]:
    """A vocabulary entry's words, each with its accented letters left out and with only the accents out."""
    return frozenset(_ascii(word, form) for word in words.split() for form in ("NFKC", "NFKD"))


MEANINGS = {word: meaning for meaning, words in WORDS.items() for word in spellings(words)}
_UNIT_WORDS = {word for units in UNITS.values() for *_, words in units.values() for word in words.split()}


@lru_cache(maxsize=4096)
def _split_compound(word: str) -> tuple[str, ...] | None:
    """The known words that make up all of `word`; a unit may come last."""
    if word in MEANINGS or word in _UNIT_WORDS:
        return (word,)
    if len(word) > _LONGEST_COMPOUND:
        return None
    if word[0] == "t" and len(word) > 3 and word[1:] in MEANINGS:
        return "t", word[1:]  # Tdew, Tmax
    for cut in range(len(word) - 1, 1, -1):
        if word[:cut] in MEANINGS and (rest := _split_compound(word[cut:])):
            return (word[:cut], *rest)
    return None


def split_words(text: str) -> list[str]:
    """`outTemp(°F)` gives out, temp, deg, f; `windspeedmph` gives wind, speed, mph."""
    spelled = _ascii(unicodedata.normalize("NFKC", text).translate(_SIGNS), "NFKC")
    words: list[str] = []
    for run in re.findall(r"[A-Za-z]+|\d+", spelled):
        # Capitals do not always begin a word: `PressurehPa`.
        for word in [run] if _split_compound(run.lower()) else _CAPITALISED.findall(run):
            words += _split_compound(word.lower()) or [word.lower()]
    return words
