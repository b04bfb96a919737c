"""`plylab coach`"""

from typing import Any

import typer
from typer.core import TyperGroup

from plylab.cli.coach import ask, evals


class _AskByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = args and args[0] in (*self.commands, "--help", "-h")
        return super().parse_args(ctx, args if named else ["ask", *args])


command = typer.Typer(
    cls=_AskByDefault, help="Ask about an opening position, or evaluate the coach."
)

command.command(context_settings={"allow_extra_args": True})(ask.ask)
command.command("eval")(evals.evaluate)
command.command()(evals.compare)
