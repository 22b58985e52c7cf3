import runpy
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd
import psutil
import pytest

import fieldcast
from fieldcast.cli.parser import main
from fieldcast.pipeline.progress import no_bar
from fieldcast.pipeline.settings.table import gather
from fieldcast.research.study import cache, runner
from fieldcast.research.study.report import figures, tables
from fieldcast.research.study.report.tidy import score_table
from fieldcast.research.study.study import run_study

pytestmark = pytest.mark.xdist_group("study")
GRID = """
data = "{station}"
model = ["persistence", "ridge", "paper-ridge", "paper-knn"]
scenario = ["clean", "missing:0.3", "history:0.5"]
target = ["temperature", "wind_direction", "turbulence"]
channel = ["temperature", "wind_speed", "wind_direction"]
retrain = true
seeds = 2
folds = 2
board = "none"
"""


def results_of(out, config=None, data=None, **settings):
    return run_study(data, gather("study", settings, config), out, no_bar)


@pytest.fixture(scope="module")
def grid(station):
    path = station.with_name("grid.toml")
    path.write_text(GRID.format(station=station.name))
    return path


@pytest.fixture(scope="module")
def table(grid, tmp_path_factory):
    return score_table(results_of(tmp_path_factory.mktemp("whole"), grid, jobs=1).cells)


def test_the_grid_is_whole_and_every_model_meets_the_same_rows(table):
    assert len(table) == 4 * 4 * 3 * 2 * 2 and table.mae.notna().all()
    same = table.groupby(["fold", "seed", "scenario", "target"])[["rows", "persistence_mae"]].nunique()
    assert (same == 1).all(axis=None)
    assert (table[table.model == "persistence"].skill == 0).all()
    ridge = table.query("model == 'paper-ridge' and target == 'temperature' and fold == 1")
    assert ridge[ridge.seed == 0].mae.nunique() == 4
    assert ridge[ridge.scenario == "missing:0.3"].mae.nunique() == 4


def test_our_model_scores_as_it_does_in_train(table, station):
    bundle = fieldcast.train(station, model="ridge", channel=["temperature", "wind_speed", "wind_direction"])
    row = table.query("model == 'ridge' and scenario == 'clean' and fold == 1 and target == 'temperature'")
    assert (row.mae.iloc[0], row.persistence_mae.iloc[0]) == pytest.approx(bundle.training.test_mae[0], 1e-4)


def test_a_killed_study_leaves_no_process_and_resumes_to_the_same_table(grid, table, tmp_path):
    command = [sys.executable, "-m", "fieldcast", "study", "--config", grid, "--out", tmp_path, "--jobs", "1"]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as study:
        while len(list(tmp_path.glob("cells/*.npz"))) < 6:
            assert study.poll() is None
            time.sleep(0.005)
        workers = study.children()
        study.kill()
    deadline = time.monotonic() + 10
    while any(map(is_alive, workers)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    finished = len(list(tmp_path.glob("cells/*.npz")))
    assert workers and finished < 64

    resumed = results_of(tmp_path, grid, jobs=1)
    assert resumed.notes[-1].startswith(f"{finished} of 64 results were kept")
    pd.testing.assert_frame_equal(score_table(resumed.cells), table, check_exact=True)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_dask_gives_the_same_table(grid, table, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        results = results_of(tmp_path, grid, scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks >= 48
    pd.testing.assert_frame_equal(score_table(results.cells), table, check_exact=True)


def test_clean_scores_agree_with_the_plain_script(station, tmp_path):
    plain = runpy.run_path(Path(__file__).parents[3] / "benchmarks" / "plain_study.py")["run"]
    readings, names = pd.DataFrame(fieldcast.inspect(station).values), ["ridge", "lasso", "svr"]
    models = [f"paper-{name}" for name in names]
    settings = {"model": models, "channel": list(readings), "scenario": "clean", "board": "none", "jobs": 1}
    ours = (
        score_table(results_of(tmp_path, data=station, **settings).cells).set_index(["model", "target"]).mae
    )
    for (name, _), errors in plain(readings, {"clean": (0, 0)}, names).items():
        assert ours[f"paper-{name}"].to_dict() == pytest.approx(errors, rel=0.03, abs=1e-3)


def test_models_get_their_costs_on_the_host_and_on_a_board(station, tmp_path):
    alike = {"channel": "temperature", "scenario": "clean", "board": "uno"}
    results = results_of(
        tmp_path, data=station, model=["ridge", "paper-pls", "paper-knn", "paper-rf"], jobs=1, **alike
    )
    assert all(each.train_s > 0 and each.predict_us > 0 for each in results.cells)
    costs = {cost.model: cost for cost in results.costs}
    for name in ("ridge", "paper-pls"):
        assert costs[name].fits and costs[name].mismatches == 0 and costs[name].step_mean > 0
    whole = fieldcast.run(station, model="ridge", out=tmp_path / "run", **alike).results[0]
    ridge = costs["ridge"]
    assert (ridge.node_flash_bytes, ridge.node_ram_bytes) == (whole["flash_bytes"], whole["ram_bytes"])
    shown = {table.title.partition(",")[0]: table.rows for table in tables.boards([ridge])}
    assert shown["What a node needs"][0][4] == f"{whole['flash_bytes']:,}"
    assert shown["The model alone"][0][4] == f"{ridge.flash_bytes:,}"
    assert not costs["paper-rf"].fits and costs["paper-rf"].flash_bytes > 32768
    assert "KNeighbors" in costs["paper-knn"].note


SMALL = {"channel": "temperature", "scenario": "clean", "jobs": 1}


def test_the_layout_reaches_a_published_model_even_in_the_same_folder(station, tmp_path):
    speed, size = (
        results_of(tmp_path, data=station, model="paper-hgb", layout=layout, **SMALL).costs[0]
        for layout in ("speed", "size")
    )
    assert size.flash_bytes < speed.flash_bytes and speed.step_mean < size.step_mean


def test_a_board_that_disagrees_fails_the_command(station, tmp_path, monkeypatch, capsys):
    def disagreeing(*arguments, run=runner._run):
        *cells, (key, cost) = run(*arguments)
        return [*cells, (key, replace(cost, mismatches=7))]

    monkeypatch.setattr(runner, "_run", disagreeing)
    monkeypatch.setattr(figures, "DRAWINGS", {})
    flags = [f"--{name}={value}" for name, value in SMALL.items()]
    assert main(["study", str(station), "--model", "ridge", "--out", str(tmp_path), *flags]) == 1
    assert "ridge on mega2560: 7 answer(s) differ" in capsys.readouterr().err


def test_results_do_not_outlive_an_edit_to_the_code(station, tmp_path, monkeypatch):
    import fieldcast.codegen

    template = tmp_path / "codegen" / "step.j2"
    template.parent.mkdir()
    monkeypatch.setattr(fieldcast.codegen, "__path__", [*fieldcast.codegen.__path__, str(template.parent)])

    def kept_after(text):
        template.write_text(text)
        cache.code_key.cache_clear()
        results = results_of(tmp_path, data=station, model="persistence", board="none", **SMALL)
        cache.code_key.cache_clear()
        return "were kept" in results.notes[-1]

    assert not kept_after("one") and kept_after("one")
    (mine := tmp_path / "cells" / "mine.npz").write_text("not a result")
    assert not kept_after("two")
    assert mine.exists() and len(list(tmp_path.glob("cells/*.npz"))) == 2


def test_the_command_reports_a_failed_cell_and_the_rest(station, tmp_path, capsys):
    arguments = ["--model", "paper-ridge", "--scenario", "clean", "--scenario", "history:0.02", "--jobs", "1"]
    arguments += ["--channel", "temperature", "--board", "none", "--site", str(station)]
    assert main(["study", str(station), "--out", str(tmp_path), *arguments]) == 1
    assert "paper-ridge on mast.csv (2): " in capsys.readouterr().err
    written = pd.read_csv(tmp_path / "results.csv").groupby("scenario")[["mae", "error"]].count()
    assert written.to_numpy().tolist() == [[2, 0], [0, 2]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train --model paper-knn", "no firmware form"),
        ("run --model iot-arima", "fieldcast study --model iot-arima"),
        ("study --model magic", "no model 'magic'"),
        ("study --preset magic", "choose from quick"),
        ("study --split 80/20", "add up to 100"),
        ("study --scenario history:2", "history:0.5"),
        ("study --target magic", "no target 'magic'"),
        ("study --feature magic", "no feature 'magic'"),
        ("study --channel temperature --target wind_u", "wind_u needs wind_speed and wind_direction"),
        ("study --model ridge --feature daily", "their own features"),
        ("study --last 50", "mast.csv: Too little data"),
        ("study --board esp32c6", "--board rv32imac"),
    ],
)
def test_bad_input_is_refused_before_any_work(station, tmp_path, capsys, arguments, message):
    command, *flags = arguments.split()
    assert main([command, str(station), "--out", str(tmp_path / "out"), *flags]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
