"""The `[coach]` table of the file given to `plylab serve --config` or `plylab coach`."""

from pydantic import Field

from plylab.core.table import Table


class CoachSpec(Table):
    scope_moves: int = Field(8, ge=0, le=100)
    engine_seconds: float = Field(2.0, gt=0, le=60)
    tool_rounds: int = Field(2, ge=1, le=10)
    # Off for a server that takes tools without complaint, and then ignores them.
    tool_calling: bool = True
    questions_per_minute: int = Field(10, ge=1, le=10**6)
