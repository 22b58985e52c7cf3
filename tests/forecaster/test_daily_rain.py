import numpy as np
import pytest
from support.logs import front_end_of, on_the_beat

from fieldcast.forecaster.frontend.channels import MISSING
from fieldcast.forecaster.frontend.cleaning import Status, clean


def daily(rates, kept=slice(None), **settings):
    front_end = front_end_of("rain_rate", derived=["rain_daily"], **settings)
    signals = clean(front_end, on_the_beat(len(rates))[kept], np.array(rates)[kept, None])
    rows = signals.timeline.row_tick
    return signals.values["rain_daily"][rows] / 50, signals.tracks["rain_daily"].status[rows]


@pytest.mark.parametrize("published", [False, True])
@pytest.mark.parametrize(("empty", "absent"), [(6, 0), (0, 3), (0, 9)])
def test_a_lost_reading_adds_no_rain_and_degrades_the_rest_of_the_day(empty, absent, published):
    rates = [0] * 30 + [3000] + [MISSING] * empty + [0] * (169 - empty)  # 60 mm/h for ten minutes
    totals, status = daily(rates, np.r_[:31, 31 + absent : 200], fill_outages=published)
    midnight = 144 - absent
    assert totals[midnight - 1] == 10 and totals[midnight] == 0
    assert status[30] == Status.OK and (status[31:midnight] != Status.OK).all()
    assert status[midnight - 1] == Status.DEGRADED and (status[midnight:] == Status.OK).all()


def test_a_total_is_degraded_on_the_day_that_the_node_starts():
    _, status = daily([0] * 200, slice(60, None))
    assert status[83] == Status.DEGRADED and status[84] == Status.OK
