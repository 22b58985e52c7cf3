from collections.abc import Callable, Iterable
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest

from fieldcast.forecaster.station_log import StationLog
from fieldcast.reader.log import read_log
from fieldcast.reader.options import ReadOptions


@pytest.fixture(scope="session")
def mast_path() -> Path:
    return Path(str(files("fieldcast") / "sample" / "mast.csv.gz"))


@pytest.fixture(scope="session")
def mast(mast_path: Path) -> pd.DataFrame:
    """Four days of the sample, with frost and rain."""
    frame = pd.read_csv(mast_path, parse_dates=["time"])
    return frame[frame.time.between("2017-01-11", "2017-01-14 23:50")].reset_index(drop=True)


@pytest.fixture
def assert_is_mast(mast: pd.DataFrame) -> Callable[..., None]:
    def check(log: StationLog, shift_s: int = 0) -> None:
        np.testing.assert_array_equal(log.times, mast.time.to_numpy("datetime64[s]").astype(int) + shift_s)
        expected = mast.iloc[:, 1:].to_numpy() * [1, 1, 1, 1, 1, 6]
        np.testing.assert_allclose(np.column_stack(list(log.values.values())), expected, atol=1e-9)
        assert log.cadence_s == 600

    return check


@pytest.fixture
def read(tmp_path: Path) -> Callable[..., StationLog]:
    """Reads text as a file, and checks that the resolved options read it the same way."""

    def read_text(text: str | bytes, **options: Any) -> StationLog:
        path = tmp_path / "log.csv"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        log = read_log(path, ReadOptions(**options))
        again = read_log(path, ReadOptions(**log.resolved.model_dump(exclude_defaults=True)))
        np.testing.assert_equal(
            (again.times, again.values, again.cadence_s, again.utc_offset_s),
            (log.times, log.values, log.cadence_s, log.utc_offset_s),
        )
        return log

    return read_text


@pytest.fixture
def read_rows(read: Callable[..., StationLog]) -> Callable[..., StationLog]:
    """Reads rows of cells under a header, after giving each a time, ten minutes from the last."""

    def with_times(header: str, rows: Iterable[object], **options: Any) -> StationLog:
        start = np.datetime64("2024-03-01T00:00")
        lines = [f"{start + np.timedelta64(10 * i, 'm')},{row}\n" for i, row in enumerate(rows)]
        return read(f"time,{header}\n{''.join(lines)}", **options)

    return with_times
