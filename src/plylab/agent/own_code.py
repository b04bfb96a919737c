"""Loading users' components. Code comes only from a file that the user named on this machine.

A stored agent holds each component's reference and the hash of its code. Those can select among
such files, and never lead to any other.
"""

import dis
import hashlib
import inspect
import json
import re
import sys
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from importlib import import_module, invalidate_caches
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from plylab.agent.components import Component, Kind, component_of, registered
from plylab.agent.own_imports import import_apart
from plylab.agent.own_thread import ComponentFailed, failure_of
from plylab.agent.spec import AgentSpec
from plylab.core.errors import BadInput
from plylab.core.home import home_folder
from plylab.core.python_files import module_files, with_imports

# The module of a function that is defined in a notebook or a running script.
MAIN = "__main__"
_PLAIN_VALUES = (str, int, float, bool, tuple, frozenset)


class MissingCode(BadInput):
    """This machine does not have an agent's code as it was when the agent was stored."""


@dataclass(frozen=True, slots=True)
class Source:
    """A module under `root`. Of an `installed` one, only its own package counts as its code."""

    module: str
    root: str
    installed: bool

    def files(self) -> set[Path]:
        roots = [Path(self.root)]
        package = self.module.partition(".")[0] * self.installed
        return with_imports(list(module_files(self.module, roots)), roots, package)

    def digest(self) -> str:
        texts = sorted(path.read_bytes().replace(b"\r\n", b"\n") for path in self.files())
        return _digest(texts)


_sources: dict[tuple[str, str], Source] = {}  # by module and hash, the last that was loaded
_modules: dict[tuple[Source, str], types.ModuleType] = {}  # by source and hash


def _digest(texts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(texts)).hexdigest()[:16]


def locate(module: str, folder: Path) -> Source:
    """The module beside the experiment file, or else an installed one."""
    place = folder.absolute().joinpath(*module.split("."))
    if place.with_name(f"{place.name}.py").is_file() or (place / "__init__.py").is_file():
        return Source(module, str(folder.absolute()), False)
    with suppress(ImportError, ValueError):
        found = find_spec(module)
        if found and found.origin and found.origin.endswith(".py"):
            depth = module.count(".") + found.origin.endswith("__init__.py")
            return Source(module, str(Path(found.origin).parents[depth]), True)
    close = get_close_matches(module, [path.stem for path in folder.glob("*.py")], n=1)
    raise BadInput(
        f"there is no module {module!r}. "
        + (f"Did you mean {close[0]}? " if close else "")
        + f"Put {module.replace('.', '/')}.py beside the experiment file, or install its package."
    )


def _import(source: Source) -> tuple[types.ModuleType, str]:
    """Run the module, unless it has been run as it is now. Returns it and the hash of its code."""
    digest = source.digest()
    if (source, digest) not in _modules:
        try:
            invalidate_caches()
            _modules[source, digest] = _run(source, digest)
        except (Exception, SystemExit) as error:
            failure = failure_of(f"importing {source.module}", error)
            assert isinstance(failure, ComponentFailed)
            raise BadInput(f"{failure}. Correct it, and run again.") from None
    module = _modules[source, digest]
    _sources[source.module, digest] = source
    for name, value in vars(module).items():
        if component := component_of(value):
            registered[f"{source.module}:{name}", digest] = component
            registered[f"{MAIN}:{name}", _digest_of_function(component)] = component
    return module, digest


def _run(source: Source, digest: str) -> types.ModuleType:
    if not source.installed:
        return import_apart(source.module, Path(source.root), source.files(), digest)
    if source in _sources.values():
        # The package has been edited since it was imported.
        stale = set(map(str, source.files()))
        for name, module in list(sys.modules.items()):
            if name != MAIN and getattr(module, "__dict__", {}).get("__file__") in stale:
                del sys.modules[name]
    return import_module(source.module)


def load(kind: Kind, reference: str, folder: Path) -> str:
    """Register the component that "module:name" names, and return the hash of its code."""
    module, _, name = reference.partition(":")
    if module == MAIN:
        raise BadInput(f"{reference} is in no file. Pass the function itself, or put it in one.")
    imported, digest = _import(locate(module, folder))
    if (reference, digest) not in registered:
        _refuse(kind, reference, vars(imported))
    _require_kind(kind, name, registered[reference, digest])
    return digest


def register(kind: Kind, function: Callable[..., Any]) -> tuple[str, str]:
    """Register a function or class that was passed as itself. Returns its reference and hash."""
    name = getattr(function, "__name__", repr(function))
    if (component := component_of(function)) is None:
        raise BadInput(f"{name} is not a {kind}. {_how_to_mark(kind)}.")
    _require_kind(kind, name, component)
    reference = f"{MAIN}:{re.sub(r'[^0-9A-Za-z_]', '', name)}"
    digest = _digest_of_function(component)
    registered[reference, digest] = component
    return reference, digest


def _how_to_mark(kind: Kind) -> str:
    return "Derive it from plylab.Memory" if kind == "memory" else f"Put @plylab.{kind} above it"


def _refuse(kind: Kind, reference: str, names: Mapping[str, Any]) -> None:
    module, _, name = reference.partition(":")
    if name in names:
        raise BadInput(f"{reference} is not a {kind}. {_how_to_mark(kind)}.")
    known = [n for n, value in names.items() if (c := component_of(value)) and c.kind == kind]
    close = get_close_matches(name, known, n=1)
    hint = f"Did you mean {close[0]}?" if close else f"It has {', '.join(known) or 'none'}."
    raise BadInput(f"{module} has no {kind} {name!r}. {hint}")


def _require_kind(kind: Kind, name: str, component: Component) -> None:
    if component.kind != kind:
        raise BadInput(
            f"{name} is a {component.kind}, and is used as a {kind}. {_how_to_mark(kind)}."
        )


def _digest_of_function(component: Component) -> str:
    prompts = [prompt.text.encode() for prompt in component.prompts.values()]
    return _digest([*prompts, *(text.encode() for text in _texts_of(component.function, set()))])


def _texts_of(value: Any, seen: set[int]) -> Iterator[str]:
    """A function's source, and that of the constants, functions and classes beside it in use."""
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, type):
        bases = (base for base in value.__mro__ if base.__module__ == value.__module__)
        for name, member in (each for base in bases for each in vars(base).items()):
            member = getattr(member, "__func__", None) or getattr(member, "fget", member)
            if inspect.isfunction(member):
                yield from _texts_of(member, seen)
            elif isinstance(member, _PLAIN_VALUES) and not name.startswith("__"):
                yield f"{name} = {member!r}"
        yield repr(getattr(value, "model_fields", ""))
        return
    try:
        yield inspect.getsource(value).strip()
    except OSError:
        yield repr([(c.co_code, c.co_names, _constants(c)) for c in _codes(value.__code__)])
    names = dict.fromkeys(name for code in _codes(value.__code__) for name in code.co_names)
    used = {name: value.__globals__[name] for name in names if name in value.__globals__}
    used |= inspect.getclosurevars(value).nonlocals
    used |= {f"default {place}": each for place, each in enumerate(value.__defaults__ or ())}
    used |= {f"default {name}": each for name, each in (value.__kwdefaults__ or {}).items()}
    steps = (step for code in _codes(value.__code__) for step in dis.get_instructions(code))
    variables = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    for name, each in used.items():
        if isinstance(each, _PLAIN_VALUES) and name not in variables:
            yield f"{name} = {sorted(map(repr, each)) if isinstance(each, frozenset) else each!r}"
        elif inspect.isfunction(each) or isinstance(each, type):
            yield from _texts_of(each, seen) if each.__module__ == value.__module__ else ()


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for inner in code.co_consts:
        yield from _codes(inner) if isinstance(inner, types.CodeType) else ()


def _constants(code: types.CodeType) -> list[Any]:
    return [each for each in code.co_consts if not isinstance(each, types.CodeType)]


def supply(file_or_module: str) -> None:
    """Register every component of a file or an installed module that the user has named."""
    path = Path(file_or_module)
    if path.suffix == ".py" and not path.is_file():
        raise BadInput(f"--code: there is no file {file_or_module}.")
    module, folder = (path.stem, path.parent) if path.is_file() else (file_or_module, Path())
    _import(locate(module, folder))


def remember(agents: Iterable[AgentSpec], env: Mapping[str, str]) -> None:
    """Note where these agents' code is, for this machine's workers and replays."""
    for reference, digest in {each for agent in agents for each in (agent.code or {}).items()}:
        if source := _sources.get((reference.partition(":")[0], digest)):
            (note := _note(reference, digest, env)).parent.mkdir(parents=True, exist_ok=True)
            note.write_text(json.dumps([source.module, source.root, source.installed]))


def _note(reference: str, digest: str, env: Mapping[str, str]) -> Path:
    return home_folder(env) / "code" / _digest([reference.encode(), digest.encode()])


def require_code(agents: Iterable[AgentSpec], env: Mapping[str, str] | None) -> None:
    """Raise `MissingCode` unless their components are registered, or with `env` are remembered."""
    for agent in agents:
        for reference in (name for _, name, _ in agent.named if ":" in name):
            digest = (agent.code or {}).get(reference, "")
            if (reference, digest) not in registered and env is not None:
                _import_remembered(reference, digest, env)
            if (reference, digest) not in registered:
                module = reference.partition(":")[0]
                changed = any(reference == other for other, _ in registered)
                raise MissingCode(
                    f"Agent {agent.name!r} needs the code of {reference} with the hash {digest}, "
                    f"and {'the one here differs' if changed else 'it is missing or changed'}. "
                    f"Name that file with --code {'FILE' if module == MAIN else module}.py, if you "
                    "trust it."
                )


def _import_remembered(reference: str, digest: str, env: Mapping[str, str]) -> None:
    with suppress(OSError, ValueError):
        source = Source(*json.loads(_note(reference, digest, env).read_text()))
        if source.digest() == digest:
            _import(source)
