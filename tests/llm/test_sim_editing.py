import re

import pytest

from plylab.agent import schemas
from plylab.llm.sim.diagnosis import findings
from plylab.llm.sim.themes import Theme, mentions
from tests.llm.test_sim import ask

STATIONS = ("plan", "candidates", "reflect")
PRESENT = {f"{station}_prompt": f"Do the {station} step." for station in STATIONS}

# A position, the move played, the best move and the refutation.
MISTAKES = {
    Theme.SAFETY: ("4k3/8/4p3/3p4/8/8/8/3QK3 w - - 0 1", "Qxd5", "Qd4", "exd5"),
    Theme.CAPTURE: ("6k1/7p/8/1r6/8/2N5/7P/6K1 w - - 0 30", "h3", "Nxb5", "Rb3"),
    Theme.FORK: ("r3k3/7p/8/3N4/8/8/7P/4K3 w - - 0 30", "h3", "Nc7+", "Kd7"),
    Theme.MATE: ("4r1k1/5ppp/8/8/8/8/5PPP/R5K1 w - - 0 30", "Ra7", "g3", "Re1#"),
    Theme.CONVERSION: ("k7/8/8/8/8/8/2Q5/7K w - - 0 70", "Qc7", "Kg2", ""),
}


def request(themes, feedback_of=None, station="reflect", prompts=PRESENT):
    blocks = [f"<{name}>\n{prompts[name]}\n</{name}>" for name in PRESENT]
    for number, (theme, other) in enumerate(zip(themes, feedback_of or themes, strict=True), 1):
        fen, played, *_ = MISTAKES[theme]
        *_, best, refutation = MISTAKES[other]
        blocks.append(
            f"Example {number}\nPosition: {fen}\nYour plan: none\nYour candidates: {played}\n"
            f"You played: {played}\nFeedback: You left a piece hanging.\nBest move: {best}\n"
            + (f"Refutation: {refutation}\n" if refutation else "")
            + f"At fault: {station}"
        )
    return "\n\n".join(blocks)


def proposals(user, n=40):
    return [
        ask("club", user, schemas.rewrite(["plan", "candidates", "reflect"]), seed)
        for seed in range(n)
    ]


@pytest.mark.parametrize("theme", MISTAKES)
def test_the_board_and_not_the_wording_decides_the_theme(theme):
    assert [finding.theme for finding in findings(request([theme]))] == [theme]


@pytest.mark.parametrize(
    ("station", "other"), [("reflect", "candidates"), ("candidates", "reflect")]
)
def test_most_edits_address_the_mistake_at_the_station_at_fault(station, other):
    replies = proposals(request([Theme.MATE] * 2, station=station))
    apt = [r for r in replies if set(mentions(r[f"{station}_prompt"])) == {Theme.MATE}]

    assert 24 < len(apt) < len(replies)
    assert {r[f"{other}_prompt"] for r in apt} == {PRESENT[f"{other}_prompt"]}
    assert len({r[f"{station}_prompt"] for r in apt}) > 5


def test_shuffled_feedback_gives_edits_on_no_theme_even_if_some_fits():
    themes = [Theme.SAFETY, Theme.CAPTURE, Theme.FORK, Theme.MATE]
    shuffled = [Theme.SAFETY, Theme.FORK, Theme.MATE, Theme.CAPTURE]

    for reply in proposals(request(themes, shuffled)):
        assert any(reply[name] != text for name, text in PRESENT.items())
        assert not any(mentions(reply[name]) for name in PRESENT)


def test_generations_of_edits_keep_the_original_and_stay_short_and_general():
    prompts = PRESENT
    for seed in range(40):
        reply = ask(
            "club",
            request(list(MISTAKES), prompts=prompts),
            schemas.rewrite(["plan", "candidates", "reflect"]),
            seed,
        )
        assert any(reply[name] != prompts[name] for name in PRESENT)
        prompts = reply

    for name, original in PRESENT.items():
        assert prompts[name].startswith(original)
        assert len(prompts[name]) < 1500
        assert not re.search("[a-h][1-8]|/", prompts[name])
