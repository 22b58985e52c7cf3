"""Whether the computer's clock may be believed. Many small computers start with a wrong one."""

from datetime import UTC, datetime

from fieldcast.forecaster.frontend.front_end import DAY_S
from fieldcast.gateway.store.store import Store

EARLIEST = datetime(2015, 1, 1, tzinfo=UTC).timestamp()  # unset clocks start in 1970 or 2000
SLACK_S = 60
PATIENCE_S = 3600


class ClockCheck:
    """A clock that starts behind the stored data is waited for, but not for ever: the data may be wrong."""

    def __init__(self, store: Store, now: float) -> None:
        nodes = store.nodes()

        def has_readings(since: float, until: float) -> bool:
            return any(store.readings(node.address, since, until, limit=1) for node in nodes)

        # Where the record leads up to this clock and stops, any later rows came from a wrong one.
        ends_here = has_readings(now - DAY_S, now) and not has_readings(now + SLACK_S, now + DAY_S)
        self._started = now
        self._newest = 0 if ends_here else store.newest_time() or 0

    def is_behind(self, now: float) -> bool:
        is_awaited = now < self._newest - SLACK_S and abs(now - self._started) < PATIENCE_S
        return now < EARLIEST or is_awaited
