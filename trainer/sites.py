"""Several stations' logs as one training set."""

from collections.abc import Sequence

import numpy as np

from fieldcast.forecaster.errors import InputError
from fieldcast.trainer.dataset import Blocks
from fieldcast.trainer.reader.log import StationLog


def pool(logs: Sequence[StationLog], history: float) -> tuple[StationLog, Blocks, np.ndarray]:
    """The channels that all have, on local clocks, with each row's site. Each log is split on its own."""
    if len({log.cadence_s for log in logs}) > 1:
        cadences = ", ".join(f"{log.cadence_s} s" for log in logs)
        raise InputError(f"The sites have different cadences ({cadences}). Resample them with --every.")
    splits = [Blocks.of(len(log.times), history) for log in logs]
    sites = list(range(len(logs)))
    # Validation runs through the sites backwards: in one order, a site's block could seem to follow on
    # from another site's block before it.
    orders = {"training": sites, "validation": sites[::-1], "test": sites}
    pieces = [(site, getattr(splits[site], block)) for block, order in orders.items() for site in order]
    sizes = [rows.stop - rows.start for _, rows in pieces]
    ends = np.cumsum(sizes)[len(logs) - 1 :: len(logs)].tolist()
    times = np.concatenate([logs[site].times[rows] + (logs[site].utc_offset_s or 0) for site, rows in pieces])
    values = {
        name: np.concatenate([logs[site].values[name][rows] for site, rows in pieces])
        for name in logs[0].values
        if all(name in log.values for log in logs)
    }
    blocks = Blocks(*(slice(start, stop) for start, stop in zip([0, *ends], ends, strict=False)))
    return (
        StationLog(times, values, logs[0].cadence_s),
        blocks,
        np.repeat([site for site, _ in pieces], sizes),
    )
