"""Importing a folder's modules as a package of their own.

One worker plays many experiments, and each may have a `mine.py` and a `helper.py`. An import in one
of them, even inside a function, gives its own neighbour as it was when it was hashed.
"""

import builtins
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

PACKAGE_PREFIX = re.compile(r"plylab_own_\w+\.")


class _Package:
    """Finds the modules of these files under a name that nothing else has."""

    def __init__(self, root: Path, texts: Mapping[Path, bytes], digest: str) -> None:
        # The same in every process, since a class's full name can find its way into a request.
        self.name = f"plylab_own_{digest}"
        while self.name in sys.modules:
            self.name += "_"
        self.texts = texts
        self.builtins = vars(builtins) | {"__import__": self._import}
        self._root = root
        self._tops = {path.relative_to(root).parts[0].removesuffix(".py") for path in texts}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        top, *parts = name.split(".")
        if top != self.name:
            return None
        place = self._root.joinpath(*parts)
        for file in (place / "__init__.py", Path(f"{place}.py")) if parts else ():
            if file in self.texts:
                return spec_from_file_location(name, file, loader=_Loader(name, file, self))
        if not place.is_dir():
            return None
        folder = ModuleSpec(name, None, is_package=True)
        folder.submodule_search_locations = [str(place)]
        return folder

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level or top not in self._tops:
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{self.name}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.name}.{top}"]


class _Loader(SourceFileLoader):
    def __init__(self, name: str, file: Path, package: _Package) -> None:
        super().__init__(name, str(file))
        self._package = package

    def get_code(self, fullname: str) -> CodeType:
        return compile(self._package.texts[Path(self.path)], self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._package.builtins
        super().exec_module(module)


def import_apart(module: str, root: Path, files: Iterable[Path], digest: str) -> ModuleType:
    """Run a module of this folder. `files` are its own and all that it imports from there."""
    texts = {path: path.read_bytes() for path in files if path.is_relative_to(root)}
    sys.meta_path.insert(0, package := _Package(root, texts, digest))
    if str(root) not in sys.path:
        # For `pickle` and the like, which look a module up by name.
        sys.path.append(str(root))
    return import_module(f"{package.name}.{module}")
