"""Checking a component's parameters against its function's signature."""

import inspect
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from typing import Any, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from plylab.agent.components import Component


def type_hints(component: Component) -> Mapping[str, Any]:
    """Empty if they name something that is imported only for type checkers."""
    try:
        return get_type_hints(component.function, include_extras=True)
    except NameError:
        return {}


@cache
def _adapter(component: Component, name: str) -> TypeAdapter[Any]:
    hint = type_hints(component).get(name, Any)
    return TypeAdapter(tuple[hint], config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[valid-type]


def arguments(component: Component, params: Mapping[str, Any]) -> dict[str, Any]:
    """The values to call it with. Raises ValueError, with the fix, for any that it cannot take."""
    parameters = list(inspect.signature(component.function).parameters.values())
    if not parameters:
        raise ValueError(f"{component.name} must take a Context. Write {component.name}(ctx)")
    named = {p.name: p for p in parameters[1:] if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    for name in () if parameters[-1].kind == inspect.Parameter.VAR_KEYWORD else params:
        if name not in named:
            close = get_close_matches(name, named, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"It has {', '.join(named) or 'none'}"
            raise ValueError(f"{component.name} has no parameter {name!r}. {hint}")
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in params:
            raise ValueError(f"{component.name} needs the parameter {name!r}. Give it a value")
    values = {}
    for name, value in params.items():
        try:
            [values[name]] = _adapter(component, name).validate_python([value])
        except ValidationError as error:
            wanted = error.errors()[0]["msg"].replace("Input should", "must").partition(", ")[0]
            raise ValueError(f"{name} of {component.name} {wanted}, not {value!r:.60}") from None
    return values
