"""What training and the report may claim."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.logs import sample_log
from support.running import HostNode, assert_exact

import fieldcast
from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.trainer.scores import Comparison
from fieldcast.trainer.sites import pool

QUICK = ("--model", "ridge", "--scenario", "clean", "--no-retrain")


def log_of(rows, start="2021-03-01", **columns):
    return pd.DataFrame({"time": pd.date_range(start, periods=rows, freq="10min"), **columns})


def test_a_dry_log_gives_no_chance_of_rain_and_flags_a_downpour(tmp_path):
    air = sample_log(0, 1500).values["temperature"]
    bundle = fieldcast.train(log_of(1500, temperature=air, rain_rate=0.0), horizon=1)
    table = fieldcast.predict(
        bundle, log_of(144, temperature=air[:144], rain_rate=30.0 * (np.arange(144) > 99))
    )
    assert table.rain_chance_1.isna().all() and table.frost_chance_1.notna().all()
    assert table.unfamiliar.tolist() == [False] * 100 + [True] * 44
    assert any("rain_chance_1 is not given" in note for note in bundle.training.notes)
    node = HostNode(fieldcast.export(bundle, out=tmp_path / "library"), len(bundle.forecaster.outputs))
    readings = 1_700_000_000 + 600 * np.arange(50), np.full((50, 2), 1500, np.int16)
    assert_exact(bundle.forecaster, *readings, node(*readings))


def test_no_site_is_learned_from_during_the_test_block():
    scored, neighbour = sample_log(0, 3000), sample_log(0, 5000)
    log, blocks, _ = pool({"neighbour": neighbour}, 1, scored, slice(2550, 3000))
    learned = log.times[: blocks.validation.stop]
    assert not np.isin(learned, scored.times[2550 - 80 :]).any()
    assert len(learned) > 3500 and sorted(log.times) == sorted(neighbour.times)
    with pytest.raises(fieldcast.InputError, match="outside the time of the test block"):
        pool({"neighbour": sample_log(2500, 3000)}, 1, scored, slice(2550, 3000))


def test_a_replay_reports_the_bundles_own_training_period(cli, short_log):
    air = sample_log(0, 600).values["temperature"]
    bundle = fieldcast.train(log_of(600, temperature=air), model="ridge", horizon=1, out="trained")
    assert cli("hil", "trained/ridge.fieldcast", short_log, "--scenario", "clean")[0] == 0
    training, validation, test = json.loads(Path("out/report.json").read_text())["splits"]
    assert training["first"] == "2021-03-01T00:00:00" and validation["last"] == bundle.training.splits[1].last
    assert training["ranges"]["temperature"] == list(bundle.training.splits[0].ranges["temperature"])
    assert test["rows"] == 450 and test["first"].startswith("2017")


def test_forecasting_no_rain_ever_has_no_skill():
    rain = 5.0 * (np.arange(200) % 20 == 0)
    never = Comparison(CHANNELS["rain_rate"], 5, np.arange(200), rain, 0 * rain, np.roll(rain, 5), rain < 0)
    assert never.score().skill == 0 and never.score().persistence_mae == 2 * never.score().mae
    assert replace(never, forecast=rain / 2).score().skill == 0.5


@pytest.mark.parametrize(("rows", "code"), [(5000, 1), (900, 0)])
def test_a_forecast_that_loses_to_persistence_is_named_and_a_clear_loss_fails(cli, rows, code):
    """The steps run on until the test block, and there they turn back. A day is too short to be sure."""
    shocks = np.random.default_rng(0).normal(0, 0.05, rows)
    steps = np.where(
        np.arange(rows) < 0.85 * rows, np.convolve(shocks, np.ones(5), "same"), np.diff(shocks, prepend=0) * 3
    )
    log_of(rows, temperature=15 + steps.cumsum()).to_csv("turning.csv", index=False)
    got, printed = cli("run", "turning.csv", *QUICK, "--horizon", "1")
    report = json.loads(Path("out/report.json").read_text())
    assert got == code and report["passed"] == (code == 0)
    assert "ridge is worse than persistence for temperature" in printed and len(report["shortfalls"]) == 1
    assert "Passed" not in Path("out/report.html").read_text().partition("<img")[0]
