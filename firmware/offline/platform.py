"""The offline PlatformIO platform. Loading it keeps a plain `pio run` off the network too."""

import os

from platformio.public import PlatformBase
from platformio.telemetry import TelemetryLogger

os.environ["PLATFORMIO_SETTING_ENABLE_TELEMETRY"] = "no"
os.environ["PLATFORMIO_DISABLE_UPGRADE_CHECK"] = "true"
# PlatformIO queues an event before it loads a platform, and would send it on exit whatever the setting.
TelemetryLogger()._events.clear()


class OfflinePlatform(PlatformBase):
    def is_embedded(self) -> bool:
        """PlatformIO only checks a program's size on platforms that say so."""
        return True
