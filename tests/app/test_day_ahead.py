"""The commands, with models that differ in their channels, horizons and outputs."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.browser import opened
from support.logs import write_end_of_sample

import fieldcast
from fieldcast.report import tables
from fieldcast.report.baseline import Baseline
from fieldcast.testing.board import Replayed

pytestmark = pytest.mark.xdist_group("day-ahead")


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = write_end_of_sample(tmp_path_factory.mktemp("hourly") / "hourly.csv", 6000)
    pd.read_csv(path)[::6].to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def report(log):
    return fieldcast.run(log, model=["starter", "ridge"], scenario="clean", out=log.with_name("out"))


def test_the_starter_needs_no_log_and_names_the_next_command(cli):
    code, printed = cli("train", "--model", "starter", "--sensor", "bme280", "--every", "10min")
    assert code == 0 and "1 d ahead" in printed and "chance of frost" in printed
    assert cli(*printed.rpartition(": fieldcast ")[2].split())[0] == 0
    assert "TEMPERATURE_LOW_144" in Path("out/library/src/fieldcast.h").read_text()


def test_unlike_models_share_a_report_that_leads_with_the_day_ahead(report):
    assert [(each["model"], each["horizon"], each["mismatches"]) for each in report.results] == [
        *(("starter", hours, 0) for hours in (1, 3, 6, 12, 24)),
        ("ridge", 1, 0),
    ]
    assert [split.name for split in report.splits] == ["training", "validation", "test"]
    assert report.passed and any("pressure (hPa) 1 h" in text for text in report.shortfalls)  # whole hPa
    (table,) = tables.summary(report)
    assert table.headers[2] == "1 d" and table.rows[0][:2] == ["starter", "temperature (°C)"]
    assert table.rows[-1][0] == "ridge" and table.rows[-1][2] == "" != table.rows[-1][-1]


def test_a_phones_first_screen_gives_the_room_the_time_and_the_error(report):
    day = report.results[4]
    with opened(report.html_path) as page:
        cards = [card for card in page.locator(".card").all() if card.bounding_box()["y"] < 640]
        text = " ".join(card.inner_text() for card in cards)
    assert f"leaves {253_952 - day['flash_bytes']:,} B of flash" in text
    assert f"{day['step_max'] / 16_000:.3g} ms" in text
    assert f"{day['mae']['temperature']:.2f} °C off" in text
    assert f"rule is {day['rule_mae']['temperature']:.2f} °C off" in text


def test_the_low_is_scored_against_the_measurements_and_yesterdays(report, log):
    low = pd.read_csv(log).iloc[:, 1].rolling(24).min().shift(-24)
    score = report.results[4]["extremes"]["temperature_low"]
    replayed = pd.read_csv(log)[-report.results[4]["steps"] :]
    forecast = fieldcast.predict(report.out / "starter.fieldcast", replayed).temperature_low_24.to_numpy()
    assert score["mae"] == pytest.approx(np.nanmean(np.abs(forecast[-150:] - low[-150:])), rel=1e-3)
    assert score["persistence_mae"] == pytest.approx(low.diff(24)[-150:].abs().mean())


def test_the_plugin_and_a_baseline_hold_the_low_to_its_limit(report, tmp_path):
    mae, day = report.results[4]["extremes"]["temperature_low"]["mae"], Replayed(report).at("24h")
    day.assert_mae(temperature_low=mae)
    with pytest.raises(AssertionError, match=r"temperature_low \(clean, 86400 s ahead\)"):
        day.assert_mae(temperature_low=mae - 0.001)
    with pytest.raises(fieldcast.InputError, match="Name one or more"):
        day.assert_beats_persistence("wind_speed")
    (tmp_path / "old.json").write_text(report.json_path.read_text().replace(repr(mae), repr(mae / 2)))
    checks, _ = Baseline.load(tmp_path / "old.json", 0.02, report.out).compare(report)
    assert "mae of temperature_low, 86400 s ahead went from" in checks[0].failure
