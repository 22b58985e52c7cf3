import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support.bootloader import emulate_bootloader

import fieldcast
from fieldcast.hil.boards import get_board

RIDGE = "out/ridge.fieldcast"


def test_train_export_and_predict_need_no_compiler(cli, short_log, monkeypatch):
    monkeypatch.setenv("PATH", "")
    code, printed = cli(
        "train", short_log, "--model", "ridge", "--channel", "Temperature", "--horizon", "30min"
    )
    assert code == 0 and "persistence" in printed and "2017-04" in printed
    assert cli("export", RIDGE)[0] == 0 and Path("out/library/src/fieldcast.h").is_file()
    assert cli("predict", RIDGE, short_log)[0] == 0
    table = pd.read_csv("out/forecasts.csv")
    assert (
        list(table) == ["time", "temperature_3", "temperature_3_status", "unfamiliar"] and len(table) == 3000
    )
    assert table["temperature_3_status"].iloc[[0, -1]].tolist() == ["warming_up", "ok"]
    code, printed = cli("doctor")
    assert code == 1 and "apt install gcc-avr" in printed


def test_flash_then_hil_on_a_port_and_another_model_is_noticed(cli, short_log):
    cli("train", short_log, "--model", "ridge", "--model", "hgb")
    assert "bytes of flash" in cli("build", RIDGE, "--board", "uno")[1]
    with emulate_bootloader(get_board("uno")) as port:
        assert cli("flash", RIDGE, "--board", "uno", "--port", port)[0] == 0
        on_port = (short_log, "--board", "uno", "--port", port, "--scenario", "missing:0.3")
        assert cli("hil", RIDGE, *on_port)[0] == 0
        code, printed = cli("hil", "out/hgb.fieldcast", *on_port)
    assert code == 1 and "holds the model" in printed
    (result,) = json.loads(Path("out/report.json").read_text())["results"]
    assert (result["model"], result["emulated"], result["mismatches"]) == ("ridge", False, 0)


def test_a_silent_port_is_named(cli, bundles, short_log):
    ours, theirs = os.openpty()
    port = os.ttyname(theirs)
    code, printed = cli("hil", bundles["ridge"].save("ridge.fieldcast"), short_log, "--port", port)
    for end in (ours, theirs):
        os.close(end)
    assert code == 1 and port in printed and len(printed.splitlines()) == 1


def test_flags_override_the_settings_file(cli, short_log):
    Path("fieldcast.toml").write_text(
        f'data = "{short_log}"\nmodel = "ridge"\nhorizon = [1, "1h"]\nseed = 5\n'
    )
    assert cli("train", "--seed", "7")[0] == 0
    bundle = fieldcast.load_bundle(RIDGE)
    assert (bundle.forecaster.horizons, bundle.training.seed, bundle.training.splits[0].rows) == (
        (1, 6),
        7,
        2100,
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "--model", "magic"], "no model 'magic'"),
        (["train", "--horizon", "15min"], "every 600 s"),
        (["train", "--horizon", "0"], "whole number"),
        (["train", "--channel", "snow"], "snow"),
        (["train", "--history", "2"], "history cannot be"),
        (["train", "--limit", "temperature=9:1"], "must rise"),
        (["train", "absent.csv"], "absent.csv"),
        (["train", "--config", "absent.toml"], "absent.toml"),
        (["train", "--out", "/dev/null/out"], "Cannot write"),
        (["run", "--board", "zx81"], "zx81"),
        (["run", "--backend", "cobol"], "cobol"),
        (["run", "--model", "lstm", "--backend", "tflm"], "no TFLite Micro for mega2560"),
        (["export", "absent.fieldcast"], "absent.fieldcast"),
        (["flash", "any.fieldcast"], "--port"),
    ],
)
def test_bad_usage_exits_with_2_and_names_the_cause(cli, arguments, cause):
    code, printed = cli(*arguments)
    assert code == 2 and cause in printed and not Path("out").exists()


def test_a_log_at_another_cadence_or_without_a_channel_is_refused(bundles, short_log):
    frame = pd.read_csv(short_log)
    with pytest.raises(fieldcast.InputError, match="every 600 s"):
        fieldcast.predict(bundles["ridge"], frame[::3])
    with pytest.raises(fieldcast.InputError, match="pressure"):
        fieldcast.predict(bundles["ridge"], frame.drop(columns="pressure (hPa)"))


def test_python_refuses_a_setting_that_the_command_lacks():
    with pytest.raises(fieldcast.InputError, match="no setting 'modle'"):
        fieldcast.train(modle="ridge")


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "fieldcast", "run", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--scenario" in done.stdout and "pydantic" in done.stderr and "numpy" not in done.stderr
