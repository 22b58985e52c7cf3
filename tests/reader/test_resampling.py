import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldcast.forecaster.errors import InputError
from fieldcast.reader.log import read_log
from fieldcast.reader.options import ReadOptions

EVERY_HALF_HOUR = ReadOptions(every="30min", units={"rain_rate": "mm"})


def test_each_channel_is_combined_in_its_own_way(read_rows):
    rows = ["0,10,0,0", "1,350,1,1", "-90,10,2,3", "3,0,0,3"]
    log = read_rows("temp (C),wind direction (deg),rain (mm),daily rain (mm)", rows, every="30min")
    assert (list(log.times % 86400), log.cadence_s, log.summary.cadence_s) == ([0, 1800], 1800, 600)
    last = {channel: values[1] for channel, values in log.values.items()}
    assert last == {"temperature": 2, "wind_direction": 0, "rain_rate": 6, "rain_daily": 3}


def test_means_equal_those_of_pandas(mast):
    expected = mast.resample("30min", on="time", closed="right", label="right").mean()
    np.testing.assert_allclose(read_log(mast, EVERY_HALF_HOUR).values["humidity"], expected["humidity (%)"])


def test_a_faster_cadence_is_refused(mast):
    with pytest.raises(InputError, match="one each 600 s"):
        read_log(mast, ReadOptions(every="1min"))


@given(st.lists(st.tuples(st.integers(120, 900), st.integers(0, 9)), min_size=4, max_size=60), st.data())
def test_rain_is_conserved_and_no_step_looks_ahead(rows, data):
    steps, amounts = np.array(rows).T
    times = 1_700_000_000 + steps.cumsum()
    frame = pd.DataFrame({"time": times, "temp (C)": amounts, "rain": amounts})
    log = read_log(frame, EVERY_HALF_HOUR)
    assert log.values["rain_rate"].sum() / 2 == pytest.approx(amounts.sum())

    changed = data.draw(st.integers(0, len(rows) - 1))
    frame.loc[changed, ["temp (C)", "rain"]] += 1
    other = read_log(frame, EVERY_HALF_HOUR)
    for channel, values in log.values.items():
        (moved,) = log.times[values != other.values[channel]]
        assert 0 <= moved - times[changed] < 1800
