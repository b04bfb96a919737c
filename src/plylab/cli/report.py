"""`plylab report`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from plylab.cli.database import on_experiment
from plylab.cli.options import JsonOption, NameArgument
from plylab.cli.output import destination, show
from plylab.core.errors import BadInput

_FORMATS = {".html": "html", ".htm": "html", ".json": "json"}


def command(
    name: NameArgument,
    file: Annotated[
        Path | None, typer.Argument(help="With --html, the same as --output.", metavar="PAGE.html")
    ] = None,
    as_json: JsonOption = False,
    as_html: Annotated[
        bool, typer.Option("--html", help="Write one self-contained page, to publish.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Write the HTML or JSON here, not to the screen."
        ),
    ] = None,
) -> None:
    """Show an experiment's standings, ratings, move quality, layers and cost."""

    from plylab.results.findings import load_findings

    if file is not None:
        # `--html FILE.html`. The suffix is required, so a stray word never overwrites a file.
        if not as_html or output or _FORMATS.get(file.suffix.lower()) != "html":
            raise BadInput(
                f"Unexpected argument {str(file)!r}. Give the experiment's name first, in quotes "
                "if it has spaces, and the file to write as --output FILE."
            )
        output = file
    form = _format(as_json, as_html, output)
    findings = on_experiment(name, load_findings)
    if form == "terminal":
        from plylab.results.terminal.findings import render_findings

        show(render_findings(findings))
        return
    if form == "html":
        from plylab.results.html.page import render_html

        text = render_html(findings)
    else:
        text = json.dumps(findings.to_json(), indent=2, allow_nan=False) + "\n"
    with destination(output) as out:
        out.write(text.encode())
        out.flush()


def _format(as_json: bool, as_html: bool, output: Path | None) -> str:
    if as_json and as_html:
        raise BadInput("A report is either --json or --html. Give one of them.")
    if as_json or as_html:
        return "json" if as_json else "html"
    if output is None:
        return "terminal"
    if output.suffix.lower() not in _FORMATS:
        raise BadInput(f"Cannot tell what to write to {str(output)!r}. Add --html or --json.")
    return _FORMATS[output.suffix.lower()]
