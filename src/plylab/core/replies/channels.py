"""Replies that are divided into channels, such as analysis, commentary and final."""

import re

# A server may strip the marks around a channel's name, and leave "analysisWhite to move".
_BARE_ANALYSIS = re.compile(
    r"\A\s*+(?:assistant\s*+)?analysis(?!\s?[:=_]| (?:of|shows|suggests)\b)|assistantanalysis"
    r"|\A\s*+Analysis(?=[A-Z][a-z ])"
)
_BARE_CHANNEL = re.compile(
    r"assistant\s{0,2}(final|commentary|analysis)|^(final|commentary)$|(?<=[.!?])(final)(?=[{A-Z])",
    re.MULTILINE,
)
_BARE_ANSWER = re.compile(r"\A\s*+(?:assistant)?(final|commentary)(?=[{A-Z]|[a-h][1-8x]| to=)")
# These blocks have no word for their end, so only an answer at the end shows that they have one.
_BARE_THOUGHT = re.compile(r"\s*+(?:(?:thought|think)(?:\n|(?=[A-Z]))|Thinking\.\.\.\n)")
_ENDS_IN_ANSWER = re.compile(r"(?i)(?:\}|```|(?:\n|\b(?:move|answer):)[ *]*\S{2,9})\s*\Z")
_COMMENTARY = re.compile(
    r"(?: to=(?P<before>[\w.-]{1,60}) ?)?<\|channel\|>commentary(?: ?to=(?P<after>[\w.-]{1,60}))?"
    r"(?: ?(?:<\|constrain\|>)? ?(?:json|code))? ?(?:<\|message\|>)?"
)
_ANSWERING_TOOL = re.compile(
    r"(?:\w+\.)?(?:(?:make|play|submit|choose|select|final)[_-]?)?(?:chess[_-]?)?"
    r"(?:move|answer|play|response|reply|output|assistant|user|candidates)?(?:json)?",
    re.IGNORECASE,
)


def with_plain_channels(reply: str) -> str:
    """The reply with its channels' marks restored, and each channel either analysis or final.

    Commentary is the answer, unless it follows a final one or calls a tool that plays no move.
    """
    if _BARE_THOUGHT.match(reply) and not _ENDS_IN_ANSWER.search(reply[-60:]):
        reply = f"<think>{reply}"
    if _BARE_ANALYSIS.search(reply) or _BARE_ANSWER.match(reply) or "assistantcommentary" in reply:
        reply = _BARE_ANSWER.sub(r"<|channel|>\1", _BARE_ANALYSIS.sub("<|channel|>analysis", reply))
        reply = _BARE_CHANNEL.sub(lambda name: f"<|channel|>{name[name.lastindex or 0]}", reply)
    final_at = reply.find("<|channel|>final")

    def channel(header: re.Match[str]) -> str:
        tool = header["before"] or header["after"] or ""
        answers = _ANSWERING_TOOL.fullmatch(tool) and not 0 <= final_at < header.start()
        return "<|channel|>final" if answers else "<|channel|>analysis"

    return _COMMENTARY.sub(channel, reply)
