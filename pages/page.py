"""A report's files: one self-contained HTML page, its figures, and whatever lies beside them."""

import base64
from collections.abc import Callable
from pathlib import Path

import jinja2
import matplotlib
from matplotlib.figure import Figure

from fieldcast.forecaster.files.folder import writing_folder
from fieldcast.pages.look import STYLESHEET
from fieldcast.pages.plots import PHONE_WIDTH, STYLE, as_pdf, as_svg, is_narrow, themed

PAGE_FILE = "report.html"
Files = dict[str, str | bytes]  # by their paths in the report's folder
Drawings = dict[str, Callable[[], Figure | None]]  # by name; None if there is nothing to draw


def page_files(template: Path, drawings: Drawings, figures_folder: str = "", **values: object) -> Files:
    """The template extends the shared layout. With a folder, each figure is also an SVG and a PDF there."""
    files: Files = {}
    figures = {}
    with matplotlib.rc_context(STYLE):
        for name, draw in drawings.items():
            if figure := draw():
                figures[name] = {"image": _address(svg := as_svg(figure)), "phone": _for_phone(figure, draw)}
                if figures_folder:
                    files[f"{figures_folder}/{name}.svg"] = svg
                    files[f"{figures_folder}/{name}.pdf"] = as_pdf(figure)
    loader = jinja2.FileSystemLoader([template.parent, Path(__file__).parent])
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    values |= {"figures": figures, "figures_folder": figures_folder, "look": STYLESHEET.read_text("utf-8")}
    return files | {PAGE_FILE: environment.get_template(template.name).render(values)}


def _for_phone(figure: Figure, draw: Callable[[], Figure | None]) -> str:
    """Drawn again, because shrinking a wide figure would shrink its labels."""
    with matplotlib.rc_context({"figure.figsize": (PHONE_WIDTH, 3)}):
        return _address(as_svg(narrow)) if not is_narrow(figure) and (narrow := draw()) else ""


def _address(svg: bytes) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(themed(svg)).decode()


def write_files(out: Path, owner: str, files: Files) -> None:
    """All or none. What the same owner wrote there before, and not this time, is removed."""
    with writing_folder(out, owner) as draft:
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content.encode() if isinstance(content, str) else content)
