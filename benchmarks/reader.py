"""Measures the log reader beside bare pandas.read_csv, and checks exports against their expected.json.

python -m benchmarks.reader [EXPORTS_DIR] [--rows N]
"""

import argparse
import gzip
import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib.resources import files
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fieldcast.forecaster.errors import InputError
from fieldcast.reader.formats.delimited import MAX_TEXT_BYTES
from fieldcast.reader.log import read_log
from fieldcast.reader.options import ReadOptions

MOST_TIMES_PANDAS = 2
MOST_GROWTH_PER_ROW = 1.5  # cost per row at ten times the rows
SLOWEST_REFUSAL_S = 1
REPEATS = 3
# How the log is written, and what pandas has to be told to read it.
STYLES: dict[str, dict[str, Any]] = {
    "ISO 8601": {},
    "noisy values": {},
    "ragged rows": {},
    "day first, decimal comma": {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M"},
    "UTC offsets": {"date_format": "%Y-%m-%dT%H:%M:%S%z"},
}


def write_log(
    path: Path, rows: int, style: dict[str, Any], noise: bool = False, ragged: bool = False
) -> None:
    """The sample's readings, repeated at one a minute."""
    sample = pd.read_csv(str(files("fieldcast") / "sample" / "mast.csv.gz"))
    if noise:  # as from a logger that writes six decimals: hardly a value repeats
        sample = sample.sample(rows, replace=True, random_state=0)
        sample[sample.columns[1:5]] += np.random.default_rng(0).random((rows, 4))
    marks = {key: style[key] for key in ("sep", "decimal") if key in style}
    separator = style.get("sep", ",")
    readings = sample.iloc[:, 1:].round(6).to_csv(header=False, index=False, **marks).splitlines()
    if ragged:  # as from a sketch that stops a row at the first sensor that does not answer
        readings = [row.rsplit(separator, number % 3)[0] for number, row in enumerate(readings)]
    day_format, clock_format = style.get("date_format", "%Y-%m-%d %H:%M:%S").split("%H")
    clocks = (
        pd.date_range("2000", periods=1440, freq="min", tz="+01:00").strftime(f"%H{clock_format}").tolist()
    )
    days = pd.date_range("2000", periods=rows // 1440 + 1).strftime(day_format).tolist()
    with path.open("w", encoding="utf-8") as log:
        log.write(separator.join(sample.columns) + "\n")
        log.writelines(
            f"{days[row // 1440]}{clocks[row % 1440]}{separator}{readings[row % len(readings)]}\n"
            for row in range(rows)
        )


def with_pandas(path: Path, style: dict[str, Any]) -> int:
    return len(pd.read_csv(path, parse_dates=["time"], **style))


def with_fieldcast(path: Path, style: dict[str, Any]) -> int:
    return len(read_log(path).times)


def _timed(reader: Callable[..., int], path: Path, style: dict[str, Any], rows: int) -> tuple[float, float]:
    memory, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    if reader(path, style) != rows:
        raise SystemExit(f"{reader.__name__} did not give the {rows} rows of {path}.")
    seconds = time.perf_counter() - start
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - memory) / 1024


def measure(path: Path, style: dict[str, Any], rows: int) -> list[np.ndarray]:
    """Least seconds and added MiB of pandas, then of Fieldcast; in turns, each in a fresh process."""
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        runs = [
            [
                pool.submit(_timed, reader, path, style, rows).result()
                for reader in (with_pandas, with_fieldcast)
            ]
            for _ in range(REPEATS)
        ]
    return list(np.min(runs, axis=0))


def check_speed(folder: Path, rows: int) -> bool:
    print(
        f"{'log':26}{'rows':>12}{'pandas s':>10}{'ours s':>8}{'ratio':>7}{'pandas MiB':>12}{'ours MiB':>10}"
    )
    costs, ratios = {}, []
    for name, count in [*((name, rows) for name in STYLES), ("ISO 8601", 10 * rows)]:
        write_log(folder / "log.csv", count, STYLES[name], name == "noisy values", name == "ragged rows")
        bare, ours = measure(folder / "log.csv", STYLES[name], count)
        costs[name, count] = ours
        ratios += [ours[0] / bare[0]] if count == rows else []
        print(
            f"{name:26}{count:12,}{bare[0]:10.2f}{ours[0]:8.2f}{ours[0] / bare[0]:7.2f}"
            f"{bare[1]:12.0f}{ours[1]:10.0f}"
        )
    growth = costs["ISO 8601", 10 * rows] / costs["ISO 8601", rows]
    print(f"Worst ratio {max(ratios):.2f} (target: at most {MOST_TIMES_PANDAS}).")
    print(f"Ten times the rows take {growth[0]:.1f} times the time and {growth[1]:.1f} times the memory.")
    return max(ratios) <= MOST_TIMES_PANDAS and growth.max() <= 10 * MOST_GROWTH_PER_ROW


def check_refusals(folder: Path) -> bool:
    write_log(folder / "log.csv", 100_000, {})
    packed = gzip.compress((folder / "log.csv").read_bytes())
    (folder / "empty.csv").touch()
    (folder / "binary.csv").write_bytes(np.random.default_rng(0).bytes(50 * 1024**2))
    (folder / "truncated.csv.gz").write_bytes(packed[: len(packed) // 2])
    with (folder / "oversized.csv").open("wb") as sparse:
        sparse.truncate(MAX_TEXT_BYTES + 1)
    refused = []
    for name in ("empty.csv", "binary.csv", "truncated.csv.gz", "oversized.csv"):
        start = time.perf_counter()
        try:
            read_log(folder / name)
            outcome = "READ"
        except InputError:
            outcome = "refused"
        seconds = time.perf_counter() - start
        refused.append(outcome == "refused" and seconds < SLOWEST_REFUSAL_S)
        print(f"{name:26}{outcome} in {seconds * 1000:.0f} ms")
    return all(refused)


def check_export(path: Path, expected: dict[str, Any]) -> bool:
    """Read without settings; where the reader asks for one, name the temperature column and no more."""
    setting = "no setting"
    try:
        summary = read_log(path).summary
    except InputError:
        column = expected["temperature_header"] or str(expected["temperature_column_index"] + 1)
        summary = read_log(path, ReadOptions(columns={"temperature": column})).summary
        setting = f"--column temperature={column}"
    temperature = summary.channels["temperature"]
    found = {
        "rows": summary.rows,
        "first_timestamp": summary.first,
        "last_timestamp": summary.last,
        "cadence_s": summary.cadence_s,
        "duplicate_timestamps": summary.duplicates,
        "temperature_valid_rows": temperature.valid,
        "mean_temperature_c": round(temperature.mean, 4),
    }
    wrong = {key: value for key, value in found.items() if value != expected[key]}
    print(f"{path.name:30}{f'WRONG {wrong}' if wrong else 'right'}, {setting}")
    return not wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exports", nargs="?", type=Path, help="a folder of logs with an expected.json")
    parser.add_argument("--rows", type=int, default=1_000_000, help="growth is measured at ten times this")
    arguments = parser.parse_args()
    passed = []
    if arguments.exports:
        expected = json.loads((arguments.exports / "expected.json").read_text("utf-8"))
        passed += [check_export(arguments.exports / n, e) for n, e in expected.items() if isinstance(e, dict)]
    with tempfile.TemporaryDirectory() as folder:
        passed += [check_speed(Path(folder), arguments.rows), check_refusals(Path(folder))]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
