"""Failures that a user can act on. The command line prints the message and exits with the code."""

import re

# How the loader, threads and C++ libraries say it.
_NO_MEMORY = re.compile(
    r"failed to map segment|cannot allocate memory|bad_alloc|can't start new thread|failed to launch worker",
    re.IGNORECASE,
)


class FieldcastError(Exception):
    """Base of every error that Fieldcast raises on purpose."""

    exit_code = 2


class InputError(FieldcastError):
    """A file, setting or argument cannot be used."""


class MissingToolError(FieldcastError):
    """A compiler, emulator or other program is not installed."""


class CheckError(FieldcastError):
    """A check or budget failed: the model does not fit, the board is silent or it answers wrongly."""

    exit_code = 1


class TooLargeError(CheckError):
    """The model does not fit the board."""

    def __init__(self, message: str, flash_bytes: int | None = None) -> None:
        super().__init__(message)
        self.flash_bytes = flash_bytes


def is_out_of_memory(error: BaseException | None) -> bool:
    """Also when a library has raised another error in its place."""
    if error is None or isinstance(error, FieldcastError):
        return False
    return (
        isinstance(error, MemoryError)
        or bool(_NO_MEMORY.search(str(error)))
        or is_out_of_memory(error.__cause__ or error.__context__)
    )
