"""The report as one page to publish. It holds no script and asks for nothing from outside."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from plylab.results import plots
from plylab.results.findings import Findings
from plylab.results.html import figures as html_figures
from plylab.results.html import tables as html_tables
from plylab.results.spend import spend_lines
from plylab.results.text import counted, printable

_HEAD_TO_HEAD_LISTED = 30


def _as_text(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_TEMPLATES = Environment(
    loader=PackageLoader("plylab.results"),
    autoescape=True,
    finalize=_as_text,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def render_html(findings: Findings) -> str:
    """The same findings always give the same page. A section with nothing to say is left out."""
    return _TEMPLATES.get_template("report.html").render(
        findings=findings,
        report=findings.report,
        figures=html_figures,
        tables=html_tables,
        head_to_head=findings.head_to_head[:_HEAD_TO_HEAD_LISTED],
        spend=list(spend_lines(findings.report.spend, findings.report.total_usd)),
        plot_styles=Markup(plots.stylesheet()),
        counted=counted,
    )
