"""The command line."""

from fieldcast.cli.parser import main

__all__ = ["main"]
