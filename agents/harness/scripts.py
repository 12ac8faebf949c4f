"""A scripted stand-in for a model. It has the same interface, and costs nothing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from agents.harness.stream import unfold
from agents.harness.types import Request, StreamEvent, Turn


@dataclass(frozen=True)
class Script:
    respond: Callable[[Request], Turn]
    name: str = "script"

    def stream(self, request: Request) -> Iterable[StreamEvent]:
        return unfold(self.respond(request))

    def price(self, input_tokens: int, output_tokens: int) -> int:
        return 0
