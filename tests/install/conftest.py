import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def pyproject():
    return tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))


@pytest.fixture(scope="session")
def tracked():
    """With the new files that the next commit would take."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listed = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return [Path(name) for name in listed if (ROOT / name).is_file()]


@pytest.fixture(scope="session")
def packaged(pyproject, tracked):
    """Each tracked file of the packages, by the name that it has once installed."""
    return {
        Path(*package.split("."), path.relative_to(folder)).as_posix(): ROOT / path
        for package, folder in pyproject["tool"]["setuptools"]["package-dir"].items()
        for path in tracked
        if path.is_relative_to(folder)
    }


@pytest.fixture(scope="session")
def repository(tracked, tmp_path_factory):
    """The tracked files as they are now, committed elsewhere: a build litters its source folder."""
    copy = tmp_path_factory.mktemp("repository")
    for path in tracked:
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, copy / path)
    git = ["git", "-C", copy, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for command in ("init -q", "add --force .", "commit -q --no-gpg-sign --no-verify -m Copy"):
        subprocess.run([*git, *command.split()], check=True)
    return copy
