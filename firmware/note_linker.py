"""PlatformIO script: notes how to link the library by itself, which is how its size is measured."""

import json
import re
from pathlib import Path

from SCons.Script import DefaultEnvironment

env = DefaultEnvironment()
TFLITE_MICRO = re.compile(r"tflite-micro|esp-nn|tensorflow", re.IGNORECASE)


def tflite_micro() -> list[str]:
    """What links TFLite Micro, whether the core bundles it or PlatformIO builds it as a dependency."""
    flags = [env.subst(str(library)) for library in env.Flatten(env.get("LIBS", []))]
    wanted = [flag for flag in flags if TFLITE_MICRO.search(Path(flag).name)]
    folders = [f"-L{env.subst(str(folder))}" for folder in env.get("LIBPATH", []) if wanted]
    names = [flag if flag.endswith(".a") else "-l" + flag.removeprefix("-l") for flag in wanted]
    return [*folders, *(str(Path(name).absolute()) if name.endswith(".a") else name for name in names)]


def note() -> None:
    words = env.subst("$CCFLAGS $CFLAGS $LINKFLAGS").split()
    machine = dict.fromkeys(word for word in words if word.startswith(("-m", "--specs=")))
    linker = {"command": [env.WhereIs(env.subst("$CC")), *machine], "libraries": tflite_micro()}
    Path(env.subst("$BUILD_DIR"), "linker.json").write_text(json.dumps(linker), encoding="utf-8")


if not env.IsCleanTarget():
    # The library is compiled as the project's own code is: with the headers of its dependencies.
    for dependency in env.GetLibBuilders():
        if dependency.is_dependent:
            env.AppendUnique(CPPPATH=dependency.get_include_dirs())
    note()
