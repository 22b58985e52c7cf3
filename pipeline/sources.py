"""From what a user names as data or as a bundle to the thing itself."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Union

from fieldcast.forecaster.bundle import Bundle, load_bundle
from fieldcast.pipeline.settings.table import Settings

if TYPE_CHECKING:
    from pandas import DataFrame

    from fieldcast.reader.records import InspectedLog

Data = Union[str, Path, Sequence[str | Path], "DataFrame", None]
BundleSource = str | Path | Bundle

SAMPLE = Path(str(files("fieldcast") / "sample" / "mast.csv.gz"))
SAMPLE_NAME = "the bundled sample (mast data from brightwind, MIT licence)"


def files_of(data: Data, settings: Settings) -> list[Path]:
    """Empty for a DataFrame, and for the sample."""
    source = settings.data if data is None else [data] if isinstance(data, str | Path) else data
    return [Path(path) for path in source] if isinstance(source, Sequence) else []


def load_log(data: Data, settings: Settings) -> tuple["InspectedLog", str]:
    """The log and a name for it. Without data here or in the settings, the bundled sample."""
    from fieldcast.reader.log import read_log  # pandas takes a while to load

    if paths := files_of(data, settings):
        return read_log(paths, settings.log), ", ".join(path.name for path in paths)
    if data is None:
        return read_log(SAMPLE, settings.log), SAMPLE_NAME
    return read_log(data, settings.log), "a DataFrame"


def as_bundle(source: BundleSource) -> Bundle:
    return source if isinstance(source, Bundle) else load_bundle(source)
