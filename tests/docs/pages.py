"""Reads the code blocks of a Markdown page, and follows them as a reader would.

Just above a block, `<!-- not run: WHY -->` skips it, and `<!-- file: NAME -->` saves it.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from markdown_it import MarkdownIt

from fieldcast.cli.parser import main

ROOT = Path(__file__).parents[2]
# The virtual environment need not be active.
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page):
    """Yields each block's language, text and the comment above it."""
    above = ""
    for token in tokens(page):
        if token.type in ("fence", "code_block"):
            yield token.info, token.content, above
        above = token.content if token.type == "html_block" else ""


def command_lines(script):
    return [line.strip() for line in script.replace("\\\n", " ").splitlines() if line.strip()]


def fieldcast_arguments(line):
    """None for a line that runs something else."""
    found = re.match(r"(?:\$ )?(?:\w+=\S* +)*(?:\S*bin/)?fieldcast +(?!=)(.*)", line)
    if not found:
        return None
    return shlex.split(re.split(r" (?:[|>]|&&)", found[1])[0], comments=True)


def follow(page):
    """Works in the current folder."""
    for language, text, comment in blocks(page):
        if comment.startswith("<!-- not run: "):
            continue
        if saved := re.match(r"<!-- file: (\S+) -->", comment):
            Path(saved[1]).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(compile(text, page.name, "exec"), {})
        else:
            assert language == "sh", f"{page.name} has a block that is neither run nor marked:\n{text}"
            for line in command_lines(text):
                _run(line)


def _run(line):
    # In this process, to import the libraries only once.
    if (arguments := fieldcast_arguments(line)) is not None:
        assert main(arguments) == 0, line
        return
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PLATFORMIO_")}
    environment |= {
        "PATH": PATH,
        "PYTEST_ADDOPTS": "-p fieldcast.testing.plugin",
        "PLATFORMIO_SETTING_ENABLE_TELEMETRY": "no",
        "PLATFORMIO_DISABLE_UPGRADE_CHECK": "true",
    }
    assert subprocess.run(line, shell=True, env=environment, timeout=300).returncode == 0, line
