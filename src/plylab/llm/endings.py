"""Decides, for every provider, whether a reply is complete. Only such a reply can lose a game."""

from plylab.core.replies.loose_json import Fields, whole_json
from plylab.core.replies.text import without_thoughts
from plylab.llm.model import Stop

# The finish reasons of both APIs and of the servers that imitate them. Any other is no answer.
_COMPLETE = frozenset(
    {"stop", "end_turn", "stop_sequence", "eos", "eos_token", "complete"}
    | {"tool_calls", "tool_use", "function_call"}
)
_OUT_OF_ROOM = frozenset({"length", "max_tokens", "max_output_tokens"})
_REFUSED = frozenset(
    {"refusal", "content_filter", "safety", "recitation", "prohibited_content", "blocklist"}
    | {"sensitive", "guardrail_intervened"}
)


def ending(finish: str, text: str, *, filled: bool = False) -> Stop:
    """How a reply ended. `filled` says that it used all of its tokens, whatever `finish` claims."""
    finish = finish.casefold()
    if finish in _REFUSED:
        return "refusal"
    if finish in _OUT_OF_ROOM:
        # A schema allows white space after the answer, and some models run on in it.
        return "end" if text[-1:].isspace() and is_whole_object(text) else "cut_off"
    if finish and finish not in _COMPLETE:
        return "broken"
    if filled or not finish:
        # A JSON object that is closed shows by itself that nothing is missing.
        return "end" if is_whole_object(text) else "cut_off" if filled else "broken"
    return "end" if without_thoughts(text) else "empty"


def truest(finish: str, upstream: str) -> str:
    """A gateway's finish reason, or the upstream server's where the gateway's hides a fault."""
    return upstream if upstream.casefold() in _OUT_OF_ROOM | _REFUSED else finish


def answer_in(content: str, thinking: str) -> str:
    """The reply's text. Under a schema, some servers put the whole answer among the thoughts."""
    return thinking if not content.strip() and is_whole_object(thinking) else content


def is_whole_object(text: str) -> bool:
    bare = without_thoughts(text).removeprefix("```json").removeprefix("```").removesuffix("```")
    return isinstance(whole_json(bare.strip()), Fields)
