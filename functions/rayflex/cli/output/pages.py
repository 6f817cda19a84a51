"""Filling in a command's page. Users' text stays text, and loses its control codes."""

from importlib.resources import files

import jinja2

from rayflex.cli.output.terminal import CONTROL


def render(package: str, /, **values: object) -> str:
    """The `page.html` of that package."""
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(files(package).joinpath("page.html").read_text("utf-8"))
    return "\n".join(CONTROL.sub(" ", line) for line in template.render(values).split("\n"))
