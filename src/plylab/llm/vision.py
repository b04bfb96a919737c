"""Which models take an image."""

import re

from plylab.llm.endpoints import Dialect

_SEES = re.compile(
    r"claude-(?!2|instant|3.5-haiku)|(chat)?gpt-(4o|4\.[15]|4-turbo($|-2)|[5-9])|o[134]($|-pro|-2)"
    r"|o4-mini|gemini-|pixtral|llava|.*[-.\d](vl|vision)\b"
)
_TEXT_ONLY = re.compile(
    r"gpt-(3|4($|-0|-1106-preview|-32k|-turbo-preview)|oss)|o1-(mini|preview)|o3-mini"
    r"|deepseek-(r1|v3)|qwq|(qwen(2|2\.5|3)|llama-?3(\.[123])?|gemma-?2)($|:|-[\d.]+b)(?!.*vision)"
)


def sees(dialect: Dialect, model_id: str) -> bool | None:
    """None where the name does not tell, or the server is the user's own and names what it will."""
    if dialect in ("sim", "claude-cli"):
        return False
    if dialect in ("anthropic-compatible", "openai-compatible"):
        return None
    name = model_id.lower().rpartition("/")[2].removeprefix("ft:")
    return False if _TEXT_ONLY.match(name) else True if _SEES.match(name) else None
