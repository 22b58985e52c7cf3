"""Bad files and bad settings end in an InputError that names the cause."""

import contextlib
import gzip
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldcast.forecaster.errors import InputError
from fieldcast.reader.formats import delimited, sources
from fieldcast.reader.log import read_log
from fieldcast.reader.options import ReadOptions, parse_duration

GOOD = b"time,temp,humidity\n2024-03-01 00:00,5.5,80\n2024-03-01 00:10,6.5,81\n2024-03-01 00:20,7.5,82\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.csv", b"", "is empty"),
        ("header.csv", GOOD[:19], "no rows with a time and a reading"),
        ("one row.csv", GOOD[:43], "one time only"),
        ("noise.csv", np.random.default_rng(0).bytes(5000), "not a text file"),
        ("one line.csv", b"x" * 200_000, "a line has more than"),
        ("cut.csv", GOOD[:-6], "cut short.*2024-03-01 00:20,7"),
        ("cut.csv.gz", gzip.compress(GOOD)[:-12], "damaged or cut short"),
        ("plain.csv.gz", GOOD, "Not a gzipped file"),
        ("cut.xlsx", b"PK\3\4", "damaged"),
        ("cut.parquet", b"PAR1", "damaged"),
        ("logs.zip", b"PK\3\4", "Unpack it"),
        ("commas.csv", GOOD.replace(b".", b","), "commas mark both columns and decimals"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_log(tmp_path / name)


def test_nothing_to_read(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_log(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="holds no log files"):
        read_log(tmp_path)


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as sparse:
        sparse.truncate(delimited.MAX_TEXT_BYTES + 1)
    with pytest.raises(InputError, match="limit of 2 GiB"):
        read_log(tmp_path / "huge.csv")


@pytest.mark.parametrize(("module", "limit"), [(delimited, "MAX_TEXT_BYTES"), (sources, "MAX_ROWS")])
def test_limits_hold_for_what_a_file_unpacks_to(module, limit, mast_path, monkeypatch):
    monkeypatch.setattr(module, limit, 1000)
    with pytest.raises(InputError, match="more than the limit"):
        read_log(mast_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"temperature": "tmep"}}, "no column 'tmep'.*2 'temp'"),
        ({"columns": {"2nd sensor": "temp"}}, "cannot name a channel"),
        ({"units": {"temperature": "mph"}}, "Use one of: °C, °F, K"),
        ({"units": {"wind_speed": "mph"}}, "--column wind_speed=NAME"),
        ({"timezone": "Mars/Olympus"}, "--timezone Mars/Olympus is not known"),
        ({"time_format": "%Q"}, "--time-format"),
        ({"encoding": "klingon"}, "--encoding klingon is not known"),
        ({"separator": "::"}, "--separator takes one character"),
        ({"every": "often"}, "not a duration"),
    ],
)
def test_bad_settings(options, message, read):
    with pytest.raises(InputError, match=message):
        read(GOOD, **options)


@settings(max_examples=300)
@given(
    st.sampled_from([b",", b";", b" "]),
    st.lists(
        st.tuples(st.integers(0, len(GOOD)), st.integers(0, 9), st.text('019,;.:-/ \n"#Te°\0', max_size=4)),
        max_size=4,
    ),
)
def test_a_damaged_log_is_read_or_refused_but_never_crashes(tmp_path_factory, separator, edits):
    content = GOOD.replace(b",", separator)
    for at, removed, inserted in edits:
        content = content[:at] + inserted.encode() + content[at + removed :]
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_bytes(content)
    with contextlib.suppress(InputError):
        log = read_log(path, ReadOptions())
        assert (np.diff(log.times) > 0).all()
        assert {len(values) for values in log.values.values()} == {len(log.times)}


@pytest.mark.parametrize(
    ("text", "seconds"), [("10min", 600), ("1.5 Hours", 5400), ("1h30m", 5400), ("2d", 172800)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "10", "0s", "-1h", "10ms", "0.5s", "1 month"])
def test_bad_durations(text):
    with pytest.raises(InputError, match="not a duration"):
        parse_duration(text)


def test_the_options_load_without_pandas():
    script = "import sys, fieldcast.reader.options; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
