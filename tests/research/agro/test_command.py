import numpy as np
import pandas as pd
import pytest

import fieldcast
from fieldcast.cli.parser import main
from fieldcast.research.study.report import figures

COLUMNS = {"lst": "surface", "soil_moisture": "soil"}


@pytest.fixture(autouse=True)
def no_study_figures(monkeypatch):
    """They are slow to draw, and have tests of their own."""
    monkeypatch.setattr(figures, "DRAWINGS", {})


def test_from_rasters_and_a_log_to_a_report_and_a_node(station, raster, tmp_path):
    raster("dem.tif", np.arange(100.0).reshape(10, 10))
    station.to_csv(log := tmp_path / "<i>farm.csv", index=False)
    config = tmp_path / "farm.toml"
    config.write_text(
        'latitude = 50.0045\nlongitude = 10.0055\nlayer = { dem = "dem.tif" }\nsweep = [0.01, 2]'
    )
    constant, out = {"ndvi": 0.6, "precipitable_water": 2}, tmp_path / "out"
    report = fieldcast.agro(
        log, out=out, config=config, columns=COLUMNS, constant=constant, learner="paper-gb", jobs=1
    )
    assert not report.failures and report.scores.r2.item() > 0.98
    assert report.sweep.rmse.iloc[0] < 0.3 and report.sweep.rmse.iloc[1] > 1.8
    assert set(report.wind.table.target) == {"wind_u", "wind_v"}
    page, study = report.html_path.read_text(), (out / "yield/report.html").read_text()
    for text in (page, study):
        assert "a formula of its inputs and no measured harvest" in text and "<i>" not in text
    assert "skill against the training mean" in study and "persistence" not in study
    assert "averages five folds" in page and "means of each fold" in study
    assert "training_mean_mae" in pd.read_csv(out / "yield/results.csv")
    assert "paper-gb" in (out / "agro-figures/terrain.svg").read_text()

    bundle = fieldcast.train(config=out / "joined.toml", model="ridge")
    assert {"lst", "soil_moisture"} <= set(bundle.forecaster.front_end.channels)
    with pytest.raises(fieldcast.InputError, match="overwritten"):
        fieldcast.agro(out / "joined.csv", out=out)


def test_measured_yields_replace_the_proxy(station, tmp_path):
    harvests = station.assign(tonnes=30 * station.soil.rolling(5).mean())[["date", "tonnes"]][9::10]
    harvests.to_csv(tmp_path / "harvests.csv", index=False)
    given = {"out": tmp_path, "layer": {"yield": tmp_path / "harvests.csv#tonnes"}, "columns": COLUMNS}
    report = fieldcast.agro(station, season_days=5, learner="paper-gb", wind=False, jobs=1, **given)
    assert report.ensemble is None and "roxy" not in report.html_path.read_text()
    assert report.scores.rows.item() == 40 and report.scores.r2.item() > 0.8
    with pytest.raises(fieldcast.InputError, match="10 of the 40 measured yields"):
        fieldcast.agro(station[:100], season_days=5, **given)


def test_absent_inputs_are_named(station, tmp_path, capsys):
    station.drop(columns="wind direction").to_csv(log := tmp_path / "log.csv", index=False)
    assert main(["agro", str(log), "--constant", "lst=20", "--out", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert "there is no ndvi, soil_moisture, precipitable_water" in printed
    assert "the log has no wind_direction" in printed


@pytest.fixture
def composites(station, tmp_path):
    """NDVI every 16 days."""
    table = station.assign(ndvi=station.soil * 2)[["date", "ndvi"]][::16]
    table.to_csv(tmp_path / "ndvi.csv", index=False)
    return {"ndvi": tmp_path / "ndvi.csv"}


def test_train_is_not_scored_against_carried_values(station, composites, tmp_path):
    station.loc[360:379, "soil"] = np.nan
    report = fieldcast.agro(station, out=tmp_path, columns=COLUMNS, layer=composites, wind=False)
    written = pd.read_csv(tmp_path / "joined.csv")
    assert (written.ndvi.count(), written.soil_moisture.count()) == (24, 380)
    assert (written.ndvi_held.count(), written.soil_moisture_held.count()) == (384, 400)
    assert any(note.startswith("ndvi is no channel") for note in report.notes)
    bundle = fieldcast.train(config=tmp_path / "joined.toml", model="ridge")
    inputs = {channel.name for channel in bundle.forecaster.front_end.inputs}
    assert inputs == {"temperature", "wind_speed", "wind_direction", "lst", "soil_moisture"}


def test_the_proxy_is_not_scored_on_days_that_repeat_the_one_before(station, composites, tmp_path):
    constant = {"lst": 20, "soil_moisture": 0.3, "precipitable_water": 2}
    given = {"layer": composites, "constant": constant, "learner": "paper-gb", "sweep": [], "jobs": 1}
    assert fieldcast.agro(station, out=tmp_path, wind=False, **given).scores.rows.item() == 24


@pytest.mark.parametrize(
    ("given", "idle"),
    [
        ({"sigma": 0.2, "season_days": 30}, "sigma, season_days"),
        ({"learner": "agro-rf", "wind": False}, "learner"),
        ({"scale": {"ndvi": 0.0001}}, "scale.ndvi"),
        ({"delay": {"lst": 3}, "constant": {"lst": 20}}, "delay.lst"),
        ({"hold_days": 5}, "hold_days"),
        ({"latitude": 50, "longitude": 10}, "latitude, longitude"),
        ({"columns": {"yield": "soil"}, "members": 10}, "members"),
    ],
)
def test_a_setting_without_its_inputs_is_refused(station, tmp_path, given, idle):
    with pytest.raises(fieldcast.InputError, match=f"^{idle} would have no effect"):
        fieldcast.agro(station, out=tmp_path / "out", **given)
    assert not (tmp_path / "out").exists()


def test_a_run_leaves_nothing_of_the_one_before_but_the_users_files(station, tmp_path):
    def run(out, **given):
        fieldcast.agro(station[:60], out=tmp_path / out, columns=COLUMNS, wind=False, **given)
        return {path.relative_to(tmp_path / out).as_posix() for path in (tmp_path / out).rglob("*")}

    first = run("reused", constant={"ndvi": 0.6, "precipitable_water": 2}, learner="paper-gb", jobs=1)
    assert {"ensemble.csv", "sweep.csv", "yield/report.html", "yield/cells"} <= first
    (tmp_path / "reused/notes.txt").write_text("mine")
    assert run("reused") == run("fresh") | {"notes.txt"}
