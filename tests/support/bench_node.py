"""The whole Mega node, which also prints each reading that it takes, for runs under the simulator."""

import numpy as np

from fieldcast.codegen.field import node_settings
from fieldcast.codegen.library import write_library
from fieldcast.hil.boards import BOARDS
from fieldcast.hil.build.sketch import build_sketch
from fieldcast.hil.paths import FIRMWARE_SOURCES

MEGA = BOARDS["mega2560"]
PRINTER = """#include <Arduino.h>
#include "node/outbox.h"
extern "C" void print_reading(const outbox_reading *reading) {
    Serial.begin(1000000);
    for (const int16_t count : reading->counts) {
        Serial.print(count);
        Serial.print(' ');
    }
    Serial.println();
    Serial.end();
}
"""


def build_bench_node(bundle, folder, adapters=(), libraries=()):
    field, source = FIRMWARE_SOURCES / "field", folder / "src"
    write_library(bundle, folder / "lib" / "model")
    source.mkdir()
    (source / "field_settings.h").write_text(node_settings(bundle.forecaster, adapters, True, 5000))
    (source / "hil_binding.h").write_text('#include "fieldcast.h"\n')
    (source / "printer.cpp").write_text(f'#include "fieldcast.h"\n{PRINTER}')
    files = [*field.glob("*.c"), *field.glob("node/*.c"), *field.glob("mega/*.cpp")]
    for file in [*files, *(field / "sensors" / f"{name}.cpp" for name in adapters)]:
        if file.name != "valve_main.cpp":
            redirect = "#define outbox_add print_reading\n" * (file.name == "node.c")
            (source / f"node_{file.name}").write_text(f'{redirect}#include "{file}"\n')
    includes = " ".join(
        f'-I"{each}"' for each in (source, field, field / "mega", FIRMWARE_SOURCES / "runtime")
    )
    (folder / "platformio.ini").write_text(
        f"[env:node]\nboard = megaatmega2560\nframework = arduino\nbuild_src_flags = {includes}\n"
        + "".join(f"lib_extra_dirs = {each}\n" for each in libraries)
    )
    (scratch := folder / "scratch").mkdir()
    return build_sketch(folder, MEGA, "node", scratch)


def printed_readings(bundle, trace):
    counts = np.array([each.line.split() for each in trace.serial], dtype=int)
    inputs = bundle.forecaster.front_end.inputs
    return {each.name: each.to_values(column) for each, column in zip(inputs, counts.T, strict=True)}
