"""The offline PlatformIO platform. Loading it keeps a plain `pio run` off the network too."""

import os

from platformio.public import PlatformBase

os.environ["PLATFORMIO_SETTING_ENABLE_TELEMETRY"] = "no"
os.environ["PLATFORMIO_DISABLE_UPGRADE_CHECK"] = "true"


class OfflinePlatform(PlatformBase):
    def is_embedded(self) -> bool:
        """PlatformIO only checks a program's size on platforms that say so."""
        return True
