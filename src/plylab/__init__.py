"""Plylab measures, in chess, what tools, memory and prompt evolution add to a language model.

The names in `__all__` are the public Python interface. They load on first use, which keeps
`plylab --help` quick.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plylab import analysis
    from plylab.core.read_move import read_move
    from plylab.core.rejection import Rejection
    from plylab.results.notebook import Lab

__all__ = ["Rejection", "analysis", "connect", "read_move"]

_HOMES = {"Rejection": "plylab.core.rejection", "read_move": "plylab.core.read_move"}


def connect(url: str | None = None) -> "Lab":
    """The experiments in the Postgres at `url`, as DataFrames.

    Without one it finds the database as the `plylab` program does: it reads `./.env`, then takes
    PLYLAB_DATABASE_URL, or else starts the embedded server in PLYLAB_HOME.
    """
    from plylab.cli.environment import load_dotenv_file
    from plylab.core.errors import BadInput, PlylabError
    from plylab.core.secrets import hide_variables
    from plylab.results.notebook import Lab

    if url is None:
        load_dotenv_file()
        hide_variables(os.environ)
        return Lab(os.environ)
    if not isinstance(url, str) or not any(mark in url for mark in ":="):
        raise BadInput(
            "connect() takes a postgresql:// URL, or nothing. An experiment's name goes to its "
            'methods, as in connect().games("pilot").'
        )
    hide_variables({**os.environ, "PLYLAB_DATABASE_URL": url})
    try:
        return Lab({"PLYLAB_DATABASE_URL": url})
    except PlylabError as error:
        raise type(error)(str(error).replace("PLYLAB_DATABASE_URL", "connect's URL")) from None


def __getattr__(name: str) -> Any:
    if name == "analysis":
        return import_module("plylab.analysis")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'plylab' has no attribute {name!r}")
