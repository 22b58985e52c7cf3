"""Writes that either finish or leave the earlier output as it was."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fieldcast.forecaster.errors import InputError


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yields a path at which to write a file or folder, and moves that to `target` on success."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".writing-") as scratch:
            draft = Path(scratch) / "new" / target.name
            draft.parent.mkdir()
            yield draft
            if draft.is_dir() and target.is_dir():
                shutil.move(target, Path(scratch) / "old")
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror or error}.") from error


def write_text(target: Path, text: str) -> Path:
    with replacing(target) as draft:
        draft.write_text(text, encoding="utf-8")
    return target


def check_writable(folder: Path) -> None:
    """Fails now, rather than after the work, if nothing can be written in the folder."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"Cannot write in {folder}: {existing} is not a writable folder.")


@contextmanager
def sole_use(folder: Path) -> Iterator[None]:
    """Waits until no other run uses the folder. One that is made here and stays empty is removed again."""
    check_writable(folder)
    absent = [path for path in (folder, *folder.parents) if not path.exists()]
    lock = _lock(folder)
    try:
        yield
    finally:
        with suppress(OSError):
            for path in absent:
                path.rmdir()
        os.close(lock)


def _lock(folder: Path) -> int:
    while True:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock = os.open(folder, os.O_RDONLY)
        except OSError as error:
            raise InputError(f"Cannot write in {folder}: {error.strerror or error}.") from error
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            # The run before this one may have removed the folder.
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(lock), folder.stat()):
                    return os.dup(lock)
        finally:
            os.close(lock)
