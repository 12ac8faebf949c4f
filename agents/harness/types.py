"""Provider-neutral types. The whole harness uses the standard library only."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Protocol


class Effect(StrEnum):
    """What a tool may do. None of them approves or executes anything."""

    READ = "read"
    SNAPSHOT = "snapshot"
    PROPOSE = "propose"


class Ending(StrEnum):
    COMPLETED = "completed"
    NEEDS_CLARIFICATION = "needs_clarification"
    ABSTAINED = "abstained"
    REFUSED = "refused"
    INCOMPLETE = "incomplete"
    BUDGET_EXHAUSTED = "budget_exhausted"
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Authority:
    """Supplied by the application. Nothing that a model says can change it."""

    stores: frozenset[str]
    effects: frozenset[Effect]


@dataclass(frozen=True)
class Limits:
    steps: int = 12
    tool_calls: int = 8
    seconds: float = 300


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # raw JSON, exactly as the model wrote it


@dataclass(frozen=True)
class Turn:
    """What a model says in one step: calls to make, or else its final answer."""

    text: str = ""
    calls: tuple[ToolCall, ...] = ()


@dataclass(frozen=True)
class Observation:
    call_id: str
    tool: str
    data: dict[str, Any]
    error: str | None = None  # a refusal's code
    executed: bool = True  # False when the call was not even admitted


Entry = Turn | Observation


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    schema: dict[str, Any]
    effect: Effect


@dataclass(frozen=True)
class Request:
    task: str
    tools: tuple[ToolSpec, ...]
    history: tuple[Entry, ...] = field(default=())


@dataclass(frozen=True)
class FinalResult:
    ending: Ending
    answer: str


class Model(Protocol):
    def respond(self, request: Request) -> Turn: ...
