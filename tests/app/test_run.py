import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.browser import assert_readable_everywhere, opened

import fieldcast
from fieldcast.pipeline import target

PROMISED = {"model", "backend", "board", "scenario", "horizon", "steps", "mismatches", "elf", "flash_bytes"}
PROMISED |= {"ram_bytes", "step_mean", "step_max", "model_mean", "step_unit", "mae", "persistence_mae"}
QUICK = ("--model", "ridge", "--scenario", "clean")


@pytest.fixture(scope="module")
def report(short_log, tmp_path_factory):
    out = tmp_path_factory.mktemp("run") / "où ça"
    return fieldcast.run(
        short_log,
        out=out,
        model=["ridge", "hgb"],
        board=["mega2560", "uno"],
        horizon=[1, "1h"],
        layout="size",
    )


def test_every_firmware_matches_its_reference_in_every_scenario(report):
    results = json.loads(report.json_path.read_text())["results"]
    assert report.passed and len(results) == 2 * 2 * 4 * 2
    for result in results:
        assert set(result) >= PROMISED and Path(result["elf"]).is_file()
        assert result["mismatches"] == 0 and result["steps"] >= 450
        assert 0 < result["model_mean"] < result["step_mean"] <= result["step_p99"] <= result["step_max"]
        assert (
            result["ram_bytes"] > result["state_bytes"] > 0
            and result["flash_bytes"] < result["image_flash_bytes"]
        )
        assert set(result["mae"]) == set(result["persistence_mae"]) == set(result["retrained_mae"])


def test_the_boards_error_is_that_of_predict(report, short_log):
    measured = pd.read_csv(short_log).iloc[:, 1].to_numpy()
    forecast = fieldcast.predict(report.out / "hgb.fieldcast", short_log)["temperature_6"].to_numpy()
    result = next(
        r for r in report.results if (r["model"], r["scenario"], r["horizon"]) == ("hgb", "clean", 6)
    )
    assert result["mae"]["temperature"] == pytest.approx(
        np.abs(forecast[2550:-6] - measured[2556:]).mean(), rel=1e-3
    )


def test_the_page_stands_alone_in_a_browser(report):
    with opened(report.html_path) as page:
        text = page.text_content("body")
        assert_readable_everywhere(page, figures=4)
    assert "The board agrees with the reference" in text and "Failed" not in text
    assert "mât <b>.csv" in text and "2017-04" in text and "hgb, trained on it" in text
    assert "In combined, 20% of readings are lost and noise of 0.1 standard deviations is added." in text


def test_one_wrong_weight_in_the_firmware_fails_the_run(cli, short_log, monkeypatch):
    def tampered(*arguments):
        library = write_library(*arguments)
        source = library / "src" / "fieldcast_model.c"
        wrong = re.sub(
            r"(FC_TERM\(\d+, )(-?\d+)",
            lambda term: f"{term[1]}{int(term[2]) * 9 // 10}",
            source.read_text(),
            count=1,
        )
        source.write_text(wrong)
        return library

    write_library = target.write_library
    monkeypatch.setattr(target, "write_library", tampered)
    code, printed = cli("run", short_log, *QUICK)
    assert code == 1 and "differ from the reference" in printed
    assert json.loads(Path("out/report.json").read_text())["results"][0]["mismatches"] > 0


def test_a_refit_is_announced_and_never_scored_on_what_it_saw(cli, short_log, report):
    code, printed = cli("run", short_log, *QUICK, "--refit")
    assert code == 0 and "trained again on all the data" in printed
    assert json.loads(Path("out/report.json").read_text())["results"][0]["mae"] == report.results[0]["mae"]
    assert fieldcast.load_bundle("out/ridge.fieldcast").training.refit
    assert "may flatter it" in cli("hil", "out/ridge.fieldcast", short_log, "--scenario", "clean")[1]


def test_failures_get_one_message_and_lose_no_earlier_output(cli, short_log, monkeypatch):
    def outputs():
        return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}

    assert cli("run", short_log, *QUICK)[0] == 0
    earlier = outputs()
    Path("tiny.csv").write_bytes(b"".join(short_log.read_bytes().splitlines(keepends=True)[:50]))
    too_large = ("--model", "paper-ridge", "--backend", "m2cgen", "--board", "uno", "--no-retrain")
    failures = [
        (cli("run", "tiny.csv", *QUICK), 2, "Too little data"),
        (cli("run", short_log, *too_large), 1, "does not fit"),
    ]
    monkeypatch.setenv("PATH", "")
    failures.append((cli("run", short_log, *QUICK), 2, "apt install gcc"))
    for (code, printed), wanted_code, cause in failures:
        assert code == wanted_code and cause in printed and len(printed.splitlines()) == 1
    assert outputs() == earlier


def test_a_model_that_does_not_fit_leaves_the_others_measured(cli, short_log):
    code, printed = cli(
        "run", short_log, *QUICK, "--model", "paper-ridge", "--backend", "m2cgen", "--board", "uno"
    )
    assert code == 1 and "paper-ridge-m2cgen-uno: The model does not fit" in printed
    assert [result["model"] for result in json.loads(Path("out/report.json").read_text())["results"]] == [
        "ridge"
    ]
