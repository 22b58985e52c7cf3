"""Where the firmware's sources, the system's Arduino core and the cache are."""

import os
from pathlib import Path

import platformdirs

from fieldcast import firmware
from fieldcast.forecaster.errors import InputError

FIRMWARE_SOURCES = Path(firmware.__file__).parent
ARDUINO_CORE = Path("/usr/share/arduino/hardware/arduino/avr")


def cache_folder(name: str) -> Path:
    root = os.environ.get("FIELDCAST_CACHE") or platformdirs.user_cache_dir("fieldcast")
    folder = Path(root, name).absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot create the cache {folder}: {error.strerror}. Set FIELDCAST_CACHE to a writable folder."
        ) from error
    return folder
