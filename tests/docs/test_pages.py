import ast
import re
from collections import Counter
from urllib.parse import unquote, urlsplit

import pytest
from docs.pages import ROOT, blocks, command_lines, fieldcast_arguments, tokens

from fieldcast.cli.parser import _parser

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]


def anchors(page):
    """As GitHub makes them from the headings."""
    seen, parsed = Counter(), tokens(page)
    for index, token in enumerate(parsed):
        if token.type == "heading_open":
            text = "".join(child.content for child in parsed[index + 1].children)
            slug = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def relative_links(page):
    for token in tokens(page):
        for child in token.children or ():
            link = child.attrs.get("href") or child.attrs.get("src")
            if link and not urlsplit(link).scheme:
                yield unquote(link)


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def parses(arguments):
    try:
        _parser().parse_args(arguments)
    except SystemExit as stop:
        return stop.code == 0  # --help and --version
    return True


def test_every_relative_link_resolves():
    links = [(page, link) for page in PAGES for link in relative_links(page)]
    assert any("#" in link for _, link in links)
    broken = [f"{page.relative_to(ROOT)}: {link}" for page, link in links if not resolves(page, link)]
    assert not broken, "\n".join(broken)


def test_every_command_line_parses():
    commands = [
        (page, line, arguments)
        for page in PAGES
        for _, text, _ in blocks(page)
        for line in command_lines(text)
        if (arguments := fieldcast_arguments(line)) is not None
    ]
    assert commands
    refused = [f"{page.name}: {line}" for page, line, arguments in commands if not parses(arguments)]
    assert not refused, "\n".join(refused)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(kind == "python" for kind, _, _ in blocks(page))],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_every_python_block_parses(page):
    for language, text, _ in blocks(page):
        if language == "python":
            assert ast.parse(text, page.name).body
