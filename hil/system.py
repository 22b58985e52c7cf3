"""The emulators and the compilers that Fieldcast looks for are Linux's."""

import platform

from fieldcast.forecaster.errors import MissingToolError


def require_linux(purpose: str) -> None:
    if platform.system() != "Linux":
        raise MissingToolError(
            f"Linux is needed to {purpose}. Here you can inspect, train, export and predict; "
            "for the rest, use WSL or a virtual machine."
        )
