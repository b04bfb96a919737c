"""The folder in which Plylab keeps this user's data."""

from collections.abc import Mapping
from pathlib import Path

import platformdirs

from plylab.core.errors import BadInput


def home_folder(env: Mapping[str, str]) -> Path:
    """PLYLAB_HOME, or the platform's folder for a user's data."""
    if not (named := env.get("PLYLAB_HOME", "").strip()):
        return platformdirs.user_data_path("plylab")
    try:
        return Path(named).expanduser().resolve()
    except (RuntimeError, OSError) as error:
        raise BadInput(f"PLYLAB_HOME is not a usable path ({error}). Name a folder.") from None
