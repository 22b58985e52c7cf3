"""`simulate` from outside, and the assertions on a pin."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fieldcast
from fieldcast.hil.boards import BOARDS
from fieldcast.hil.simulate.trace import Incident, PinChange, Trace
from fieldcast.pages.exports import as_csv
from fieldcast.simulation.play import training_overlaps
from fieldcast.simulation.record import Simulation

HOUR = 3600
SKETCH = """
#include <Wire.h>
void setup() { Serial.begin(9600); pinMode(VALVE, OUTPUT); }
void loop() {
    const int count = analogRead(A1);
    digitalWrite(VALVE, count > 150);
    Serial.println(count > 150 ? "=warm" : "cold");
    if (count < 50) { Serial.flush(); noInterrupts(); for (;;) {} }
    delay(600000);
}
"""


def hourly(temperatures, *changes, incidents=()):
    """Pin 7 goes high at the first of the hours `changes`, low at the second, and so on."""
    times = pd.to_datetime(HOUR * np.arange(len(temperatures)), unit="s").rename("time")
    weather = pd.DataFrame({"temperature": temperatures}, index=times, dtype=float)
    pins = [PinChange(HOUR * hour, 7, 1 - at % 2) for at, hour in enumerate(changes)]
    trace = Trace(0, HOUR * len(weather), pins, [], list(incidents), 0, 0, 0, ())
    return Simulation("", "clean", BOARDS["uno"], HOUR, weather, weather, trace)


def test_a_warning_counts_only_if_it_stood_until_the_frost():
    night = [5] * 8 + [-1, 1, -1, 5]
    hourly(night, 7, 8.5).pin(7).assert_on_before_frost("1h")
    for changes in ((7.1,), (2, 7.9), (2, 7.4, 7.5), ()):
        with pytest.raises(AssertionError, match=r"(?s)0 of 1 onsets.*08:00:00 +-1.0.*<--"):
            hourly(night, *changes).pin(7).assert_on_before_frost("1h")


def test_a_condition_binds_from_its_grace_to_its_end():
    day = [5, 5, 12, 12, 5]
    hourly(day, 0, 2.001, 4).pin(7).assert_off_when("temperature > 10")
    hourly(day, 0, 2.001, 4).pin(7, active_low=True).assert_on_when("temperature > 10")
    hourly(day, 2.4).pin(7).assert_on_when("temperature > 10", within="30min")
    with pytest.raises(AssertionError, match=r"(?s)was on while.*At 1970-01-01 03:30:00"):
        hourly(day, 3.5, 3.501).pin(7).assert_off_when("temperature > 10")
    with pytest.raises(AssertionError, match="was off while"):
        hourly(day, 0, 3.9).pin(7).assert_on_when("temperature > 10")


def test_a_valve_left_open_at_the_end_counts():
    hourly([5] * 4, 1, 1.25, 2, 2.25).pin(7).assert_on_at_most("20min")
    with pytest.raises(AssertionError, match=r"(?s)00:30:00.*At 1970-01-01 03:50:00"):
        hourly([5] * 4, 1, 1.25, 3.5).pin(7).assert_on_at_most("20min")


def test_an_assertion_that_the_period_cannot_test_fails():
    pin = hourly([5] * 12).pin(7)
    with pytest.raises(AssertionError, match="tests nothing"):
        pin.assert_on_before_frost("1h")
    with pytest.raises(AssertionError, match="tests nothing"):
        pin.assert_off_when("temperature > 10")


def test_an_incident_fails_unless_allowed():
    run = hourly([5] * 4, incidents=[Incident(2.5 * HOUR, "reset", "It was reset.")])
    run.assert_no_incident(allow=["reset"])
    with pytest.raises(AssertionError, match=r"It was reset\.\nAt 1970-01-01 02:30:00"):
        run.assert_no_incident()


def test_a_stock_project_is_built_offline_and_recorded_up_to_its_hang(cli):
    Path("project/code").mkdir(parents=True)
    Path("project/code/valve.ino").write_text(SKETCH)
    Path("project/platformio.ini").write_text(
        "[platformio]\nsrc_dir = code\n[common]\npin = 40\n[env:esp]\nboard = esp32dev\n"
        "[env:big]\nplatform = atmelavr\nboard = megaatmega2560\nframework = arduino\n"
        "build_flags = -DVALVE=${common.pin}\n"
    )
    times = pd.date_range("2020-06-01", periods=12, freq="10min", tz="UTC", name="time")
    pd.Series([20] * 3 + [30] * 3 + [20] * 3 + [None] * 3, times, name="temperature").to_csv("log.csv")
    code, printed = cli("simulate", "project", "log.csv", "--sensor", "tmp36:A1", "--out", "run")
    assert code == 1 and "2020-06-01 01:30:00+00:00: The firmware hangs" in " ".join(printed.split())
    pins = pd.read_csv("run/pins.csv", parse_dates=["time"]).query("level.cummax() == 1")
    assert pins.assign(time=pins.time.dt.floor("s")).values.tolist() == [[times[3], 40, 1], [times[6], 40, 0]]
    assert pd.read_csv("run/serial.csv").line.tolist()[2:4] == ["cold", "'=warm"]
    assert "The firmware hangs" in Path("run/report.html").read_text()
    assert sorted(path.name for path in Path("project").rglob("*")) == ["code", "platformio.ini", "valve.ino"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("nowhere --sensor bme280", "There is no nowhere"),
        (". --sensor bme280", "has no platformio.ini"),
        ("a.elf", "--sensor"),
        ("a.elf --sensor tmp36:A0 --scenario dead", "dead:channel=temperature"),
        ("a.elf --sensor tmp36:A0 --scenario noise --scenario missing", "one scenario"),
        ("a.elf --sensor tmp36:A0", "cannot be read as an ELF"),
    ],
)
def test_bad_input_is_refused(cli, short_log, arguments, complaint):
    Path("a.elf").write_text("text")
    firmware, *options = arguments.split()
    code, printed = cli("simulate", firmware, short_log, *options)
    assert code == 2 and complaint in printed and not Path("out").exists()


def test_a_negative_reading_is_written_as_it_is_and_a_formula_as_text():
    plain, formulas = ["-3.5", "-3.5;80;-1", "-0.5 C at the lowest"], ["-1+A1", "-1 +A1", "-1;2*A1", "=1"]
    written = as_csv(pd.DataFrame({"line": plain + formulas})).splitlines()[1:]
    assert written == plain + ["'" + each for each in formulas]


def test_a_period_within_the_training_data_of_a_projects_library_says_so(short_log, tmp_path):
    bundle = fieldcast.train(short_log, model="ridge", channel="temperature")
    fieldcast.export(bundle, out=tmp_path / "lib" / "weather")
    (note,) = training_overlaps(tmp_path, pd.date_range("2017-04-26", periods=3))
    assert "training data of the model in fieldcast.h" in note
    assert not list(training_overlaps(tmp_path, pd.date_range("2017-04-28", periods=3)))
