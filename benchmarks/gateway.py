"""python -m benchmarks.gateway: the page and the store with 100 nodes and a year of readings."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from urllib.request import urlopen

from fieldcast.forecaster.zigbee import QUANTITIES
from fieldcast.gateway.radio.wire import ReadingReport
from fieldcast.gateway.service import Gateway
from fieldcast.gateway.settings import GatewaySettings
from fieldcast.gateway.store.export import export_log
from fieldcast.gateway.store.store import Store
from fieldcast.gateway.web.page import SPANS_DAYS

NODES, CADENCE_S, STEPS, END = 100, 600, 365 * 144, 1_800_000_000
SHOWN = f"{1:016x}"
TARGET_S = 1.0


def fill(store: Store, nodes: int = NODES, steps: int = STEPS) -> None:
    """Every node has `steps` readings. The one shown has as many forecasts, and the others a day of them.

    Its last month, and their day, have a day-ahead model's six horizons.
    """
    with store.transaction():
        store.run(
            "CREATE TEMP TABLE steps AS WITH RECURSIVE count(n) AS "
            "(SELECT 0 UNION ALL SELECT n + 1 FROM count WHERE n + 1 < ?) "
            "SELECT n, ? - ? * (? - 1 - n) AS time, "
            "abs(n % 144 - 72) / 8.0 + n * 7 % 13 / 100.0 AS x FROM count",
            *(steps, END, CADENCE_S, steps),
        )
        for node in range(1, nodes + 1):
            store.run("INSERT INTO nodes VALUES (?, ?, ?, ?, NULL, NULL)", node, f"{node:016x}", END, END)
            store.run(
                "INSERT INTO readings "
                "SELECT ?, time, 1, n, 0, 0, x, 50 + x, 990 + x, x, 30 * x, x, x, x, NULL FROM steps",
                node,
            )
            store.run(
                "INSERT INTO forecasts SELECT ?, time, ?, code, 0, x + 0.1, 0.3, 0 FROM steps "
                "CROSS JOIN (SELECT n AS code FROM steps WHERE n < ? LIMIT 99) WHERE n >= ?",
                *(node, CADENCE_S, len(QUANTITIES), 0 if node == 1 else steps - 144),
            )
            for hours in (1, 3, 6, 12, 24):
                store.run(
                    "INSERT INTO forecasts SELECT node, time, ?, quantity, 0, value, spread, 0 "
                    "FROM forecasts WHERE node = ? AND time > ? AND horizon_s = ?",
                    *(3600 * hours, node, END - (31 if node == 1 else 1) * 86400, CADENCE_S),
                )
    store.run("PRAGMA wal_checkpoint(TRUNCATE)")


def timed(name: str, work: Callable[[int], object], repeats: int) -> float:
    seconds = []
    for repeat in range(repeats):
        began = time.perf_counter()
        work(repeat)
        seconds.append(time.perf_counter() - began)
    print(f"{name}: median {1000 * statistics.median(seconds):.1f} ms, worst {1000 * max(seconds):.1f} ms")
    return max(seconds)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        settings = GatewaySettings(database=Path(folder) / "year.sqlite", http_port=0)
        with closing(Store(settings.database)) as store:
            fill(store)
        print(f"{NODES * STEPS:,} readings, {settings.database.stat().st_size / 2**20:.0f} MiB")
        with Gateway(settings, lambda: END) as gateway:
            worst = max(
                timed(f"Page, {days} d", lambda _, days=days: urlopen(f"{gateway.url}?days={days}").read(), 5)
                for days in SPANS_DAYS
            )

            def add(step: int) -> None:
                reading = ReadingReport(2, step, 0, 0, {"temperature": 20})
                gateway.store.add_reading(SHOWN, reading, END + CADENCE_S * (step + 1))

            timed("Store a reading", add, 200)
        timed("Export a year", lambda _: export_log(settings, Path(folder) / "log.csv", SHOWN), 1)
    return int(worst > TARGET_S)


if __name__ == "__main__":
    sys.exit(main())
