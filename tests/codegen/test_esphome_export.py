"""What can be checked without ESPHome. tests/hubs runs the component in the real program."""

import json
import subprocess

import pytest
from support.bundles import starter
from support.running import compile_c

import fieldcast
from fieldcast.forecaster.errors import InputError

GAUGE = r"""
#include <cstdio>
#include "input.h"
int main() {
    esphome::fieldcast::SensorInput rain;
    rain.configure(50, 0, 600, true);
    rain.hear(0, 0);
    for (uint32_t second = 540; second < 600; second++) rain.hear(30, second);
    std::printf("%d ", rain.take(600));
    std::printf("%d ", rain.take(1200));
    rain.hear(2, 1500);
    rain.shift_clock(1700000000);
    std::printf("%d", rain.take(1700001800));
}
"""


@pytest.fixture(scope="module")
def bundle():
    return starter(every="10min")


def test_the_component_is_one_flat_folder_around_the_librarys_own_c(bundle, tmp_path):
    library = fieldcast.export(bundle, out=tmp_path / "library") / "src"
    out = fieldcast.export(bundle, format="esphome", out=tmp_path / "esphome")
    component = out / "components/fieldcast"
    assert all(path.is_file() for path in component.iterdir())
    for source in library.glob("*.[ch]"):
        assert source.read_text("utf-8") in (component / source.name).read_text("utf-8")
    assert "pressure: outdoor_pressure" in (out / "example.yaml").read_text("utf-8")

    entities = json.loads((component / "model.json").read_text("utf-8"))["outputs"]
    names = {each["key"]: each["name"] for each in entities}
    assert len(set(names.values())) == len(bundle.forecaster.outputs) - 24
    assert names["frost_chance_12h"] == "Chance of frost within 12 h"
    assert names["temperature_10min_spread"] == "Temperature spread in 10 min"


@pytest.mark.parametrize("setting", [{"prefix": "weather"}, {"backend": "m2cgen"}])
def test_a_setting_of_the_library_alone_is_refused(bundle, setting, tmp_path):
    with pytest.raises(InputError, match="always fieldcast"):
        fieldcast.export(bundle, format="esphome", out=tmp_path, **setting)
    assert not list(tmp_path.iterdir())


def test_a_rate_is_averaged_over_the_time_for_which_it_was_known(bundle, tmp_path):
    component = fieldcast.export(bundle, format="esphome", out=tmp_path) / "components/fieldcast"
    (tmp_path / "main.cpp").write_text(GAUGE)
    compile_c("g++", "-std=c++17", f"-I{component}", tmp_path / "main.cpp", "-o", tmp_path / "gauge")
    counts = subprocess.check_output(tmp_path / "gauge", text=True).split()
    # A minute's downpour, a gauge that has stopped, and one that is back just before the clock is set.
    assert counts == [str(3 * 50), "-32768", str(2 * 50)]
