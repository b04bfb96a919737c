"""`plylab coach`"""

import io
import json
import os
import sys
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import aclosing, asynccontextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from plylab.core.errors import BadInput
from plylab.core.quoting import one_line, readable

if TYPE_CHECKING:
    import chess

    from plylab.coach.coach import Coach
    from plylab.coach.question import Question
    from plylab.store.pool import Pool


class _AskByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = args and args[0] in (*self.commands, "--help", "-h")
        return super().parse_args(ctx, args if named else ["ask", *args])


command = typer.Typer(
    cls=_AskByDefault, help="Ask about an opening position, or evaluate the coach."
)

Config = Annotated[
    str | None,
    typer.Option("--config", metavar="FILE", help="An experiment file, for its models and budget."),
]
Agent = Annotated[
    str | None, typer.Option("--agent", metavar="NAME", help="Who answers. Default: the first.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


_HOW_TO_ASK = 'Give the moves, then the question, each in quotes: plylab coach "e4 e5" "Why?"'


@command.command(context_settings={"allow_extra_args": True})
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
        async with _opened(config) as (_, coach):
            if agent is not None:
                coach.voice(agent)
            if not coach.models:
                _status("With no model, this is what is known. Name one with --config FILE.")
            if asked:
                await _answer(coach, asked, agent)
            else:
                await _converse(coach, board, agent)

    asyncio.run(run())


@command.command("eval")
def evaluate(
    config: Config = None,
    agent: Agent = None,
    judge: Annotated[
        str | None,
        typer.Option("--judge", metavar="AGENT", help="Who marks. Default: the one who answers."),
    ] = None,
    no_retrieval: Annotated[bool, typer.Option("--no-retrieval", help="Give no theory.")] = False,
    no_earlier: Annotated[
        bool, typer.Option("--no-earlier", help="Give no theory of earlier positions.")
    ] = False,
    no_check: Annotated[bool, typer.Option("--no-check", help="Let faults through.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="List the stored runs.")] = False,
    show: Annotated[
        int | None, typer.Option("--show", metavar="RUN", help="Report on a stored run.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Put the shipped scenarios to the coach, mark its answers, and store the run."""
    import asyncio

    from plylab.coach.evals import report
    from plylab.store import coach_evals

    if [config is not None, listing, show is not None].count(True) != 1:
        raise BadInput("Give one of --config FILE, to run the evaluation, --list and --show RUN.")
    if config is None and (agent or judge or no_retrieval or no_earlier or no_check):
        raise BadInput("--list and --show run nothing. They take no other option but --json.")

    async def show_run(pool: "Pool", run_id: int) -> None:
        stored = await coach_evals.load_run(pool, run_id)
        data = report.summary(stored) | {"results": stored.results}
        _print([json.dumps(data, indent=2)] if as_json else report.run_lines(stored))

    async def look() -> None:
        async with _pool() as pool:
            if show is not None:
                await show_run(pool, show)
                return
            runs = await coach_evals.all_runs(pool)
        if as_json:
            _print([json.dumps(list(map(report.summary, runs)), indent=2)])
        else:
            _print(map(report.heading, runs) if runs else ["No evaluation has been run."])

    async def run() -> None:
        from plylab.coach.evals.run import Evaluation
        from plylab.coach.evals.scenarios import shipped_scenarios
        from plylab.coach.question import Switches
        from plylab.lab.version import code_version

        scenarios = shipped_scenarios()

        def tell(number: int, result: Mapping[str, Any]) -> None:
            missed = [f"{name} {mark}" for name, mark in result["marks"].items() if mark != "pass"]
            outcome = result.get("error") or ", ".join(missed) or "ok"
            _status(f"{number}/{len(scenarios)} {result['name']}: {outcome}")

        switches = Switches(not no_retrieval, not no_earlier, not no_check)
        async with _opened(config) as (pool, coach):
            evaluation = Evaluation(pool, coach, agent, judge, switches)
            try:
                await evaluation.run(scenarios, code_version(), tell)
            finally:
                if evaluation.run_id:
                    await show_run(pool, evaluation.run_id)

    asyncio.run(look() if config is None else run())


@command.command()
def compare(
    first: Annotated[int, typer.Argument(metavar="RUN", help="The baseline's number.")],
    second: Annotated[int, typer.Argument(metavar="RUN", help="The run to compare with it.")],
    as_json: AsJson = False,
) -> None:
    """Compare two runs of the evaluation, scenario by scenario."""
    import asyncio

    from plylab.coach.evals.report import comparison, comparison_lines
    from plylab.store.coach_evals import load_run

    async def run() -> None:
        async with _pool() as pool:
            runs = await load_run(pool, first), await load_run(pool, second)
        _print([json.dumps(comparison(*runs), indent=2)] if as_json else comparison_lines(*runs))

    asyncio.run(run())


@asynccontextmanager
async def _pool() -> AsyncIterator["Pool"]:
    from plylab.store.locate import database_url
    from plylab.store.pool import open_pool

    async with open_pool(database_url(os.environ)) as pool:
        yield pool


@asynccontextmanager
async def _opened(config: str | None) -> AsyncIterator[tuple["Pool", "Coach"]]:
    from plylab.cli.console import show_notices
    from plylab.coach.coach import open_coach
    from plylab.lab.patronage import patron_from_file
    from plylab.lab.stopping import Stop
    from plylab.lab.tracing.courier import tracing_to_langfuse

    show_notices()
    async with _pool() as pool:
        patron = None if config is None else await patron_from_file(pool, config, os.environ)
        async with open_coach(pool, os.environ, patron) as coach:
            if coach.worker_id is None:
                yield pool, coach
                return
            async with tracing_to_langfuse(pool, coach.worker_id, os.environ, Stop()):
                yield pool, coach


async def _converse(coach: "Coach", board: "chess.Board", agent: str | None) -> None:
    from plylab.coach.question import Exchange, Question
    from plylab.coach.typed_moves import extended, only_moves

    history: list[Exchange] = []
    if not coach.models:
        _print(await _facts(coach, board))
    _status("Type moves to extend the line, or a question. Ctrl-D ends.")
    async for text in _typed_lines():
        try:
            if only_moves(text):
                board = extended(board, text)
                _status(board.root().variation_san(board.move_stack))
                if not coach.models:
                    _print(await _facts(coach, board))
            elif text:
                answer = await _answer(coach, Question(board, text, tuple(history)), agent)
                history.append(Exchange(board.ply(), text, answer))
        except BadInput as error:
            # A script cannot correct itself, and would go on to ask about the wrong position.
            if not sys.stdin.isatty():
                raise
            _status(str(error))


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
        yield decode(line).strip()


async def _answer(coach: "Coach", question: "Question", agent: str | None) -> str:
    if not coach.models:
        _print(await _facts(coach, question.board))
        return ""
    answer, after = "", []
    async with aclosing(coach.ask(question, agent)) as events:
        async for said in events:
            if said.kind == "piece":
                answer += said.data["text"]
                _write(said.data["text"])
            elif said.kind == "status":
                _status(said.data["text"])
            elif said.kind == "notice":
                after.append(said.data["text"])
            else:
                after += map(_credit, said.data["sources"])
                after += ["This answer is from the simulated model."] * said.data["simulated"]
    _write("\n")
    for line in after:
        _status(line)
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


def _write(text: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors != "replace":
        sys.stdout.reconfigure(errors="replace")
    # The bars keep the spaces between pieces from being trimmed.
    print(readable(f"|{text}|")[1:-1], end="", flush=True)


def _print(lines: Iterable[str]) -> None:
    _write("".join(f"{line}\n" for line in lines))


def _status(text: str) -> None:
    print(one_line(text, 2000), file=sys.stderr, flush=True)
