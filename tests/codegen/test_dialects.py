"""Generated headers in each dialect that a sketch for an AVR may be compiled in."""

import subprocess

import pytest
from support.bundles import STORED

from fieldcast.codegen.library import write_library
from fieldcast.forecaster.bundle import load_bundle

STANDARDS = ["c99", "gnu99", "c11", "gnu11"] + [
    f"{kind}++{year}" for kind in ("c", "gnu") for year in (98, 11, 14, "1z")
]
SKETCH = """
#include <stdint.h>
#include "first.h"
#include "second.h"
typedef char missing_is_the_least_count[FIRST_MISSING == -32768L && sizeof SECOND_MISSING == 2 ? 1 : -1];
int16_t convert(float value) { return FIRST_TEMPERATURE_COUNT(value); }
"""


@pytest.fixture(scope="module")
def includes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dialects")
    return [
        f"-I{write_library(load_bundle(STORED / f'{name}.fieldcast'), folder / name, prefix=prefix) / 'src'}"
        for name, prefix in (("auto", "first"), ("lstm", "second"))
    ]


@pytest.mark.parametrize("standard", STANDARDS)
def test_the_header_compiles_without_a_warning(includes, standard):
    command = ["avr-gcc", "-mmcu=atmega328p", f"-std={standard}", "-x", "c++" if "++" in standard else "c"]
    command += ["-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only", *includes, "-"]
    run = subprocess.run(command, input=SKETCH, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
