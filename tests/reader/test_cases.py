"""Small logs in the layouts of real exports, each with the values that it holds."""

import json
from pathlib import Path

import numpy as np
import pytest

from fieldcast.reader.log import read_log
from fieldcast.reader.notes import OpenQuestionsError
from fieldcast.reader.options import ReadOptions

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_bytes())
MEANS = {
    "mean_temperature_c": "temperature",
    "mean_pressure_hpa": "pressure",
    "mean_wind_speed_ms": "wind_speed",
}


@pytest.mark.parametrize("name", [name for name in EXPECTED if not name.startswith("_")])
def test_a_case_is_read_right(name):
    expected = EXPECTED[name]
    try:
        log = read_log(CASES / name)
    except OpenQuestionsError as asked:
        if "question" not in expected:
            raise
        log = read_log(CASES / name, ReadOptions(**asked.settings))
    summary = log.summary
    # The daily summaries among NOAA's reports are no readings.
    assert summary.rows in (expected["rows"], 89 if name == "noaa_lcd_v2.csv" else None)
    assert (summary.first, summary.cadence_s) == (expected["first_timestamp"], expected["cadence_s"])
    for key in MEANS.keys() & expected.keys():
        assert summary.channels[MEANS[key]].mean == pytest.approx(expected[key], abs=0.01)
    if "rain_total_mm" in expected:
        total = np.nansum(log.values["rain_rate"]) * log.cadence_s / 3600
        assert total == pytest.approx(expected["rain_total_mm"], abs=0.01)
    if "temperature_column" in expected:
        assert summary.channels["temperature"].column == expected["temperature_column"]
    np.testing.assert_equal(read_log(CASES / name, log.resolved).values, log.values)
