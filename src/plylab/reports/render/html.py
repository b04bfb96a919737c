"""A document as HTML: one page to publish, or its sections for the dashboard."""

import re
from collections.abc import Callable

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from plylab.reports import plots
from plylab.reports.document import Document
from plylab.results.text import printable


def _as_text(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _with_commands(sentence: str) -> Markup:
    """The sentence, with each `plylab ...` in it set as code."""
    pieces = re.split(r"`(plylab [^`]*)`", printable(sentence))
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(x) if n % 2 else x for n, x in enumerate(pieces))


_TEMPLATES = Environment(
    loader=PackageLoader("plylab.reports"),
    autoescape=True,
    finalize=_as_text,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    auto_reload=False,
)
_TEMPLATES.filters["kind"] = lambda block: type(block).__name__
_TEMPLATES.filters["with_commands"] = _with_commands


def render_page(document: Document) -> str:
    """The page holds no script and asks for nothing from outside."""
    return _TEMPLATES.get_template("report.html").render(
        document=document, url=None, most_rows=None, plot_styles=Markup(plots.stylesheet())
    )


def render_sections(document: Document, url: Callable[..., str], most_rows: int) -> Markup:
    """The sections, with each figure linked to its games by `url(path, **query)`."""
    template = _TEMPLATES.get_template("sections.html")
    return Markup(template.render(document=document, url=url, most_rows=most_rows))
