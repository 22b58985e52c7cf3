"""Fills a template that extends the shared layout, giving one self-contained HTML page."""

import base64

import jinja2


def render_page(package: str, template: str, title: str, svgs: dict[str, str], **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader(name, ".") for name in (package, "fieldcast.pages")]
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    figures = {name: base64.b64encode(svg.encode()).decode() for name, svg in svgs.items()}
    return environment.get_template(template).render(title=title, figures=figures, **values)
