import json
from pathlib import Path

import pytest
from matplotlib.image import imread

import fieldcast

CHANNEL = "created_at,entry_id,field1,field2\n" + "".join(
    f"2024-05-{1 + row // 24:02} {row % 24:02}:00:00 UTC,{row},{50 + row % 2 * 18},[b]{row}\n"
    for row in range(240)
)


def test_json_has_the_promised_keys_and_writes_nothing(cli, short_log):
    code, printed = cli("inspect", short_log, "--json")
    summary = json.loads(printed)
    assert code == 0 and not Path("out").exists()
    assert (summary["rows"], summary["last"], summary["cadence_s"]) == (3000, "2017-04-30T23:50:00", 600)
    assert set(summary["channels"]["temperature"]) >= {"column", "unit", "valid", "mean"}


def test_an_unknown_column_gets_the_setting_to_add_and_the_written_file_repeats_it(cli):
    Path("feed.csv").write_text(CHANNEL)
    code, printed = cli("inspect", "feed.csv")
    assert code == 2 and "--column temperature=" in printed
    code, printed = cli(
        "inspect", "feed.csv", "--column", "temperature=field1", "--unit", "temperature=F", "--plot"
    )
    assert code == 0 and "15.0" in printed and "field2" in printed
    assert imread("out/log.png").std() > 0
    assert fieldcast.inspect(config="out/fieldcast.toml").values["temperature"].mean() == pytest.approx(15)
    assert cli("train", "--config", "out/fieldcast.toml", "--model", "ridge")[0] == 0


def test_an_edited_settings_file_is_never_overwritten(cli, short_log):
    cli("inspect", short_log)
    edited = Path("out/fieldcast.toml").read_text() + "# mine\n"
    Path("out/fieldcast.toml").write_text(edited)
    assert "fieldcast-2.toml" in cli("inspect", short_log)[1]
    assert Path("out/fieldcast.toml").read_text() == edited


def test_an_assumed_unit_is_printed_and_kept_in_the_bundle(cli, short_log):
    Path("bare.csv").write_text(short_log.read_text().replace("wind_speed (m/s)", "wind_speed"))
    _, printed = cli("train", "bare.csv", "--model", "ridge")
    (note,) = [note for note in fieldcast.load_bundle("out/ridge.fieldcast").training.notes if "m/s" in note]
    assert note in printed


def test_the_same_readings_saved_another_way_give_the_same_bundle(cli, short_log):
    header, rest = short_log.read_text().split("\n", 1)
    german = f"Wetterstation\n\n{header.replace(',', ';')}\n{rest.replace(',', ';').replace('.', ',')}"
    # A bundle records its log's name, so the copy keeps it.
    Path(short_log.name).write_text(german, encoding="utf-8-sig", newline="\r\n")
    for name, log in (("one", short_log), ("other", short_log.name)):
        assert cli("train", log, "--model", "ridge", "--out", name)[0] == 0
    assert Path("one/ridge.fieldcast").read_bytes() == Path("other/ridge.fieldcast").read_bytes()
