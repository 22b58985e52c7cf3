"""Failures that a user can act on. The command line prints the message and exits with the code."""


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
