"""What import-linter cannot hold of the source's layout."""

import tomllib
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
MAX_MODULES = 14


def test_no_source_folder_has_too_many_modules():
    packages = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"][
        "package-dir"
    ]
    modules = [path for folder in packages.values() for path in (ROOT / folder).rglob("*.py")]
    counts = Counter(path.parent.relative_to(ROOT).as_posix() for path in modules if path.stem != "__init__")
    assert counts["reader/time"]
    assert {folder: count for folder, count in counts.items() if count > MAX_MODULES} == {}
