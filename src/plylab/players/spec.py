"""An agent, as the experiment file describes it."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    field_validator,
    model_validator,
)

from plylab.core.quoting import plain_name
from plylab.core.table import Table
from plylab.llm.choice import Settings

PlayerKind = Literal["pipeline", "guarded", "assisted", "engine", "random"]
Tool = Literal["book", "tablebase", "engine", "theory"]

_MODEL_KEYS = {
    "model",
    "max_tokens",
    "effort",
    "thinking",
    "temperature",
    "timeout_s",
    "constrain_moves",
    "hosts",
    "quantizations",
}
_MEMORY_KEYS = {"memory_slice", "memory_frozen", "memory_placebo", "lessons", "recall_tokens"}
_EVOLUTION_KEYS = {"evolution", "evolution_placebo", "prompts_from"}
_STRENGTH_KEYS = {"elo", "skill", "depth", "nodes", "movetime_ms", "random_share"}
_KEYS: dict[PlayerKind, set[str]] = {
    "pipeline": _MODEL_KEYS | _MEMORY_KEYS | _EVOLUTION_KEYS | {"tools", "memory"},
    "guarded": _MODEL_KEYS | {"legal_moves", "captures"},
    "assisted": _MODEL_KEYS | {"legal_moves"},
    "engine": _STRENGTH_KEYS | {"command", "options", "timeout_s"},
    "random": set(),
}

Name = Annotated[str, Field(max_length=80), AfterValidator(plain_name)]
Count = Annotated[int, Field(ge=1, le=10**9)]


class ModelSettings(Table):
    max_tokens: Count | None = None
    effort: str | None = None
    thinking: bool | int | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    timeout_s: float | None = Field(None, gt=0)
    constrain_moves: bool = False


class AgentSpec(ModelSettings):
    name: Name
    player: PlayerKind = "pipeline"
    model: str | None = None
    hosts: list[Name] | None = Field(None, min_length=1)
    quantizations: list[Name] | None = Field(None, min_length=1)

    tools: list[Tool] = Field(default_factory=list)
    memory: bool = False
    memory_slice: Annotated[str, Field(max_length=200), AfterValidator(plain_name)] | None = None
    memory_frozen: bool = False
    memory_placebo: bool = False
    lessons: Literal["graded", "result"] = "graded"
    recall_tokens: int = Field(400, ge=20, le=100_000)
    evolution: bool = False
    evolution_placebo: bool = False
    prompts_from: str | None = None

    legal_moves: bool = True
    captures: bool = False

    elo: int | None = None
    skill: int | None = None
    depth: Count | None = None
    nodes: Count | None = None
    movetime_ms: Count | None = None
    random_share: float = Field(0.0, ge=0, le=1)
    command: list[str] | None = Field(None, min_length=1)
    options: dict[str, str | int | bool] | None = None

    @field_validator("tools", mode="before")
    @classmethod
    def _all_or_none(cls, tools: Any) -> Any:
        if isinstance(tools, bool):
            return ["book", "tablebase", "engine"] if tools else []
        return [tools] if isinstance(tools, str) else tools

    @field_validator("tools")
    @classmethod
    def _in_one_order(cls, tools: list[Tool]) -> list[Tool]:
        return sorted(set(tools))

    @field_validator("command", "hosts", "quantizations", mode="before")
    @classmethod
    def _one_alone(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _suits_its_player(self) -> Self:
        for key in self.model_dump(exclude_defaults=True, exclude={"name", "player"}):
            layer = "memory" if key in _MEMORY_KEYS else key.removesuffix("_placebo")
            if key not in _KEYS[self.player]:
                takers = " or ".join(f'"{kind}"' for kind, keys in _KEYS.items() if key in keys)
                raise ValueError(
                    f'{key} does not apply to player = "{self.player}". '
                    f"Remove it, or set player = {takers}"
                )
            if layer != key and not getattr(self, layer):
                raise ValueError(f"{key} needs {layer} = true")
        if self.model is None and "model" in _KEYS[self.player]:
            raise ValueError('model is missing. Add one, such as model = "sim/club"')
        if self.elo is not None and self.skill is not None:
            raise ValueError("elo and skill both set the engine's strength. Keep one")
        return self

    @property
    def writes_lessons(self) -> bool:
        return self.memory and not self.memory_frozen

    @property
    def engine_assisted(self) -> bool:
        """Whether its model is shown Stockfish's evaluations."""
        return self.player == "assisted" or "engine" in self.tools

    @property
    def learns(self) -> bool:
        return self.writes_lessons or self.evolution

    @property
    def settings(self) -> Settings:
        return Settings(
            max_tokens=self.max_tokens,
            effort=self.effort,
            thinking=self.thinking,
            temperature=self.temperature,
            timeout_s=self.timeout_s,
            hosts=tuple(self.hosts or ()),
            quantizations=tuple(self.quantizations or ()),
        )
