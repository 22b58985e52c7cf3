"""PlatformIO script: compiles the exported library, and tells the replay app its symbol prefix."""

import json
import os
import sys
from pathlib import Path

from SCons.Script import DefaultEnvironment

env = DefaultEnvironment()
library = Path(
    env["PROJECT_DIR"], os.environ.get("FIELDCAST_LIBRARY") or env.GetProjectOption("custom_library")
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
        f"#define HIL_MACRO(name) {prefix.upper()}_##name\n"
    )
    env.Append(CPPPATH=[env.Dir(str(folder)) for folder in (binding.parent, library / "src")])
    env.Append(CCFLAGS=["$LIBRARY_FLAGS"])
    sources = env.CollectBuildFiles("$BUILD_DIR/library", str(library / "src"))
    # The notes on stack frames let a build refuse a model whose stack cannot fit.
    env.Append(PIOBUILDFILES=[env.Object(source, LIBRARY_FLAGS="-fstack-usage") for source in sources])


if not env.IsCleanTarget():
    bind()
