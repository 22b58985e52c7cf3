"""The emulated sensors, as a sketch reads them through Arduino's core."""

import re
from collections import defaultdict
from pathlib import Path

import bme280
import numpy as np
import pytest

from fieldcast.forecaster.errors import InputError
from fieldcast.hil.boards import BOARDS
from fieldcast.hil.build.sketch import build_sketch
from fieldcast.hil.paths import ARDUINO_CORE
from fieldcast.hil.simulate.engine import simulate
from fieldcast.hil.simulate.parts import parse_parts
from fieldcast.hil.simulate.pinout import pinout_of

NAN = np.nan
LOG = {
    "temperature": np.array([21.37, 25.04, NAN, -12.34, -40, NAN, NAN, 60, -0.26, 0]),
    "humidity": np.array([45.6, 99.5, 50, 80.1, 3, 50, 50, 100, 0, 61.27]),
    "pressure": np.array([1013.25, 987.65, 1000, 850.5, 1100, 1000, 1000, 480, 1040.01, 700]),
    "rain_rate": np.array([0, 360, 180, 180, NAN, 720, 0, 0, 0, 0]),  # 360 mm/h is 1 mm in ten seconds.
    "wind_speed": np.array([0, 2, 0, 10, NAN, 0.4, 0, 0, 0, 0]),
}
SOUND = np.flatnonzero(~np.isnan(LOG["temperature"]))
LOST = np.flatnonzero(np.isnan(LOG["temperature"]))


class Station:
    def __init__(self, board, folder):
        self.board = board
        self.elf = build_sketch(Path(__file__).with_name("station"), board, board.name, folder)
        self.lines = self.play(LOG)

    def play(self, log):
        changing, last = ("A8", "A15") if self.board.name == "mega2560" else ("A2", "A1")
        sensors = (
            "bme280:0x76 bme280 dht22:4 tmp36:A0 tmp36:A3 rain-gauge:2:mm=1 anemometer:3:pullup=external"
        )
        sensors += f" rain-gauge:5 anemometer:{changing} linear:{last}:channel=humidity:zero=0.8:slope=0.031"
        parts = parse_parts(sensors.split(), self.board)
        self.trace = simulate(self.elf, self.board, parts, 10.0 * np.arange(len(log["humidity"])), log)
        lines = defaultdict(list)
        for label, *numbers in (each.line.split() for each in self.trace.serial if each.line):
            lines[label].append([int(number) for number in numbers])
        return lines


@pytest.fixture(scope="module", params=["uno", "mega2560"])
def station(request, tmp_path_factory):
    return Station(BOARDS[request.param], tmp_path_factory.mktemp("station"))


class RecordedBus:
    """Gives a driver the bytes that the sketch read after the same two writes."""

    def __init__(self, calibration, data):
        addresses = [*range(0x88, 0xA2), *range(0xE1, 0xE8), *range(0xF7, 0xFF)]
        self.registers = dict(zip(addresses, calibration + data, strict=True))

    def write_byte_data(self, address, register, value):
        assert (register, value) in [(0xF2, 1), (0xF4, 0x25)]

    def read_byte_data(self, address, register):
        return self.registers[register]

    def read_word_data(self, address, register):
        return self.registers[register] | self.registers[register + 1] << 8

    def read_i2c_block_data(self, address, register, count):
        return [self.registers[register + at] for at in range(count)]


def drive(lines, label, row):
    return bme280.sample(RecordedBus(lines["calibration"][0], lines[label][row]))


def test_an_independent_driver_reads_the_log_from_the_bme280_within_its_resolution(station):
    for row in SOUND:
        sample = drive(station.lines, "forced", row)
        assert sample.temperature == pytest.approx(LOG["temperature"][row], abs=0.005)
        assert sample.humidity == pytest.approx(LOG["humidity"][row], abs=0.008)
        assert sample.pressure == pytest.approx(LOG["pressure"][row], abs=0.0262)


def test_the_bme280_has_its_id_status_reset_and_skipped_measurements(station):
    first = {label: rows[0] for label, rows in station.lines.items()}
    assert first["id"] == [0x60, 0x60, 2]  # Wire's 2 is an address without an acknowledge.
    assert (first["measuring"], first["measured"], first["resetting"]) == ([8, 0x21], [0, 0x20], [1, 0])
    assert first["skipped"][:3] + first["skipped"][6:] == [0x80, 0, 0, 0x80, 0]
    assert first["skipped"][3:6] == first["forced"][3:6]
    assert first["reset"] == [0, 0, 0x80, 0, 0, 0x80, 0, 0, 0x80, 0]


def test_the_bme280_measures_by_itself_in_normal_mode_and_filters_all_but_humidity(station):
    before, after = LOG["temperature"][:2]
    sample = drive(station.lines, "filtered", 1)
    assert sample.temperature == pytest.approx(after + (before - after) * (15 / 16) ** 5, abs=0.01)
    assert station.lines["filtered"][1][6:] == station.lines["forced"][1][6:]


def test_a_lost_reading_gets_no_acknowledge_from_the_bme280(station):
    assert station.lines["acknowledge"] == [[2 * (row in LOST)] for row in range(10)]
    assert [station.lines["forced"][row] for row in LOST] == [[]] * 3


def test_the_dht22_answers_with_its_previous_measurement_a_bad_checksum_or_nothing(station):
    frames = station.lines["dht"]
    for row, measured in zip(SOUND, [0, *SOUND], strict=False):
        *data, checksum = frames[row]
        celsius = ((data[2] & 0x7F) << 8 | data[3]) / (-10 if data[2] & 0x80 else 10)
        assert checksum == sum(data) % 256
        assert celsius == pytest.approx(LOG["temperature"][measured], abs=0.05)
        assert (data[0] << 8 | data[1]) / 10 == pytest.approx(LOG["humidity"][measured], abs=0.05)
    assert frames[2][4] != sum(frames[2][:4]) % 256
    assert frames[5] == frames[6] == []


def test_analog_sensors_follow_each_reference_and_an_open_input_follows_its_pull_up(station):
    counts = np.array(station.lines["analog"])
    references = np.array([3.3, 2.56 if station.board.name == "mega2560" else 1.1, 5, 5])
    microvolts = np.rint(500_000 + 10_000 * LOG["temperature"][SOUND, None])
    assert (
        counts[SOUND, :4].tolist()
        == np.minimum(microvolts * 1024 // np.rint(1e6 * references), 1023).tolist()
    )
    assert counts[LOST, :4].tolist() == [[0, 0, 0, 1023]] * 3
    assert counts[:, 4].tolist() == ((0.8 + 0.031 * LOG["humidity"]) * 1024 // 5).tolist()


def test_closures_add_up_to_the_log_and_need_a_pull_up(station):
    tips, turns, changes, bare = np.array(station.lines["pulses"]).T
    assert (tips[-1], turns[-1], changes[-1]) == (4, 186, 2 * 186)  # 4 mm, and 124 m of wind.
    assert tips[:5].tolist() == [1, 1, 2, 2, 3]
    assert not bare.any()


def test_the_parts_outlive_a_reset(station):
    log = {name: np.full(5, values[0]) for name, values in LOG.items()}
    lines = station.play(log | {"rain_rate": np.array([0, 360 * 300, 0, 3600, 0])})
    assert [each.kind for each in station.trace.incidents].count("reset") == 2
    assert lines["pulses"][-1][0] == 10
    for label in ("id", "forced", "dht", "analog"):
        assert lines[label][-1] == lines[label][0] != []


@pytest.mark.parametrize("name", ["uno", "mega2560"])
def test_the_pins_are_those_of_arduinos_core(name):
    header = (ARDUINO_CORE / "variants" / BOARDS[name].variant / "pins_arduino.h").read_text()
    ports, bits = (header.split(f"digital_pin_to_{table}_PGM[] = {{")[1] for table in ("port", "bit_mask"))
    ports = re.findall(r"^\s*P([A-L])\s*,", ports.split("};")[0], re.MULTILINE)
    bits = re.findall(r"_BV\(\s*(\d)", bits.split("};")[0])
    assert pinout_of(BOARDS[name]).pins == tuple(zip(ports, map(int, bits), strict=True))


@pytest.mark.parametrize(
    ("sensors", "message"),
    [
        ("sht31", "Choose from: bme280"),
        ("tmp36", "needs a pin"),
        ("tmp36:7", "needs an analog pin"),
        ("tmp36:A6", "A0 to A5"),
        ("tmp36:A0:aref=nan", "aref must be a number"),
        ("tmp36:A0:gain=2", "no option 'gain'"),
        ("linear:A0:channel=humidity", "needs :slope="),
        ("bme280:0x40", "0x76 or 0x77"),
        ("rain-gauge:2:mm=0", "mm must be a number"),
        ("bme280 bme280:0x77", "both need the address 0x77"),
        ("bme280 tmp36:A4", "both need pin 18"),
    ],
)
def test_wiring_that_cannot_work_is_refused(sensors, message):
    with pytest.raises(InputError, match=message):
        parse_parts(sensors.split(), BOARDS["uno"])


def test_a_constant_stands_in_for_a_channel_that_the_log_lacks():
    times, log = np.arange(10), {name: LOG[name] for name in ("temperature", "humidity")}
    plain, constant = parse_parts(["bme280", "bme280:0x76:pressure=990"], BOARDS["uno"])
    with pytest.raises(InputError, match="bme280:pressure=VALUE"):
        plain.inputs(times, log)
    assert (constant.inputs(times, log) == plain.inputs(times, log | {"pressure": np.full(10, 990)})).all()
