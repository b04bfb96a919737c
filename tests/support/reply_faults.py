"""Every kind of reply that is the provider's fault, or that holds its answer in an odd place.

Each takes the request and gives what the server's script should return for it.
"""

import json

from tests.support.provider_server import (
    BrokenOff,
    CutOff,
    Drop,
    Edited,
    ErrorIn200,
    Raw,
    Refusal,
    Status,
    Stopped,
    default_script,
)

HALF = '{"reason": "The centre matters, so'


def claiming(prompt, output):
    usage = {"input_tokens": prompt, "output_tokens": output}
    usage |= {"prompt_tokens": prompt, "completion_tokens": output}
    return lambda body: body.update(usage=usage)


def finishing(reason):
    def edit(body):
        if "choices" in body:
            body["choices"][0]["finish_reason"] = reason
        else:
            body["stop_reason"] = reason

    return edit


def _among_thoughts(body):
    if "choices" in body:
        message = body["choices"][0]["message"]
        message |= {"content": "", "reasoning_content": message["content"]}
    else:
        body["content"] = [{"type": "thinking", "thinking": body["content"][0]["text"]}]


def _in_a_tool_call(body):
    if "choices" in body:
        message = body["choices"][0]["message"]
        call = {"function": {"name": "reply", "arguments": message["content"]}}
        message |= {"content": None, "tool_calls": [call]}
    else:
        given = json.loads(body["content"][0]["text"])
        body["content"] = [{"type": "tool_use", "name": "reply", "input": given}]
    finishing("tool_calls" if "choices" in body else "tool_use")(body)


def _no_text(body):
    if "choices" in body:
        body["choices"][0]["message"]["content"] = []
    claiming(0, 0)(body)


def _normal_end(seen):
    return "end_turn" if seen.api == "anthropic" else "stop"


NO_ANSWER = {
    "empty": lambda seen: "",
    "blank": lambda seen: " \n",
    "empty, with no tokens": lambda seen: Edited(_no_text, ""),
    "no choices": lambda seen: Raw({"choices": []}),
    "only thoughts": lambda seen: "<think>First I count the attackers of",
    "refusal": lambda seen: Refusal(),
    "refusal that names a move": lambda seen: Refusal(default_script(seen)),
    "content filter": lambda seen: Stopped("content_filter", HALF),
    "flagged": lambda seen: Status(403, "Your input was flagged by moderation."),
    "moderation is down": lambda seen: Status(403, "Moderation is unavailable."),
    "abort": lambda seen: Stopped("abort", HALF),
    "model_length": lambda seen: Stopped("model_length", HALF),
    "no resources": lambda seen: Stopped("insufficient_system_resource", HALF),
    "unheard-of reason": lambda seen: Stopped("sunspots", '{"move": "Ka9"}'),
    "no reason": lambda seen: Stopped(None, HALF),
    "schema failed": lambda seen: Stopped("schema_enforcement_failed", '{"move": "Ka9"}'),
    "grammar timed out": lambda seen: Status(400, "Grammar compilation timed out."),
    "one bad request": lambda seen: Status(400, "Provider returned error"),
    "error in a 200": lambda seen: ErrorIn200(),
    "429": lambda seen: Status(429, retry_after=0),
    "500": lambda seen: Status(500),
    "504": lambda seen: Status(504),
    "529": lambda seen: Status(529),
    "dropped": lambda seen: Drop(),
    "broken off": lambda seen: BrokenOff(),
    "a web page": lambda seen: Raw("<html>Welcome</html>"),
}
CUT_OFF = {
    "cut off": lambda seen: CutOff(HALF),
    "cut off, labelled complete": lambda seen: Edited(finishing(_normal_end(seen)), CutOff(HALF)),
}
ODD_BUT_WHOLE = {
    "among the thoughts": lambda seen: Edited(_among_thoughts),
    "in a tool call": lambda seen: Edited(_in_a_tool_call),
    "no tokens": lambda seen: Edited(claiming(0, 0)),
    "billions of tokens": lambda seen: Edited(claiming(2 * 10**9, 2 * 10**9)),
    "no usage": lambda seen: Edited(lambda body: body.pop("usage")),
}
STRANGER = {
    "another model": lambda seen: Edited(lambda body: body.update(model="other"), '{"move": "Ka9"}')
}
EVERY = NO_ANSWER | CUT_OFF | ODD_BUT_WHOLE | STRANGER
