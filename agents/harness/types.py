"""Provider-neutral types. The whole harness uses the standard library only."""

from collections.abc import Iterable, Sequence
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


class Finish(StrEnum):
    """How a model's turn ended. Only a complete turn is acted on."""

    COMPLETE = "complete"
    REFUSED = "refused"
    TOO_LONG = "too_long"
    CUT = "cut"  # the stream had no proper ending
    DISORDERED = "disordered"  # it went on after its ending, or its events did not fit together


@dataclass(frozen=True)
class Authority:
    """What a run may do. The application supplies it, and a model cannot change it."""

    stores: frozenset[str]
    effects: frozenset[Effect]


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    # Millionths of a US dollar. An unknown cost is None, never zero.
    cost_micros: int | None = 0
    estimated: bool = False  # the provider gave no count, so ours stands in
    cached_tokens: int = 0  # These input tokens were read from the provider's cache.

    def __add__(self, other: "Usage") -> "Usage":
        mine, theirs = self.cost_micros, other.cost_micros
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            None if mine is None or theirs is None else mine + theirs,
            self.estimated or other.estimated,
            self.cached_tokens + other.cached_tokens,
        )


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
    finish: Finish = Finish.COMPLETE
    usage: Usage | None = None
    seconds: float = 0


@dataclass(frozen=True)
class Observation:
    call_id: str
    tool: str
    data: dict[str, Any]
    error: str | None = None  # a refusal's code
    executed: bool = True  # False when the call was not even admitted
    conclusion: "FinalResult | None" = None


@dataclass(frozen=True)
class Rejection:
    """An ending that was not accepted, and was handed back to the model to correct."""

    code: str
    advice: str  # The model is told this.
    # The run ends like this if the model does no better.
    ending: Ending
    answer: str


Entry = Turn | Observation | Rejection


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    schema: dict[str, Any]
    effect: Effect


@dataclass(frozen=True)
class Note:
    """Background that is sent if there is room, the most valuable first."""

    text: str
    value: float  # from 0 to 1


@dataclass(frozen=True)
class Step:
    """A call together with its result."""

    number: int  # This is the result's position in its run's journal.
    arguments: str
    seen: Observation
    run: str = ""  # This is blank for the run in progress.


@dataclass(frozen=True)
class Exchange:
    """An earlier message of the same conversation, and what it was answered."""

    said: str
    replied: str
    steps: tuple[Step, ...] = ()  # What was observed then may be used again.


@dataclass(frozen=True)
class Brief:
    """What a run is asked. The instructions, the facts and the task are never cut."""

    task: str
    instructions: str = ""
    notes: tuple[Note, ...] = ()
    earlier: tuple[Exchange, ...] = ()
    facts: tuple[str, ...] = ()  # The application vouches for these, and they count as evidence.


@dataclass(frozen=True)
class Request:
    instructions: str
    task: str
    tools: tuple[ToolSpec, ...] = ()
    history: tuple[Entry, ...] = ()
    earlier: tuple[Exchange, ...] = ()
    max_output_tokens: int = 1024
    seconds: float | None = None  # The whole reply may take this long.


@dataclass(frozen=True)
class FinalResult:
    ending: Ending
    answer: str
    code: str = ""  # why a run failed or stopped
    by_model: bool = True  # A model's words go to the verifier; the application's own do not.
    advice: str = ""  # If set, the model is told this and may try again before the run ends so.
    citations: Sequence[dict[str, str]] = ()


@dataclass(frozen=True)
class Conclusion:
    """What a tool returns to end the run, with no further model call."""

    result: FinalResult
    data: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class TextDelta:
    text: str


@dataclass(frozen=True)
class Thought:
    """Tells that the model is reasoning. What it thinks never leaves the provider's adapter."""

    characters: int


@dataclass(frozen=True)
class CallStarted:
    index: int
    id: str
    name: str


@dataclass(frozen=True)
class ArgumentsDelta:
    index: int
    text: str


@dataclass(frozen=True)
class Finished:
    finish: Finish


# Usage may come at any point, even after `Finished`. The last one stands.
StreamEvent = TextDelta | Thought | CallStarted | ArgumentsDelta | Finished | Usage


class ModelError(Exception):
    """A call that failed. `detail` is safe to store and to show."""

    def __init__(
        self, code: str, detail: str, *, transient: bool = False, retry_after: float | None = None
    ) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail
        self.transient = transient
        self.retry_after = retry_after


class Model(Protocol):
    @property
    def name(self) -> str: ...

    def stream(self, request: Request) -> Iterable[StreamEvent]:
        """Raises ModelError."""

    def price(self, input_tokens: int, output_tokens: int) -> int | None:
        """In millionths of a US dollar, or None where it is not known."""
