"""Several stations' logs as one training set."""

from collections.abc import Mapping

import numpy as np

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.station_log import StationLog
from fieldcast.trainer.dataset import MIN_ROWS, Blocks

_ZONE_DOUBT_S = 14 * 3600  # how far apart two clocks may be, where either names no time zone


def pool(
    logs: Mapping[str, StationLog], history: float, scored: StationLog, test: slice
) -> tuple[StationLog, Blocks, np.ndarray]:
    """The channels that all have, on local clocks, with each row's site.

    Neighbours share their weather, so a site's rows from the time of `test` in `scored` are held out too.
    """
    sites = list(logs.values())
    if len({log.cadence_s for log in sites}) > 1:
        cadences = ", ".join(f"{log.cadence_s} s" for log in sites)
        raise InputError(f"The sites have different cadences ({cadences}). Resample them with --every.")
    splits = [_split(name, log, history, scored, test) for name, log in logs.items()]
    forwards = list(range(len(sites)))
    # Validation runs through the sites backwards: in one order, a site's block could seem to follow on
    # from another site's block before it.
    orders = (forwards, forwards[::-1], forwards)
    pieces = [(site, splits[site][block]) for block, order in enumerate(orders) for site in order]
    sizes = [len(rows) for _, rows in pieces]
    ends = np.cumsum(sizes)[len(sites) - 1 :: len(sites)].tolist()
    times = np.concatenate(
        [sites[site].times[rows] + (sites[site].utc_offset_s or 0) for site, rows in pieces]
    )
    values = {
        name: np.concatenate([sites[site].values[name][rows] for site, rows in pieces])
        for name in sites[0].values
        if all(name in log.values for log in sites)
    }
    blocks = Blocks(*(slice(start, stop) for start, stop in zip([0, *ends], ends, strict=False)))
    return (
        StationLog(times, values, sites[0].cadence_s),
        blocks,
        np.repeat([site for site, _ in pieces], sizes),
    )


def _split(name: str, log: StationLog, history: float, scored: StationLog, test: slice) -> list[np.ndarray]:
    """The rows for training, for validation, and those that only a refit learns from."""
    doubt = _ZONE_DOUBT_S if None in (log.utc_offset_s, scored.utc_offset_s) else 0
    tested = scored.times[test]
    held_out = (log.times >= tested.min() - doubt) & (log.times <= tested.max() + doubt)
    held_out[Blocks.of(len(log.times)).test] = True
    rows = np.flatnonzero(~held_out)
    if len(rows) < MIN_ROWS * 85 // 100:
        raise InputError(
            f"Too little data: {name} has {len(rows)} usable readings outside the time of the test block."
        )
    validation = len(rows) * 70 // 85
    return [rows[round(validation * (1 - history)) : validation], rows[validation:], np.flatnonzero(held_out)]
