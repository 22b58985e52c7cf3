"""A build that repeats an earlier one's commands is the build that PlatformIO would have made."""

import pytest

from fieldcast.forecaster.errors import CheckError
from fieldcast.hil.boards import BOARDS
from fieldcast.hil.build import recipes
from fieldcast.hil.build.image import build_firmware


@pytest.mark.parametrize("name", ["uno", "cortex-m0"])
def test_another_model_gets_the_same_image_without_platformio(probe_library, tmp_path, monkeypatch, name):
    monkeypatch.setenv("FIELDCAST_CACHE", str(tmp_path / "cache"))
    first, second = probe_library(model="work->result = 1;"), probe_library(model="", INPUTS=3, OUTPUTS=2)

    def build(library):
        firmware = build_firmware(library, BOARDS[name], tmp_path / "build")
        return firmware, firmware.hex.read_bytes()

    by_platformio = build(first)
    with monkeypatch.context() as patch:
        patch.delattr(recipes, "run_platformio")
        assert build(second) != by_platformio
        assert build(first) == by_platformio
    if name == "cortex-m0":
        with pytest.raises(CheckError, match="undeclared"):
            build(probe_library(model="work->result = absent;"))
