"""What the valve has been ordered to do, from the stored decisions, so that a restart forgets nothing."""

from itertools import pairwise

from fieldcast.forecaster.zigbee import MAX_VALVE_S
from fieldcast.gateway.store.store import Store


def seconds_open(store: Store, since: float, now: float) -> float:
    """An opening lasts until the next order, and at most as long as the valve itself allows."""
    orders = store.run(
        "SELECT time, action FROM decisions WHERE action != 'skip' "
        "AND time BETWEEN ? AND ? ORDER BY time, id",
        *(since - MAX_VALVE_S, round(now)),
    )
    return sum(
        max(0, min(end, start + MAX_VALVE_S) - max(start, since))
        for (start, action), (end, _) in pairwise([*orders, (now, "close")])
        if action == "open"
    )


def was_opened(store: Store, reason_start: str, since: float, until: float) -> bool:
    statement = (
        "SELECT 1 FROM decisions WHERE action = 'open' AND instr(reason, ?) = 1 AND time BETWEEN ? AND ?"
    )
    return bool(store.run(statement, reason_start, since, until))
