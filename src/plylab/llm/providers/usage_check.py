"""Checks a server's token counts against the request and the reply that they describe."""

import re

from plylab.llm.model import Request, Usage
from plylab.llm.providers.limits import most_bytes, most_prompt_tokens

# No tokenizer averages more over a whole text. Ordinary ones average 3 to 5.
_MOST_CHARS_PER_TOKEN = 25
# Some servers bill reasoning on top of `max_tokens`. No model writes more in one reply.
_MOST_REASONING_TOKENS = 128_000
# Role markers and end tokens, which some servers count beyond the limit.
_SLACK_TOKENS = 16
_RUNS = re.compile(r"(\W)\1+")


def can_be_true(usage: Usage, request: Request, limit: int, written: str, reasoning: int) -> bool:
    """`written` is all of the reply's text. `reasoning` is the output reported as thinking."""
    prompt, output = usage.prompt_tokens, usage.output_tokens
    most_output = max(limit, most_bytes(written)) + min(reasoning, _MOST_REASONING_TOKENS)
    return (
        (prompt <= len(request.user) or prompt <= most_prompt_tokens(request))
        and output <= most_output + _SLACK_TOKENS
        and _can_hold(prompt, request.system + request.user)
        and _can_hold(output, written.strip())
    )


def prompt_was_shortened(usage: Usage, request: Request, *, known_to_shorten: bool) -> bool:
    """Whether the server read only a context's worth of a longer prompt, as Ollama does.

    It then reports the size of its context, or half of that and a few tokens more.
    """
    read = usage.prompt_tokens
    if read < 128:
        return False
    chars_per_token = len(request.system + request.user) / read
    like_a_context = any((read - extra).bit_count() == 1 for extra in range(-1, 6))
    return (like_a_context and chars_per_token > 4.2) or (
        known_to_shorten and read >= 500 and chars_per_token > 5
    )


def _can_hold(tokens: int, text: str) -> bool:
    room = tokens * _MOST_CHARS_PER_TOKEN
    return len(text) <= room or len(_RUNS.sub(r"\1", text)) <= room
