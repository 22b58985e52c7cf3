"""Builds and uploads with the system's AVR toolchain."""

import shutil
import sys

from SCons.Script import AlwaysBuild, Default, DefaultEnvironment

env = DefaultEnvironment()
if shutil.which("avr-gcc") is None:
    sys.exit("Error: avr-gcc is not installed. Run `fieldcast doctor` to see what to install.")

env.Replace(
    AR="avr-ar",
    AS="avr-as",
    CC="avr-gcc",
    CXX="avr-g++",
    RANLIB="avr-ranlib",
    SIZETOOL="avr-size",
    SIZECHECKCMD="$SIZETOOL -A -d $SOURCES",
    SIZEPROGREGEXP=r"^(?:\.text|\.data)\s+(\d+).*",
    SIZEDATAREGEXP=r"^(?:\.data|\.bss|\.noinit)\s+(\d+).*",
    PROGNAME="firmware",
    PROGSUFFIX=".elf",
)
env.Append(
    ASPPFLAGS=["-mmcu=$BOARD_MCU", "-x", "assembler-with-cpp"],
    CFLAGS=["-std=gnu11", "-fno-common"],
    CXXFLAGS=["-std=gnu++11", "-fno-exceptions", "-fno-threadsafe-statics"],
    CCFLAGS=["-mmcu=$BOARD_MCU", "-Os", "-Wall", "-ffunction-sections", "-fdata-sections", "$LIBRARY_FLAGS"],
    CPPDEFINES=[("F_CPU", "$BOARD_F_CPU")],
    LINKFLAGS=["-mmcu=$BOARD_MCU", "-Os", "-Wl,--gc-sections"],
    LIBS=["m"],
)

image = env.Command(
    "$BUILD_DIR/${PROGNAME}.hex",
    env.BuildProgram(),
    env.VerboseAction("avr-objcopy -O ihex -R .eeprom $SOURCE $TARGET", "Building $TARGET"),
)
env.Depends(image, "checkprogsize")
upload = "avrdude -p $BOARD_MCU -c $UPLOAD_PROTOCOL -b $UPLOAD_SPEED -P $UPLOAD_PORT -D -U flash:w:$SOURCE:i"
AlwaysBuild(
    env.Alias(
        "upload",
        image,
        [
            env.VerboseAction(env.AutodetectUploadPort, "Looking for the port"),
            env.VerboseAction(upload, "Uploading $SOURCE"),
        ],
    )
)
Default(image)
