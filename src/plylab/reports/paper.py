"""A document's figures and tables as files for a paper."""

from collections.abc import Iterator

from plylab.reports.document import SIMULATED, Document, Figure, Table
from plylab.reports.render.figure_files import draw_files
from plylab.reports.render.table_files import as_csv, as_latex, as_markdown
from plylab.results.text import printable

_TABLE_FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}


def paper_files(document: Document) -> Iterator[tuple[str, bytes]]:
    """Each file's name and contents. No name comes from stored text."""
    captions = []
    for block in (block for section in document.sections for block in section.blocks):
        if isinstance(block, Figure):
            for suffix, contents in draw_files(block).items():
                yield f"{block.name}.{suffix}", contents
            caption = f"{block.name}: {block.title}. {block.caption} {SIMULATED * block.simulated}"
            captions.append(f"{printable(caption).strip()}\n")
        elif isinstance(block, Table):
            for suffix, write in _TABLE_FORMATS.items():
                yield f"{block.name}.{suffix}", write(block, document.simulated).encode()
    if captions:
        yield "captions.txt", "".join(captions).encode()
