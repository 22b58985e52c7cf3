"""Writes pipeline/settings/keywords.pyi, from which editors and mypy know each function's settings."""

import subprocess
import sys
from datetime import time
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from fieldcast.pipeline.settings.table import ACCEPTED, READING, Settings
from fieldcast.reader.options import ReadOptions, listed

TARGET = Path(__file__).parent.parent / "pipeline/settings/keywords.pyi"
HEADER = '''"""Each command's settings as keywords. Written by tools/write_keywords.py."""

from collections.abc import Mapping, Sequence
from datetime import time
from pathlib import Path
from typing import Literal, TypedDict
'''
# Text that may as well be given as a number, as in horizon=6.
NUMBERS_TOO = ("horizon", "max_latency", "columns", "station", "sheet", "missing")


def accepted(kind: Any, text: str, notes: Any = ()) -> list[str]:
    """The types that a caller may give for a value that is held as `kind`."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return accepted(parts[0], text, parts[1:])
    readers = [note.func for note in notes if type(note).__name__ == "BeforeValidator"]
    parsed = ["str"] if readers else []
    if origin in (Union, UnionType):
        return list(dict.fromkeys(parsed + [name for part in parts for name in accepted(part, text)]))
    if origin is dict:
        return [f"Mapping[str, {' | '.join(accepted(parts[1], text))}]"]
    if origin is tuple:
        item = accepted(parts[0], text)
        return [*(item if listed in readers else parsed), f"Sequence[{' | '.join(item)}]"]
    if origin is Literal:
        return [f"Literal{list(parts)}"]
    return [{str: text, Path: "str | Path", time: "str | time", NoneType: "None"}.get(kind, kind.__name__)]


def typed_dict(title: str, names: tuple[str, ...], base: str = "TypedDict") -> str:
    lines = [f"class {title}({base}, total=False):"]
    for name in names:
        field = (ReadOptions if name in READING else Settings).model_fields[name]
        types = accepted(field.annotation, "str | float" if name in NUMBERS_TOO else "str", field.metadata)
        lines.append(f"    {name}: {' | '.join(types)}")
    return "\n".join(lines)


def source() -> str:
    classes = [typed_dict("ReadKeywords", READING)]
    for command, names in ACCEPTED.items():
        reads = set(READING) <= set(names)
        if own := tuple(name for name in names if not (reads and name in READING)):
            classes.append(
                typed_dict(f"{command.title()}Keywords", own, "ReadKeywords" if reads else "TypedDict")
            )
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", TARGET]
    return subprocess.check_output(command, input="\n".join([HEADER, *classes]), encoding="utf-8")


if __name__ == "__main__":
    TARGET.write_text(source(), encoding="utf-8")
