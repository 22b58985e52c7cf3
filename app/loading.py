"""From what a user names as data or as a bundle to the thing itself."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Union

from fieldcast.forecaster.bundle import Bundle, load_bundle
from fieldcast.settings import Settings

if TYPE_CHECKING:
    from pandas import DataFrame

    from fieldcast.trainer.reader.log import StationLog

Data = Union[str, Path, Sequence[str | Path], "DataFrame", None]
BundleSource = str | Path | Bundle

SAMPLE = Path(str(files("fieldcast") / "sample" / "mast.csv.gz"))
SAMPLE_NAME = "the bundled sample (mast data from brightwind, MIT licence)"


def load_log(data: Data, settings: Settings) -> tuple["StationLog", str]:
    """The log and a name for it. Without data here or in the settings, the bundled sample."""
    from fieldcast.trainer.reader.log import read_log  # pandas takes a while to load

    source = settings.data if data is None else [data] if isinstance(data, str | Path) else data
    if not isinstance(source, Sequence):
        return read_log(source, settings.log), "a DataFrame"
    if data is None and not source:
        return read_log(SAMPLE, settings.log), SAMPLE_NAME
    return read_log(source, settings.log), ", ".join(Path(path).name for path in source)


def as_bundle(source: BundleSource) -> Bundle:
    return source if isinstance(source, Bundle) else load_bundle(source)
