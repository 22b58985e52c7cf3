"""Uploads firmware through a board's bootloader."""

import subprocess

from fieldcast.forecaster.errors import CheckError
from fieldcast.hil.build import Firmware
from fieldcast.hil.doctor import FLASH, require_tools
from fieldcast.hil.link import open_port

# avrdude retries a silent port for minutes. Real bootloaders write and verify several kilobytes a second.
_SYNC_S = 15.0
_SLOWEST_BYTES_PER_S = 1000


def upload(firmware: Firmware, port: str, timeout_s: float | None = None) -> None:
    """Writes the image and reads it back to verify it."""
    board = firmware.board
    require_tools(board, FLASH)
    assert board.bootloader is not None
    open_port(port, board.bootloader.baud).close()  # Names a missing or busy port better than avrdude does.
    command = [
        "avrdude",
        "-q",
        "-p",
        board.mcu,
        "-c",
        board.bootloader.protocol,
        "-b",
        str(board.bootloader.baud),
    ]
    # The bootloaders erase page by page, and the Mega's refuses a chip erase (-D).
    command += ["-P", port, "-D", "-U", "flash:w:-:i"]
    if timeout_s is None:
        timeout_s = _SYNC_S + firmware.image_flash_bytes / _SLOWEST_BYTES_PER_S
    advice = f"Check that the board on {port} is an {board.title} with its bootloader."
    try:
        run = subprocess.run(
            command, input=firmware.hex.read_text(), capture_output=True, errors="replace", timeout=timeout_s
        )
    except subprocess.TimeoutExpired as error:
        raise CheckError(f"The upload did not finish in {timeout_s:.0f} s. {advice}") from error
    if run.returncode != 0:
        lines = [line for line in run.stderr.splitlines() if line.strip() and "ioctl" not in line]
        causes = [line for line in lines if "error" in line.lower()] or lines
        raise CheckError("\n".join([f"The upload failed. {advice}", *causes[:3]]))
