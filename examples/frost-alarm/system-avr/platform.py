"""Builds with the system's compiler and Arduino core, through Fieldcast's platform. It downloads nothing."""

from pathlib import Path

from fieldcast.firmware.offline import platform

FOLDER = Path(platform.__file__).parent


class OfflinePlatform(platform.OfflinePlatform):
    def __init__(self, _manifest: str) -> None:
        super().__init__(str(FOLDER / "platform.json"))
        self.manifest["packages"]["tool-scons"]["version"] = f"symlink://{FOLDER / 'scons'}"
