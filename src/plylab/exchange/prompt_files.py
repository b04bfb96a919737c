"""One generation's prompts as a file."""

import json
import re
from typing import Any

from plylab.results.lineage import Generation, prompts_of
from plylab.results.text import UNPRINTABLE

FORMAT, VERSION = "plylab-prompts", 1


def prompts_json(generation: Generation) -> str:
    return json.dumps({**_about(generation), "prompts": prompts_of(generation)}, indent=2) + "\n"


def prompts_toml(generation: Generation) -> str:
    """Reads back as `prompts_json` does, whatever the text holds."""
    lines = [f"{key} = {_value(value)}" for key, value in _about(generation).items()]
    for station, prompt in prompts_of(generation).items():
        lines += ["", f"[prompts.{_key(station)}]"]
        lines += [f"{_key(key)} = {_value(value)}" for key, value in prompt.items()]
    return "\n".join(lines) + "\n"


def _about(generation: Generation) -> dict[str, Any]:
    record = generation.to_json()
    keys = ("agent", "generation", "parent", "state", "hash", "simulated", "placebo")
    known = {key: record[key] for key in keys if record[key] is not None}
    return {"format": FORMAT, "version": VERSION, **known}


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else f'"{_escaped(key)}"'


def _value(value: str | int | bool) -> str:
    if not isinstance(value, str):
        return json.dumps(value)
    lines = "\n".join(map(_escaped, value.split("\n")))
    return f'"""\n{lines}"""' if "\n" in value else f'"{lines}"'


def _escaped(line: str) -> str:
    line = line.replace("\\", "\\\\").replace('"', '\\"')
    return UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", line)
