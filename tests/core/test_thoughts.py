"""Each kind of mark is found, though a reply with none of their words is not searched."""

import pytest

from plylab.core.replies.text import without_thoughts


@pytest.mark.parametrize(
    "reply",
    [
        "<THINK>d4?</THINK>e4",
        "<thought>d4?</thought>e4",
        "<reasoning>d4?</reasoning>e4",
        "<scratchpad>d4?</scratchpad>e4",
        "<inner_monologue>d4?</inner_monologue>e4",
        "d4?<channel|>e4",
        "d4?assistantfinal e4",
        "d4?assistantcommentary e4",
        " e4\n",
    ],
)
def test_only_the_answer_is_left(reply):
    assert without_thoughts(reply) == "e4"


def test_analysis_that_never_ends_leaves_no_answer():
    assert without_thoughts("analysisWhite could play d4") == ""
