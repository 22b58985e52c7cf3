"""Writes that either finish or leave the earlier output as it was, and that never cost a user a file."""

import hashlib
import logging
import os
import shutil
import tempfile
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.files import unrecorded
from fieldcast.forecaster.files.record import RECORD, Entry, Records, fingerprint, save_record

if TYPE_CHECKING:
    from filelock import BaseFileLock

EARLIER = ".fieldcast-earlier"
_NO_OWNER = "-"


@contextmanager
def writing_folder(out: Path, owner: str) -> Iterator[Path]:
    """Yields an empty folder, whose files move into `out` on success: all, or none if one is in a user's way.

    Unedited files that the same owner wrote there before, and not this time, are deleted. All else stays.
    """
    with _drafting(out, named=out) as draft:
        yield draft
        _move_in(draft, out, owner)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yields a path at which to write a file or folder, and moves that to `target` on success."""
    with _drafting(target.parent, named=target) as folder:
        draft = folder / target.name
        yield draft
        if draft.is_dir():
            _move_in(draft, target, owner=target.name)
        else:
            _move_in(folder, target.parent, _NO_OWNER)


def write_text(target: Path, text: str) -> Path:
    with replacing(target) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")
    return target


def check_writable(folder: Path, *names: str, owner: str | None = None) -> None:
    """Fails now, rather than after the work, if the folder cannot be written or a user's file is in the way.

    It looks at the files `names`, and at those that `owner` wrote there last time.
    """
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.exists(path))  # noqa: PTH110
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"Cannot write in {folder}: {existing} is not a writable folder.")
    if names or owner:
        with _explaining(folder), _lock():
            records = Records()
            owned = {entry.name for entry in records[folder] if entry.owner == owner}
            _check(folder, {*names, *owned}, records)


@contextmanager
def sole_use(folder: Path) -> Iterator[None]:
    """Waits until no other run uses the folder."""
    check_writable(folder)
    with _lock(os.path.normcase(folder.resolve())):
        yield


def _lock(subject: str = "") -> "BaseFileLock":
    """Kept outside the output, which users commit and ship. Without a subject, it guards every record."""
    from filelock import FileLock

    user = os.path.expanduser("~")  # noqa: PTH111 (Path.home fails for a user without one)
    key = hashlib.sha256(os.fsencode(f"{user}\0{getattr(os, 'getuid', str)()}\0{subject}")).hexdigest()
    return FileLock(Path(tempfile.gettempdir()) / f".fieldcast-{key[:16]}.lock")


@contextmanager
def _explaining(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror or error}.") from error


@contextmanager
def _drafting(folder: Path, named: Path) -> Iterator[Path]:
    """Inside the folder, so that a file moves in one step. A folder made here that stays empty goes again."""
    with _explaining(named):
        with _lock():
            absent = [path for path in (folder, *folder.parents) if not path.exists()]
            # Not from tempfile: on Windows, files would keep the private rights of such a folder.
            (draft := folder / f".writing-{uuid.uuid4().hex[:12]}" / "new").mkdir(parents=True)
        try:
            yield draft
        finally:
            shutil.rmtree(draft.parent, ignore_errors=True)
            with _lock(), suppress(OSError):
                for path in absent:
                    path.rmdir()


def _move_in(draft: Path, out: Path, owner: str) -> None:
    new = {
        path.relative_to(draft).as_posix(): digest
        for path in draft.rglob("*")
        if path.name != RECORD and (digest := fingerprint(path))
    }
    entries = {Entry(name, owner, digest) for name, digest in new.items()}
    with _lock():
        records = Records()
        earlier = records[out]
        changed = [name for name in new if fingerprint(out / name) != new[name]]
        if owner == _NO_OWNER:
            changed = [name for name in changed if not _only_grows(out / name, draft / name)]
        doubtful = _check(out, changed, records) + unrecorded.stale_sources(out, new, records)
        stale = {e for e in earlier if e.owner == owner != _NO_OWNER and e.name not in new}
        for name in doubtful:
            _set_aside(out, name)
        if doubtful:
            logging.getLogger(__name__).warning(
                "Earlier output may hold your edits, so it was moved to %s: %s",
                out / EARLIER,
                ", ".join(doubtful[:3]) + ", ..." * (len(doubtful) > 3),
            )
        # Until the last move both contents count as ours, so the next run can finish after a crash.
        save_record(out, earlier | entries, draft.parent)
        for entry in stale:
            if fingerprint(out / entry.name) == entry.digest:
                _delete(out, entry.name)
        for name in new:
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).replace(out / name)
        save_record(out, {e for e in earlier - stale if e.name not in new} | entries, draft.parent)


def _only_grows(old: Path, new: Path) -> bool:
    """Then nothing is lost: an empty file is filled, or an exported log gains readings."""
    if old.is_symlink() or not old.is_file():
        return False
    with old.open("rb") as before, new.open("rb") as after:
        return all(block == after.read(len(block)) for block in iter(lambda: before.read(2**20), b""))


def _check(out: Path, names: Collection[str], records: Records) -> list[str]:
    """Refuses if one is a user's. Returns those that Fieldcast wrote with no record to rule out an edit."""
    doubtful, refusals = [], []
    for name in sorted(names):
        path = out / name
        blocked = [out / part for part in Path(name).parents if os.path.lexists(out / part)][:1]
        if blocked and not blocked[0].is_dir():
            refusals.append(f"{blocked[0]} is not a folder")
        elif not os.path.lexists(path):
            continue
        elif (digest := fingerprint(path)) is None:
            refusals.append(f"{path} is a folder or a link")
        elif digest in (known := records.digests_of(path)) or unrecorded.is_intact(path):
            continue
        elif known:
            refusals.append(f"{path} has changed since Fieldcast wrote it")
        elif unrecorded.looks_ours(path, records):
            doubtful.append(name)
        else:
            refusals.append(f"Fieldcast has no record of writing {path}")
    if refusals:
        more = f" (and {len(refusals) - 3} more)" * (len(refusals) > 3)
        raise InputError(
            f"{'; '.join(dict.fromkeys(refusals[:3]))}{more}. Nothing was replaced. "
            "Move or delete what is in the way, or write somewhere else."
        )
    return doubtful


def _set_aside(out: Path, name: str) -> None:
    kept = out / EARLIER / name
    while os.path.lexists(kept):
        kept = kept.with_name(f"{kept.name}~")
    kept.parent.mkdir(parents=True, exist_ok=True)
    (out / name).rename(kept)


def _delete(out: Path, name: str) -> None:
    (out / name).unlink()
    with suppress(OSError):
        for folder in Path(name).parents[:-1]:
            (out / folder).rmdir()
