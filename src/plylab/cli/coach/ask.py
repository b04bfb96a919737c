"""`plylab coach ask`: one question, or a conversation on standard input."""

import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing
from typing import TYPE_CHECKING, Annotated

import typer

from plylab.cli.coach.session import Agent, Config, opened, print_lines, print_piece, status
from plylab.core.errors import BadInput

if TYPE_CHECKING:
    import chess

    from plylab.coach.coach import Coach
    from plylab.coach.question import Question


_HOW_TO_ASK = 'Give the moves, then the question, each in quotes: plylab coach "e4 e5" "Why?"'


def ask(
    context: typer.Context,
    moves: Annotated[
        str, typer.Argument(metavar="MOVES", help='A list such as "e4 e5 Nf3", or PGN text.')
    ] = "",
    question: Annotated[
        str | None,
        typer.Argument(metavar="QUESTION", help="Without one, questions and moves come on stdin."),
    ] = None,
    config: Config = None,
    agent: Agent = None,
) -> None:
    """Ask about the position after MOVES. The word `ask` can be left out."""
    import asyncio

    import chess

    from plylab.coach.question import Question
    from plylab.coach.typed_moves import extended, only_moves

    # Without quotes, `coach e4 e5` would pay a model to answer the question "e5".
    if context.args or (question and only_moves(question)):
        raise BadInput(_HOW_TO_ASK)
    try:
        board = extended(chess.Board(), moves)
    except BadInput as error:
        if question is None and moves.endswith("?"):
            raise BadInput(_HOW_TO_ASK) from error
        raise
    asked = None if question is None else Question(board, question)

    async def run() -> None:
        async with opened(config) as (_, coach):
            if agent is not None:
                coach.model_client(agent)
            if not coach.models:
                status("With no model, this is what is known. Name one with --config FILE.")
            if asked:
                await _answer(coach, asked, agent)
            else:
                await _converse(coach, board, agent)

    asyncio.run(run())


async def _converse(coach: "Coach", board: "chess.Board", agent: str | None) -> None:
    from plylab.coach.question import Exchange, Question
    from plylab.coach.typed_moves import extended, only_moves

    history: list[Exchange] = []
    if not coach.models:
        print_lines(await _facts(coach, board))
    status("Type moves to extend the line, or a question. Ctrl-D ends.")
    async for text in _typed_lines():
        try:
            if only_moves(text):
                board = extended(board, text)
                status(board.root().variation_san(board.move_stack))
                if not coach.models:
                    print_lines(await _facts(coach, board))
            elif text:
                answer = await _answer(coach, Question(board, text, tuple(history)), agent)
                history.append(Exchange(board.ply(), text, answer))
        except BadInput as error:
            # A script cannot correct itself, and would go on to ask about the wrong position.
            if not sys.stdin.isatty():
                raise
            status(str(error))


async def _typed_lines() -> AsyncIterator[str]:
    """Read in a daemon thread, so that heartbeats go on and Ctrl-C need not wait for a line."""
    import asyncio
    import threading
    from contextlib import suppress

    from plylab.coach.typed_moves import LONGEST_INPUT
    from plylab.core.text import decode

    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[bytes] = asyncio.Queue()

    def read() -> None:
        line = b""
        # Unbuffered, since Python aborts at exit if a thread holds the lock of stdin's buffer.
        with suppress(OSError), open(0, "rb", buffering=0, closefd=False) as stdin:
            line = stdin.readline(LONGEST_INPUT)
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(lines.put_nowait, line)

    while True:
        threading.Thread(target=read, daemon=True).start()
        if not (line := await lines.get()):
            return
        yield decode(line, "The input").strip()


async def _answer(coach: "Coach", question: "Question", agent: str | None) -> str:
    if not coach.models:
        print_lines(await _facts(coach, question.board))
        return ""
    answer, after = "", []
    async with aclosing(coach.ask(question, agent)) as events:
        async for said in events:
            if said.kind == "piece":
                answer += said.data["text"]
                print_piece(said.data["text"])
            elif said.kind == "status":
                status(said.data["text"])
            elif said.kind == "notice":
                after.append(said.data["text"])
            else:
                after += map(_credit, said.data["sources"])
                after += ["This answer is from the simulated model."] * said.data["simulated"]
    print_piece("\n")
    for line in after:
        status(line)
    return answer


async def _facts(coach: "Coach", board: "chess.Board") -> list[str]:
    from plylab.coach.tools import use_tool

    if not coach.library.in_scope(board, await coach.library.theory(board)):
        from plylab.coach.graph import REFUSAL

        return [REFUSAL]
    facts = await coach.library.facts(board)
    opening, theory = facts["opening"], facts["theory"]
    parts = [f"{opening['eco']} {opening['name']}" if opening else "This position has no name."]
    if not theory:
        parts.append("There is no theory on this position.")
    elif back := theory["plies_back"]:
        parts.append(f"Theory of an earlier position, {back} half-move{'s' * (back > 1)} ago:")
    parts += [f"{note['text']}\n{_credit(note)}" for note in (theory["notes"] if theory else ())]
    for tool in ("master_statistics", "engine_lines"):
        parts.append(await use_tool(tool, coach.library, board))
    return [f"{part}\n" for part in parts]


def _credit(note: Mapping[str, str]) -> str:
    return "Source: " + "; ".join(filter(None, (note["title"], note["source"], note["licence"])))
