"""PlatformIO script: compiles the exported library, and tells the app its prefix and the hash to expect."""

import json
import os
import sys
from pathlib import Path

from SCons.Script import DefaultEnvironment

env = DefaultEnvironment()
library = Path(
    env["PROJECT_DIR"], os.environ.get("FIELDCAST_LIBRARY") or env.GetProjectOption("custom_library")
)


def model_check(prefix: str) -> str:
    """The app includes this, so the compiler judges the header that it really found."""
    expected = env.GetProjectOption("custom_model_hash", None)
    if expected is None:
        return ""
    return (
        f"#if !defined({prefix.upper()}_MODEL_HASH) || {prefix.upper()}_MODEL_HASH != {expected}\n"
        f'#error "The library is not the model {expected} of this project. Run fieldcast build again."\n'
        "#endif\n"
    )


def bind() -> None:
    manifest = library / "library.json"
    if not manifest.is_file():
        sys.exit(
            f"Error: no exported library in {library}. "
            "Write one there with `fieldcast export`, or set FIELDCAST_LIBRARY to the folder of one."
        )
    prefix = json.loads(manifest.read_text(encoding="utf-8"))["name"]
    binding = Path(env.subst("$BUILD_DIR"), "binding", "hil_binding.h")
    binding.parent.mkdir(parents=True, exist_ok=True)
    binding.write_text(
        f'#include "{prefix}.h"\n'
        f"#define HIL_NAME(name) {prefix}_##name\n"
        f"#define HIL_MACRO(name) {prefix.upper()}_##name\n" + model_check(prefix)
    )
    env.Append(CPPPATH=[env.Dir(str(folder)) for folder in (binding.parent, library / "src")])
    env.Append(CCFLAGS=["$LIBRARY_FLAGS"])
    sources = env.CollectBuildFiles("$BUILD_DIR/library", str(library / "src"))
    for source in sources:
        # The ESP8266's linker script keeps only *.c.o and *.cpp.o out of its 32 KB of instruction RAM.
        target = source.dir.File(f"{source.name}.o")
        # The notes on stack frames let a build refuse a model whose stack cannot fit.
        env.Append(PIOBUILDFILES=env.Object(target, source, LIBRARY_FLAGS="-fstack-usage"))


if not env.IsCleanTarget():
    bind()
