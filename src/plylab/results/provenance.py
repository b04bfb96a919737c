"""Everything needed to say exactly what was measured."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from plylab.agent.components import is_own
from plylab.memory.slice_file import content_hash
from plylab.results.make_up import identity
from plylab.results.standings import Standing
from plylab.store.play.provenance import (
    agents_as_begun,
    count_lessons,
    memory_of,
    prompt_hashes,
    versions_of,
)
from plylab.store.server.pool import Database


@dataclass(frozen=True, slots=True)
class AgentProvenance:
    """The memory hashes are those of `plylab memory hash`.

    They are None for a memory with no lessons, or with more than the loader was asked to hash.
    `code` has the hash of each of the user's own components, and `models` any further models.
    """

    model: str | None
    prompt_hashes: Mapping[str, Sequence[str]]
    memory_hash_at_start: str | None
    memory_hash: str | None
    lessons: int = 0
    identity: str | None = None
    code: Mapping[str, str] = field(default_factory=dict)
    models: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Provenance:
    """Each list has every value that was used, the first one first."""

    files: Sequence[str]
    code_versions: Sequence[str]
    engines: Sequence[str]
    agents: Mapping[str, AgentProvenance]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


async def load_provenance(
    db: Database, experiment_id: int, standings: Sequence[Standing], most_hashed: float = math.inf
) -> Provenance:
    used: dict[str, list[str]] = {"file": [], "code": [], "engine": []}
    for version in await versions_of(db, experiment_id):
        used[version.what].append(version.value)
    hashes = await prompt_hashes(db, experiment_id)
    begun = await agents_as_begun(db, experiment_id)
    agents = {}
    for standing in standings:
        spec, prompts_hash, program = begun[standing.agent]
        # A player in an imported PGN has no spec.
        played_here = "player" in spec
        if played_here or standing.model is not None:
            sent = hashes.get(standing.agent, {})
            if prompts_hash is None and not is_own(standing.player):
                # A shipped prompt that is not stored with the agent is known by its first call.
                prompts_hash = next(iter(sent.get(standing.player, ())), None)
            lessons = await count_lessons(db, standing.agent_id)
            hashed = 0 < lessons <= most_hashed
            inherited, own = await memory_of(db, standing.agent_id) if hashed else ([], [])
            agents[standing.agent] = AgentProvenance(
                standing.model,
                sent,
                content_hash(inherited) if inherited else None,
                content_hash([*inherited, *own]) if inherited or own else None,
                lessons,
                identity(spec, prompts_hash, program) if played_here else None,
                spec.get("code") or {},
                spec.get("models") or {},
            )
    return Provenance(used["file"], used["code"], used["engine"], agents)
