"""The hidden record, in each output folder, of what Fieldcast wrote there."""

import hashlib
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

RECORD = ".fieldcast-files"
_HEADING = "# Fieldcast replaces a file here only while it has this hash. Keep this list with the files.\n"
_LINE = re.compile(r"^([0-9a-f]{64}) (\S+) (\S+)$", re.MULTILINE)
_SNIFFED_BYTES = 8000  # as git does, to tell text


class Entry(NamedTuple):
    name: str  # relative to the folder, so that the folder can be copied
    owner: str
    digest: str


class Records(dict[Path, set[Entry]]):
    """Each folder's entries, read once. Other lines, such as the marks of a merge, are passed over."""

    def __missing__(self, folder: Path) -> set[Entry]:
        try:
            text = (folder / RECORD).read_text("ascii", errors="replace")
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            text = ""
        entries = (
            Entry(unquote(name), unquote(owner), digest) for digest, owner, name in _LINE.findall(text)
        )
        self[folder] = {e for e in entries if not Path(e.name).anchor and ".." not in Path(e.name).parts}
        return self[folder]

    def digests_of(self, path: Path) -> set[str]:
        """One command's output folder may lie within another's, so every folder above has a say."""
        path = path.resolve()
        names = {folder: path.relative_to(folder).as_posix() for folder in path.parents}
        return {
            entry.digest for folder, name in names.items() for entry in self[folder] if entry.name == name
        }


def save_record(folder: Path, entries: set[Entry], scratch: Path) -> None:
    lines = (f"{entry.digest} {quote(entry.owner)} {quote(entry.name)}\n" for entry in sorted(entries))
    (scratch / RECORD).write_text(_HEADING + "".join(lines), "ascii", newline="\n")
    folder.mkdir(exist_ok=True)
    (scratch / RECORD).replace(folder / RECORD)


def fingerprint(path: Path) -> str | None:
    """None for all but a plain file. Text has one hash whichever line ends git has given it."""
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        binary = b"\0" in file.read(_SNIFFED_BYTES)
        file.seek(0)
        digest = hashlib.sha256()
        for line in file:
            digest.update(line if binary else line.replace(b"\r\n", b"\n"))
    return digest.hexdigest()
