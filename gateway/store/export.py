"""One node's readings as a log that `fieldcast train` reads. Only the user's own channels need a setting."""

import csv
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.files.folder import replacing
from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.gateway.settings import GatewaySettings
from fieldcast.gateway.store.records import StoredReading
from fieldcast.gateway.store.store import FOREVER, Store

BATCH = 20_000


def export_log(settings: GatewaySettings, target: Path, node: str | None = None) -> int:
    """Returns the number of readings. `node` is a name or an address, and is needed if there are several."""
    if not settings.database.is_file():
        raise InputError(f"There is no database at {settings.database}. Name it with --database.")
    if target.resolve() == settings.database.resolve():
        raise InputError(f"{target} is the database itself. Export to another file.")
    with closing(Store(settings.database)) as store:
        address = _choose(store, settings, node)
        present, has_rained, count = set[str](), False, 0
        for reading in _all_readings(store, address):
            present |= reading.values.keys()
            has_rained |= bool(reading.rain_mm)
        names = [name for name in CHANNELS if name in present] + sorted(present - CHANNELS.keys())
        with_counter = has_rained and "rain_rate" not in present
        with replacing(target) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            headings = [f"{name} ({CHANNELS[name].unit})" if name in CHANNELS else name for name in names]
            writer.writerow(["time", *headings, *["rain counter (mm)"] * with_counter])
            for reading in _all_readings(store, address):
                # With the station's offset, from which training takes the start of the rain day.
                time = datetime.fromtimestamp(reading.time, UTC).astimezone(settings.zone).isoformat()
                writer.writerow([time, *map(reading.values.get, names), *[reading.rain_mm] * with_counter])
                count += 1
    return count


def _choose(store: Store, settings: GatewaySettings, wanted: str | None) -> str:
    known = [node.address for node in store.nodes() if store.latest_reading(node.address, FOREVER)]
    if not known:
        raise InputError(f"{settings.database} holds no readings yet.")
    matching = [
        address
        for address in known
        if wanted is None
        or wanted == settings.name_of(address)
        or wanted.lower().removeprefix("0x") == address
    ]
    if len(matching) != 1:
        raise InputError(f"Choose one node with --node: {', '.join(map(settings.name_of, known))}.")
    return matching[0]


def _all_readings(store: Store, address: str) -> Iterator[StoredReading]:
    """In batches, since years of readings may not fit a small computer's memory."""
    since = -FOREVER
    while batch := store.readings(address, since, FOREVER, BATCH):
        last = batch[-1].time
        yield from (reading for reading in batch if reading.time < last)
        yield from store.readings(address, last, last)
        since = last + 1
