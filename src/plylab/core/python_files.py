"""Finding the files that a Python script imports, without running it."""

import ast
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path


def with_imports(scripts: Iterable[Path], roots: Collection[Path], package: str = "") -> set[Path]:
    """The scripts, and the modules in these folders that they import, or those of one package."""
    files, unread = set(scripts), list(scripts)
    while unread:
        found = set(_imported_by(unread.pop(), roots)) - files
        if package:
            found = {f for f in found if any(f.is_relative_to(root / package) for root in roots)}
        files |= found
        unread += found
    return files


def _imported_by(script: Path, roots: Iterable[Path]) -> Iterator[Path]:
    try:
        with script.open("rb") as file:
            if script.suffix != ".py" and file.read(2) != b"#!":
                return
        tree = ast.parse(script.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from module_files(alias.name, roots)
        elif isinstance(node, ast.ImportFrom):
            folders = script.parents[node.level - 1 : node.level] if node.level else roots
            for alias in node.names:
                yield from module_files(f"{node.module or ''}.{alias.name}", folders)


def module_files(dotted_name: str, folders: Iterable[Path]) -> Iterator[Path]:
    """Yield the files in these folders that importing the name would run."""
    for place in folders:
        for part in filter(None, dotted_name.split(".")):
            place /= part
            yield from filter(Path.is_file, (Path(f"{place}.py"), place / "__init__.py"))
