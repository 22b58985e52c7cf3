"""Builds and uploads with the system's toolchain that platformio.ini names."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from SCons.Script import AlwaysBuild, Default, DefaultEnvironment

env = DefaultEnvironment()
triplet = env.GetProjectOption("custom_triplet")
machine_flags = env.GetProjectOption("custom_machine_flags").split()
if shutil.which(f"{triplet}-gcc") is None:
    sys.exit(f"Error: {triplet}-gcc is not installed. Run `fieldcast doctor` to see what to install.")

commands = Path(env.subst("$BUILD_DIR"), "commands.txt")
commands.unlink(missing_ok=True)
spawn = env["SPAWN"]


def note_and_spawn(
    shell: str, escape: Callable[[str], str], program: str, words: list[str], variables: dict[str, str]
) -> int:
    """With the notes, Fieldcast builds the next model without PlatformIO."""
    with commands.open("a", encoding="utf-8") as notes:
        notes.write(" ".join(words) + "\n")
    return int(spawn(shell, escape, program, words, variables))


env.Replace(
    SPAWN=note_and_spawn,
    AR=f"{triplet}-ar",
    AS=f"{triplet}-as",
    CC=f"{triplet}-gcc",
    CXX=f"{triplet}-g++",
    LINK="$CC",  # Not every toolchain has a C++ library.
    RANLIB=f"{triplet}-ranlib",
    SIZETOOL=f"{triplet}-size",
    SIZECHECKCMD="$SIZETOOL -A -d $SOURCES",
    SIZEPROGREGEXP=r"^(?:\.text|\.rodata|\.data)\s+(\d+).*",
    SIZEDATAREGEXP=r"^(?:\.data|\.bss|\.noinit)\s+(\d+).*",
    PROGNAME="firmware",
    PROGSUFFIX=".elf",
)
env.Append(
    ASPPFLAGS=[*machine_flags, "-x", "assembler-with-cpp"],
    CFLAGS=["-std=gnu11", "-fno-common"],
    CXXFLAGS=[
        "-std=gnu++11" if triplet == "avr" else "-std=gnu++17",
        "-fno-exceptions",
        "-fno-rtti",
        "-fno-threadsafe-statics",
        "-fno-use-cxa-atexit",
    ],
    CCFLAGS=[*machine_flags, "-Os", "-Wall", "-ffunction-sections", "-fdata-sections"],
    CPPDEFINES=[("F_CPU", "$BOARD_F_CPU")],
    LINKFLAGS=[
        *machine_flags,
        "-Os",
        "-Wl,--gc-sections",
        *env.GetProjectOption("custom_link_flags", "").split(),
    ],
    LIBS=["m"],
)

image = env.Command(
    "$BUILD_DIR/${PROGNAME}.hex",
    env.BuildProgram(),
    env.VerboseAction(f"{triplet}-objcopy -O ihex -R .eeprom $SOURCE $TARGET", "Building $TARGET"),
)
env.Depends(image, "checkprogsize")
upload = "avrdude -p $BOARD_MCU -c $UPLOAD_PROTOCOL -b $UPLOAD_SPEED -P $UPLOAD_PORT -D -U flash:w:$SOURCE:i"
if env.GetProjectOption("upload_protocol", None):
    find_port = env.VerboseAction(env.AutodetectUploadPort, "Looking for the port")
    AlwaysBuild(env.Alias("upload", image, [find_port, env.VerboseAction(upload, "Uploading $SOURCE")]))
Default(image)
