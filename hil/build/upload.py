"""Uploads firmware through a board's bootloader."""

import subprocess
import time
from pathlib import Path

from fieldcast.forecaster.errors import CheckError
from fieldcast.hil.build.image import Firmware
from fieldcast.hil.build.pio import require_downloads, run_platformio
from fieldcast.hil.doctor import FLASH, require_tools
from fieldcast.hil.link import open_port

# avrdude retries a silent port for minutes. Real bootloaders write and verify several kilobytes a second.
_SYNC_S = 15.0
_SLOWEST_BYTES_PER_S = 1000
_RECONNECT_S = 10.0


def upload(firmware: Firmware, port: str, timeout_s: float | None = None) -> None:
    """Writes the image and has the uploader verify it."""
    board = firmware.board
    require_tools(board, FLASH)
    # Names a missing or busy port better than the uploaders do.
    baud = board.bootloader_baud if board.bootloader else board.baud
    open_port(port, baud, release_lines=board.lines_reset).close()
    advice = f"Check that the board on {port} is an {board.title} with its bootloader."
    try:
        if board.bootloader:
            run = _run_avrdude(firmware, port, timeout_s)
        else:
            require_downloads(board)
            arguments = ("--target", "upload", "--upload-port", port)
            run = run_platformio(firmware.elf.parent, board, *arguments, timeout_s=timeout_s)
    except subprocess.TimeoutExpired as error:
        raise CheckError(f"The upload did not finish in {error.timeout:.0f} s. {advice}") from error
    if run.returncode != 0:
        lines = [line for line in run.stdout.splitlines() if line.strip() and "ioctl" not in line]
        causes = [line for line in lines if "error" in line.lower()] or lines
        raise CheckError("\n".join([f"The upload failed. {advice}", *causes[:3]]))
    if not board.bootloader:
        _await_port(port)


def _run_avrdude(firmware: Firmware, port: str, timeout_s: float | None) -> subprocess.CompletedProcess[str]:
    command = [
        "avrdude",
        "-q",
        "-p",
        firmware.board.mcu,
        "-c",
        firmware.board.bootloader,
        "-b",
        str(firmware.board.bootloader_baud),
    ]
    # The bootloaders erase page by page, and the Mega's refuses a chip erase (-D).
    command += ["-P", port, "-D", "-U", "flash:w:-:i"]
    if timeout_s is None:
        timeout_s = _SYNC_S + firmware.image_flash_bytes / _SLOWEST_BYTES_PER_S
    return subprocess.run(
        command,
        input=firmware.hex.read_text(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=timeout_s,
    )


def _await_port(port: str) -> None:
    """A board whose chip is its own USB device leaves the bus after an upload, and comes back."""
    deadline = time.monotonic() + _RECONNECT_S
    time.sleep(1)
    while not Path(port).exists() and time.monotonic() < deadline:
        time.sleep(0.2)
