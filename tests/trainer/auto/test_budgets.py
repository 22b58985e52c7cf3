import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.logs import sample_log

import fieldcast
from fieldcast.hil.boards import BOARDS
from fieldcast.pipeline.budget import worst_case
from fieldcast.trainer.auto import costs

pytestmark = pytest.mark.xdist_group("budgets")
CHANNELS = ["temperature", "pressure"]
FEW = {"channel": CHANNELS, "horizon": 1}


def frame(start, stop=None, **offsets):
    log = sample_log(start, stop)
    units = {"temperature": "°C", "pressure": "hPa", "humidity": "%"}
    columns = {f"{name} ({unit})": log.values[name] + offsets.get(name, 0) for name, unit in units.items()}
    return pd.DataFrame({"time": pd.to_datetime(log.times, unit="s"), **columns})


@pytest.mark.parametrize(
    ("limits", "board"),
    [
        ({"max_flash": "4.5KB"}, "uno"),
        ({"max_latency": "0.2ms", "max_ram": 150}, "mega2560"),
        ({"max_latency": 1400}, "cortex-m4"),
    ],
)
def test_the_real_image_keeps_the_budget_and_is_near_its_estimate(limits, board, tmp_path):
    bundle = fieldcast.train(frame(-9000), board=board, **FEW, **limits)
    search = bundle.training.search
    firmware = fieldcast.build(bundle, board=board, out=tmp_path)
    used = worst_case(firmware, bundle.forecaster.front_end)
    assert not search.budgets[0].overruns(*used)
    assert used == pytest.approx(
        (search.chosen.flash_bytes, search.chosen.ram_bytes, search.chosen.step_count), rel=0.2
    )
    assert 1 > search.chosen.error > min(point.error for point in search.front)


def test_when_nothing_fits_it_says_what_the_smallest_needs(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(fieldcast.CheckError, match=r"the smallest needs [\d,]+ B of flash"):
        fieldcast.train(frame(-1500), max_flash="1KB", **FEW)


def test_a_miss_on_the_real_image_ships_a_smaller_model(monkeypatch, tmp_path):
    estimate = costs.estimate
    monkeypatch.setattr(costs, "estimate", lambda *arguments: 0.85 * estimate(*arguments))
    limits = {"max_flash": 5000, "max_latency": "1s"}  # with ample time, the search fills the flash
    report = fieldcast.run(frame(-9000), scenario="clean", out=tmp_path / "run", **limits, **FEW)
    assert report.passed and report.results[0]["flash_bytes"] <= 5000
    assert any("a smaller one ships" in note for note in report.notes)

    bundle = fieldcast.train(frame(-9000), **limits, **FEW)
    assert fieldcast.build(bundle, out=tmp_path / "build").flash_bytes == report.results[0]["flash_bytes"]
    shipped = (fieldcast.load_bundle(tmp_path / name / "auto.fieldcast") for name in ("run", "build"))
    assert (
        len({each.model_hash("fixed", "auto") for each in shipped} - {bundle.model_hash("fixed", "auto")})
        == 1
    )
    with pytest.raises(fieldcast.CheckError, match="over the budget"):
        fieldcast.build(replace(bundle, fallbacks=()), out=tmp_path / "build")


def test_another_model_is_held_to_a_budget_too(tmp_path):
    report = fieldcast.run(frame(-1500), model="ridge", max_latency="10us", scenario="clean", out=tmp_path)
    assert not report.passed and "over the budget of 160" in report.failures[0]


def test_auto_is_the_default_and_leads_the_report(tmp_path):
    assert fieldcast.train(frame(-400), **FEW).training.model == "auto"
    scenarios = ["timeline", "dead:channel=pressure", "stuck", "drift", "spikes", "wander", "bursts"]
    report = fieldcast.run(
        frame(-4000),
        model=["ridge", "auto"],
        horizon=1,
        scenario=scenarios,
        refit=True,
        retrain=False,
        out=tmp_path,
    )
    written, page = json.loads(report.json_path.read_text()), report.html_path.read_text()
    first = written["results"][0]
    assert report.passed and first["model"] == "auto" and len(written["search"]["front"]) > 3
    assert first["coverage"]["temperature"] > 0.5 and "frost" in first["chances"] and first["switching"]
    assert (
        page.index("fits the budget")
        < page.index("What the search weighed")
        < page.index("Cost on the board")
    )
    table = fieldcast.predict(tmp_path / "auto.fieldcast", frame(-400))
    assert (table["temperature_1_spread"] > 0).all() and table["frost_chance_1"].between(0, 100).all()


def test_the_float_back_end_takes_the_searched_model(tmp_path):
    report = fieldcast.run(frame(-3000), backend="m2cgen", scenario="timeline", out=tmp_path, **FEW)
    assert report.passed and report.results[0]["backend"] == "m2cgen"


def test_one_image_from_two_sites_serves_a_third_that_lies_lower(tmp_path):
    sites = {
        "a.csv": frame(-20000, -14000),
        "b.csv": frame(-14000, -8000, pressure=-30),
        "c.csv": frame(-5000, pressure=30),
    }
    for name, log in sites.items():
        log.to_csv(tmp_path / name, index=False)
    others = [tmp_path / "a.csv", tmp_path / "b.csv"]
    report = fieldcast.run(
        tmp_path / "c.csv",
        train_site=others,
        horizon="1h",
        scenario=["clean", "noise"],
        out=tmp_path,
        channel=CHANNELS,
    )
    clean, noisy = (result["skill"] for result in report.results)
    # The third site's calm spring, in whole hPa, favours persistence.
    assert all("than persistence for pressure" in failure for failure in report.failures)
    assert clean["temperature"] > 0 and noisy["pressure"] > 0.1
    assert any("It was trained on a.csv, b.csv" in note for note in report.notes) and not any(
        "flatter" in note for note in report.notes
    )


def test_on_request_the_search_may_take_an_lstm(tmp_path):
    ticks = np.arange(6000)
    log = frame(-6000)[["time"]].assign(
        **{"temperature (°C)": 9 * np.sin(ticks / 9) * np.sin(ticks / 31) ** 3}
    )
    report = fieldcast.run(log, with_lstm=True, horizon=12, clock=False, scenario="combined", out=tmp_path)
    assert report.passed and fieldcast.load_bundle(tmp_path / "auto.fieldcast").forecaster.integer_graph.lstm


def test_the_papers_switch_takes_hgb_only_under_faults(tmp_path):
    models = ["paper-switch", "paper-ridge", "paper-hgb"]
    report = fieldcast.run(
        frame(-3000),
        model=models,
        channel="pressure",
        scenario=["clean", "missing:0.4"],
        retrain=False,
        out=tmp_path,
    )
    switch_clean, switch_faulty, ridge_clean, _, _, hgb_faulty = (
        result["mae"]["pressure"] for result in report.results
    )
    assert report.passed and (switch_clean, switch_faulty) == pytest.approx(
        (ridge_clean, hgb_faulty), rel=0.03
    )


def test_the_cost_table_covers_every_emulated_board():
    table = json.loads(Path(costs.__file__).with_name("costs.json").read_text())
    assert set(table) == {board.twin or name for name, board in BOARDS.items()}
