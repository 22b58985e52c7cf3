import pytest

from fieldcast.pipeline.settings.table import ACCEPTED, gather


@pytest.mark.parametrize(
    ("arguments", "idle"),
    [
        ("build B --sensor bme280", "sensor"),
        ("flash --app valve --sensor bme280", "sensor"),
        ("build --app valve --max-flash 8KB --prefix tap", "max_flash, prefix"),
        ("build --app valve --backend m2cgen", "backend"),
        ("train --model ridge --with-lstm", "with_lstm"),
        ("train --model hgb --board uno --max-ram 400 --layout size", "board, max_ram, layout"),
        ("run --model ridge --no-clock", "clock"),
        ("build B --backend m2cgen --layout size", "layout"),
        ("run --max-regression 0.1", "max_regression"),
        ("train --channel temperature --limit pressure=900:1100", "limits.pressure"),
        ("train --channel temperature --rain-day-start 09:00", "rain_day_start"),
        ("study --max-flash 8KB", "max_flash"),
        ("study --board none --layout size", "layout"),
        ("train --model auto --layout balanced", "layout"),
        ("study --jobs 2 --scheduler unused", "jobs"),
        ("agro --penalty 0 --penalty-below 5", "penalty_below"),
    ],
)
def test_a_flag_that_would_do_nothing_is_refused(cli, tmp_path, arguments, idle):
    code, printed = cli(*arguments.split())
    assert code == 2 and f"fieldcast: {idle} would have no effect" in printed
    assert not (tmp_path / "out").exists()


def test_a_flag_may_rely_on_the_file_or_repeat_a_default(tmp_path):
    (config := tmp_path / "shared.toml").write_text('app = "node"\nbaseline = "old.json"')
    assert gather("build", {"sensor": "dht22"}, config).sensor == ("dht22",)
    assert gather("hil", {"max_regression": 0.1}, config).max_regression == 0.1
    assert gather("train", {"model": "ridge", "with_lstm": False}).model == ("ridge",)
    assert gather("train", {"channel": "dew_point", "limits": {"humidity": "5:100"}}).limits
    assert gather("run", {"model": "ridge", "max_flash": "8KB"}).max_flash == 8192


@pytest.mark.parametrize("command", ACCEPTED)
def test_a_shared_file_may_hold_what_a_command_has_no_use_for(tmp_path, command):
    (config := tmp_path / "shared.toml").write_text(
        'model = "ridge"\nclock = false\nsensor = "dht22"\napp = "valve"\nmax_flash = 8000\nlayout = "size"'
    )
    assert gather(command, {}, config).max_flash == 8000
