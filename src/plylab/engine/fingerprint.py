"""Digests of the files that make up a custom engine."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from plylab.core.python_files import module_files, with_imports

# These only run the engine, and differ between machines that have the same one.
_LAUNCHER = re.compile(
    r"(python|pypy|node|deno|bun|java|ruby|perl|lua|php|dotnet|mono|wine|(ba|da|z)?sh"
    r"|env|nice|taskset|uv|docker|podman|ssh)[\d.]*"
)
# Code, weights, books and settings. A file of another kind may be a log that the engine writes.
_READ_BY_ENGINES = re.compile(
    r"\.(py|pyz|[cm]?js|ts|jar|rb|pl|lua|php|dll|exe|so|sh|wasm"
    r"|nnue|nn|net|pb|gz|onnx|pt|pth|npz|safetensors|gguf|bin|json|toml|ya?ml|cfg|conf|config|ini)$"
)


def fingerprint(command: Sequence[str], option_values: Iterable[object]) -> list[str]:
    """Return "name digest" for the program, the files that it is given, and its own Python modules.

    Folders are left out of the names, so the same engine matches wherever it is installed.
    """
    files = set(_named_files(command, option_values))
    unread = [path for path in files if path.suffix in (".py", "")]
    roots = {path.parent for path in unread}
    if "-m" in command[:-1]:
        roots.add(Path.cwd())
        unread += module_files(f"{command[command.index('-m') + 1]}.__main__", [Path.cwd()])
    files |= with_imports(unread, roots)
    digests = []
    for path in files:
        with suppress(OSError):
            facts = path.stat()
            digests.append(f"{path.name} {_digest(path, facts.st_ctime_ns, facts.st_size)}")
    return sorted(digests)


def _named_files(command: Sequence[str], option_values: Iterable[object]) -> Iterator[Path]:
    words = [word for word in command if not _LAUNCHER.fullmatch(Path(word).name)]
    program = next((word for word in words if not word.startswith("-")), None)
    for word in [*words, *map(str, option_values)]:
        name = (shutil.which(word) if word in command[:1] else None) or word
        name = name.partition("=")[2] if name.startswith("-") else name
        # Unlike Path.is_file, this takes a word that is too long to be a file's name.
        if not os.path.isfile(name):  # noqa: PTH113
            continue
        runnable = not Path(name).suffix and os.access(name, os.X_OK)
        if word == program or runnable or _READ_BY_ENGINES.search(name):
            yield Path(name).resolve()


@lru_cache(maxsize=1024)
def _digest(path: Path, _changed_ns: int, _size: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]
