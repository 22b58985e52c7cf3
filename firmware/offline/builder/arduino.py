"""The Arduino framework, from the system's copy of the AVR core."""

import os
import sys
from pathlib import Path

from SCons.Script import DefaultEnvironment

env = DefaultEnvironment()
root = Path(env.GetProjectOption("custom_arduino_core"))
core = root / "cores" / "arduino"
if not core.is_dir():
    sys.exit(f"Error: no Arduino core in {root}. Run `fieldcast doctor` to see what to install.")

env.Append(
    # Debian's core uses DECIMAL_DIG, which avr-gcc 5 does not define for C++.
    CPPDEFINES=[("ARDUINO", 10807), "ARDUINO_ARCH_AVR", ("DECIMAL_DIG", "__DECIMAL_DIG__")],
    CPPPATH=[str(core), str(root / "variants" / env.BoardConfig().get("build.variant"))],
)

core_env = env.Clone()
core_env.Append(CCFLAGS=["-w"])
if cache := os.environ.get("FIELDCAST_CORE_CACHE"):
    core_env.CacheDir(cache)
env.Prepend(LIBS=[core_env.BuildLibrary("$BUILD_DIR/FrameworkArduino", str(core))])
