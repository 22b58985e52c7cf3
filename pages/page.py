"""A report's files: one self-contained HTML page, its figures, and whatever lies beside them."""

import base64
from collections.abc import Callable
from pathlib import Path

import jinja2
import matplotlib
from matplotlib.figure import Figure

from fieldcast.forecaster.files.folder import writing_folder
from fieldcast.pages.plots import STYLE, as_pdf, as_svg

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
                figures[name] = base64.b64encode(svg := as_svg(figure)).decode()
                if figures_folder:
                    files[f"{figures_folder}/{name}.svg"] = svg
                    files[f"{figures_folder}/{name}.pdf"] = as_pdf(figure)
    loader = jinja2.FileSystemLoader([template.parent, Path(__file__).parent])
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    return files | {PAGE_FILE: environment.get_template(template.name).render(figures=figures, **values)}


def write_files(out: Path, owner: str, files: Files) -> None:
    """All or none. What the same owner wrote there before, and not this time, is removed."""
    with writing_folder(out, owner) as draft:
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content.encode() if isinstance(content, str) else content)
