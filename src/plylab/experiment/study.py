"""The `[study]` table of an experiment file, and the agents that it stands for."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from plylab.agent.spec import AgentSpec, ModelSettings
from plylab.core.study import BARE, LAYERS, Arm, ArmKind, Layer

# Engine advice would measure the engine, so it is no part of the tools layer.
_LAYER_KEYS: dict[Layer, dict[str, Any]] = {
    "tools": {"tools": ["book", "tablebase"]},
    "memory": {"memory": True},
    "evolution": {"evolution": True},
}
_LEARNING: tuple[Layer, ...] = ("memory", "evolution")
USUAL_REPEATS = 5


class StudySpec(ModelSettings):
    """The model's settings apply to every arm."""

    model: str
    layers: list[Layer] = Field(default_factory=lambda: list(LAYERS), min_length=1)
    train_pairs: int = Field(10, ge=1, le=10_000)
    repeats: int = Field(
        default_factory=lambda keys: USUAL_REPEATS if set(_LEARNING) & set(keys["layers"]) else 1,
        ge=1,
        le=50,
    )
    split_pairs: bool = False
    training: Literal["shared", "apart"] = "shared"
    curve_points: int = Field(0, ge=0, le=50)
    curve_pairs: int = Field(5, ge=1, le=10_000)
    placebos: bool = False
    one_call: bool = False
    engine_advice: bool = False
    tiers: list[str] = Field(default_factory=list, max_length=10)
    lessons: Literal["graded", "result"] = "graded"

    @model_validator(mode="before")
    @classmethod
    def _usual_repeats_add_no_test_games(cls, keys: Any) -> Any:
        return {"split_pairs": "repeats" not in keys} | keys if isinstance(keys, dict) else keys

    @field_validator("layers")
    @classmethod
    def _in_one_order(cls, layers: list[Layer]) -> list[Layer]:
        return [layer for layer in LAYERS if layer in layers]

    def arms(self) -> list[tuple[AgentSpec, Arm]]:
        """Every agent of the study. Each learning arm has one for each repeat."""
        settings = self.model_dump(
            include={"model", *ModelSettings.model_fields}, exclude_none=True
        )
        found = []
        for kind, label, layers, keys in self._designs():
            learns = any(layer in _LEARNING for layer in layers)
            if "memory" in layers:
                keys["lessons"] = self.lessons
            for repeat in range(1, self.repeats + 1) if learns else [None]:
                name = self._name(label, repeat)
                arm = Arm(kind=kind, label=label, layers=[*layers], repeat=repeat)
                if self.training == "shared" and len(layers) > 1:
                    if "memory" in layers:
                        arm["memory_from"] = self._name("memory", repeat)
                    if "evolution" in layers:
                        arm["prompts_from"] = self._name("evolution", repeat)
                found.append((AgentSpec.model_validate({"name": name, **settings, **keys}), arm))
        return found

    def _name(self, label: str, repeat: int | None) -> str:
        return f"{label} #{repeat}" if repeat and self.repeats > 1 else label

    def _designs(self) -> Iterator[tuple[ArmKind, str, Sequence[Layer], dict[str, Any]]]:
        for count in range(len(self.layers) + 1):
            for layers in combinations(self.layers, count):
                keys = {key: on for layer in layers for key, on in _LAYER_KEYS[layer].items()}
                yield "cell", "+".join(layers) or BARE, layers, keys
        for layer in _LEARNING:
            if self.placebos and layer in self.layers:
                yield (
                    "placebo",
                    f"{layer} placebo",
                    [layer],
                    {layer: True, f"{layer}_placebo": True},
                )
        if self.one_call:
            yield "one_call", "one call", [], {"player": "guarded"}
        if self.engine_advice:
            yield "engine_advice", "engine advice", [], {"tools": ["engine"]}
        for model in self.tiers:
            yield "tier", f"{BARE} {model.partition('/')[2][-70:]}", [], {"model": model}
