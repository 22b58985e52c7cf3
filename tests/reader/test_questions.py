"""One run asks everything that a log leaves open, and its example answers can be pasted."""

import shlex
import tomllib

import numpy as np
import pytest

from fieldcast.cli.parser import main
from fieldcast.reader.notes import OpenQuestionsError


def asked_by(reader, *arguments, **options):
    with pytest.raises(OpenQuestionsError) as raised:
        reader(*arguments, **options)
    return raised.value


def test_every_question_comes_at_once_with_settings_that_answer_it(read_rows, tmp_path):
    header = "Bob's temp,Ann's temp,pressure,humidity,wind,rain"
    rows = [f"41,{41 + i / 10},{755 + i / 10},{'-fail' if i % 2 else 80},4,{1 + i / 10}" for i in range(20)]
    asked = asked_by(read_rows, header, rows)
    assert len(asked.questions) == 6
    *_, flags, _, table = str(asked).split("\n\n", 4)
    assert main(["inspect", str(tmp_path / "log.csv"), "--json", *shlex.split(flags)]) == 0
    assert "temperature=Ann's temp" in shlex.split(flags)
    log = read_rows(header, rows, **tomllib.loads(table)["log"])
    assert log.values["rain_rate"][1] == pytest.approx(0.1 * 25.4 * 6)


@pytest.mark.parametrize(
    ("channel", "level", "size", "zero", "units"),
    [
        ("temperature", 12, 1.8, 32, "°C then °F"),
        ("temperature", -10, 1.8, 32, "°C then °F"),
        ("temperature", 12, 1, 273.15, "°C then K"),
        ("pressure", 1010, 100, 0, "hPa then Pa"),
        ("pressure", 1010, 1 / 33.86389, 0, "hPa then inHg"),
        ("humidity", 70, 0.01, 0, "% then fraction"),
    ],
)
def test_a_unit_that_changes_and_changes_back(channel, level, size, zero, units, read_rows):
    true = level + np.sin(np.arange(60) / 5)
    written = np.r_[true[:20], true[20:50] * size + zero, true[50:]]
    asked = asked_by(read_rows, channel, written)
    assert asked.settings == {"units": {channel: units}}
    assert "at 2024-03-01T03:20" in str(asked)
    np.testing.assert_allclose(read_rows(channel, written, **asked.settings).values[channel], true)


def test_wind_follows_the_change_that_the_temperature_shows(read_rows):
    header, rows = "temp (C),wind (km/h)", ["10,36"] * 9 + ["50,10"] * 9
    assert list(asked_by(read_rows, header, rows).settings["units"]) == ["temperature", "wind_speed"]
    log = read_rows(header, rows, units={"temperature": "C then F", "wind": "km/h then m/s"})
    np.testing.assert_allclose(list(log.values.values()), 10)


@pytest.mark.parametrize("fault", [[0] * 9, [0.1], [85] * 9])
def test_a_failing_sensor_is_no_change_of_unit(fault, read_rows):
    level = 29.5 if 85 in fault else 32
    log = read_rows("temp (F)", [level] * 20 + fault + [level] * 20)
    assert log.resolved.units["temperature"] == "°F"
