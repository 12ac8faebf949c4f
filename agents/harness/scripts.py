"""Scripted stand-ins for a model. They have the same interface, and cost nothing."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from agents.harness.stream import unfold
from agents.harness.types import Entry, Observation, Request, StreamEvent, Turn


@dataclass(frozen=True)
class Script:
    respond: Callable[[Request], Turn]
    name: str = "script"

    def stream(self, request: Request) -> Iterable[StreamEvent]:
        return unfold(self.respond(request))

    def price(self, input_tokens: int, output_tokens: int) -> int:
        return 0


@dataclass
class MemoryJournal:
    kept: list[Entry] = field(default_factory=list)
    cancelled: bool = False

    def entries(self) -> Sequence[Entry]:
        return tuple(self.kept)

    def add_turn(self, turn: Turn) -> None:
        self.kept.append(turn)

    def add_observation(self, observe: Callable[[], Observation]) -> None:
        self.kept.append(observe())

    def is_cancelled(self) -> bool:
        return self.cancelled
