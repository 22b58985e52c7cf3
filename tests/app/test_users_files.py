"""No command replaces or deletes what a user wrote."""

from pathlib import Path

import pytest

from fieldcast.hil.boards import get_board
from fieldcast.hil.build.pio import run_platformio

RIDGE = "ridge.fieldcast"


@pytest.fixture(autouse=True)
def saved(cli, bundles):
    bundles["ridge"].save(RIDGE)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def write_own(*names):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine\n")


@pytest.mark.parametrize(
    ("command", "names"),
    [
        (f"export {RIDGE} --prefix weather", "src/weather.c src/weather.h"),
        (f"build {RIDGE}", "firmware.json platformio.ini firmware/main.cpp library/x.h"),
        (f"flash {RIDGE} --port absent", "platformio.ini"),
        # The log is absent, so these can name the user's file only by refusing before any work.
        ("train absent.csv --model ridge", RIDGE),
        ("train absent.csv --model lstm", "lstm.tflite"),
        ("run absent.csv --model ridge", "report.html"),
        (f"hil {RIDGE} absent.csv", "junit.xml"),
        (f"predict {RIDGE} absent.csv", "forecasts.csv"),
        ("inspect --plot", "log.png"),
    ],
)
def test_a_users_file_of_the_same_name_stops_the_command(cli, command, names):
    write_own(*(f"out/{name}" for name in names.split()))
    before = contents("out")
    code, printed = cli(*command.split(), "--out", "out")
    assert code == 2 and names.split()[0] in printed and len(printed.splitlines()) == 1
    assert contents("out") == before


def test_the_gateways_converter_spares_a_users_own(cli):
    write_own("mine.mjs")
    assert cli("gateway", "--converter", "mine.mjs")[0] == 2
    assert Path("mine.mjs").read_text() == "mine\n"


def test_an_edited_sketch_is_the_users_with_or_without_a_record(cli):
    cli("export", RIDGE)
    with Path("out/library/examples/Forecast/Forecast.ino").open("a") as sketch:
        sketch.write("// mine\n")
    for _ in range(2):
        before = contents("out")
        code, printed = cli("export", RIDGE)
        assert code == 2 and "Forecast.ino" in printed and contents("out") == before
        Path("out/library/.fieldcast-files").unlink(missing_ok=True)


def test_a_rebuild_keeps_added_files_and_is_not_blocked_by_platformio(cli):
    assert cli("build", RIDGE)[0] == 0
    assert run_platformio(Path("out/build").absolute(), get_board("mega2560")).returncode == 0
    added = ("out/build/firmware/mine.cpp", "out/build/library/x.h")
    write_own(*added)
    assert cli("build", RIDGE, "--prefix", "weather")[0] == 0
    assert all(Path(name).read_text() == "mine\n" for name in added)
    assert not Path("out/build/library/src/fieldcast.c").exists()


def test_output_without_a_record_gives_way_and_is_kept(cli, short_log, caplog):
    def run_commands(*settings):
        assert cli("run", short_log, "--model", "ridge", "--scenario", "clean", *settings)[0] == 0
        assert cli("predict", f"out/{RIDGE}", short_log)[0] == 0
        assert cli("inspect", short_log, "--plot", *["--every", "20min"] * bool(settings))[0] == 0

    run_commands()
    for record in Path("out").rglob(".fieldcast-files"):
        record.unlink()
    project = Path("out/firmware/ridge-fixed-mega2560")
    write_own(project / "platformio.ini")
    run_commands("--horizon", "2", "--prefix", "weather")
    assert (project / ".fieldcast-earlier/platformio.ini").read_text() == "mine\n"
    assert not (project / "library/src/fieldcast.c").exists()
    assert "temperature_1" in Path("out/.fieldcast-earlier/forecasts.csv").read_text()
    assert ".fieldcast-earlier" in caplog.text
