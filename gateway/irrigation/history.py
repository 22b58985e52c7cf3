"""What the valve has been ordered to do, from the stored decisions, so that a restart forgets nothing."""

from dataclasses import dataclass
from itertools import pairwise

from fieldcast.forecaster.zigbee import MAX_VALVE_S
from fieldcast.gateway.store.records import Decision
from fieldcast.gateway.store.store import Store

FROST_RUN = "Frost protection: "
_MOST_DECISIONS = 5000  # fifty winter nights of renewals


@dataclass(frozen=True)
class Event:
    first: Decision
    renewals: list[Decision]


def events(store: Store, limit: int) -> list[Event]:
    """The newest first. A frost run is one event, however often it was renewed."""
    found: list[Event] = []
    run = None
    for decision in reversed(store.decisions(_MOST_DECISIONS)):
        is_frost = decision.reason.startswith(FROST_RUN)
        if run and is_frost:
            run.renewals.append(decision)
            continue
        found.append(Event(decision, []))
        if decision.action != "skip":
            run = found[-1] if is_frost else None
    return found[::-1][:limit]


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
