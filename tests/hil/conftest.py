import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from fieldcast.hil.boards import BOARDS
from fieldcast.hil.build.image import build_firmware

PROBE = Path(__file__).parent / "probe"


@pytest.fixture(params=["mega2560", "uno"])
def board(request):
    return BOARDS[request.param]


@pytest.fixture(scope="session")
def probe_library(tmp_path_factory):
    """Writes the probe library with the given macros and, optionally, another body for its model."""

    def write(model=None, declarations="", **macros):
        library = tmp_path_factory.mktemp("probe") / "library"
        shutil.copytree(PROBE, library)
        if model is not None:
            macros["OWN_MODEL"] = 1
            (library / "src" / "model.c").write_text(
                f'#include "probe.h"\n#ifdef __AVR__\n#include <avr/pgmspace.h>\n#endif\n{declarations}\n'
                f"void probe_model(probe_work *work) {{ work->result = 0; {model} }}\n"
            )
        options = "".join(f"#define PROBE_{name} {value}\n" for name, value in macros.items())
        (library / "src" / "probe_options.h").write_text(options)
        return library

    return write


@pytest.fixture(scope="session")
def probe_firmware(probe_library):
    """Builds each variant of the probe once."""

    @cache
    def build(board_name, **options):
        library = probe_library(**options)
        return build_firmware(library, BOARDS[board_name], library.parent / "build")

    return build


@pytest.fixture(scope="session")
def flash_tables():
    """Probe options for a model that sums the last bytes of `count` 30,000-byte tables."""

    def options(count):
        read = "pgm_read_byte_far(pgm_get_far_address(table{0}) + 29999)"
        return {
            "declarations": "".join(
                f"const uint8_t table{n}[30000] PROGMEM = {{[29999] = {n + 1}}};\n" for n in range(count)
            )
            + "#ifndef RAMPZ\n#define pgm_read_byte_far pgm_read_byte\n#endif",
            "model": "".join(f"work->result += {read.format(n)};" for n in range(count)),
        }

    return options


@pytest.fixture(scope="session")
def check_replay():
    """Replays random readings through the probe, and checks every answer against its definition."""

    def check(device, steps, model_result=0, **options):
        random = np.random.default_rng(steps)
        times = random.integers(0, 0xFF000000, steps).astype(np.uint32)
        readings = random.integers(-32768, 32768, (steps, device.identity.inputs)).astype(np.int16)
        replay = device.replay(times, readings, **options)
        outputs = device.identity.outputs
        sums = readings[:, ::-1][:, :outputs].cumsum(axis=0).astype(np.int16)
        np.testing.assert_array_equal(replay.values, sums)
        np.testing.assert_array_equal(replay.status, np.add.outer(np.arange(steps), np.arange(outputs)) % 256)
        np.testing.assert_array_equal(replay.events, (times ^ times >> 24 ^ model_result) % 256)
        return replay

    return check
