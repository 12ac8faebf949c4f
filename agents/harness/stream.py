"""Converts a model's stream of events into a turn, and a turn back into events."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from agents.harness.types import (
    ArgumentsDelta,
    CallStarted,
    Finish,
    Finished,
    StreamEvent,
    TextDelta,
    Thought,
    ToolCall,
    Turn,
    Usage,
)

# This is far above any answer or call that a run needs, since a server may ignore our limit.
LONGEST_TURN = 100_000


@dataclass
class Reducer:
    text: str = ""
    calls: dict[int, ToolCall] = field(default_factory=dict)
    usage: Usage | None = None
    finish: Finish | None = None
    size: int = 0
    thought: int = 0  # This counts characters of reasoning, which `size` leaves out.
    has_thought: bool = False

    @property
    def is_spoiled(self) -> bool:
        """Nothing that follows can make the turn usable."""
        return self.finish is Finish.DISORDERED or self.size > LONGEST_TURN

    @property
    def has_output(self) -> bool:
        return bool(self.size) or self.has_thought

    def add(self, event: StreamEvent) -> None:
        match event:
            case Usage():
                self.usage = event
            case Thought(characters):
                self.thought += characters
                self.has_thought = True
            # Some servers repeat their ending beside the usage, and send empty text.
            case Finished(finish) if self.finish in (None, finish):
                self.finish = finish
            case TextDelta("") | ArgumentsDelta(_, ""):
                pass
            case _ if self.finish:
                self.finish = Finish.DISORDERED
            case TextDelta(text):
                self.text += text
                self.size += len(text)
            case CallStarted(index, call_id, name) if index not in self.calls:
                self.calls[index] = ToolCall(call_id, name, "")
                self.size += len(call_id) + len(name) + 100
            case ArgumentsDelta(index, text) if call := self.calls.get(index):
                self.calls[index] = replace(call, arguments=call.arguments + text)
                self.size += len(text)
            case _:
                self.finish = Finish.DISORDERED

    def turn(self) -> Turn:
        finish = Finish.TOO_LONG if self.size > LONGEST_TURN else self.finish or Finish.CUT
        # A tool that takes no arguments is often called with none at all.
        calls = (replace(call, arguments=call.arguments or "{}") for call in self.calls.values())
        # If a chat template writes <think> itself, only the closing tag marks the reasoning.
        _, has_reasoned, text = self.text.rpartition("</think>")
        return Turn(text.lstrip() if has_reasoned else text, tuple(calls), finish, self.usage)


def fold(events: Iterable[StreamEvent]) -> Turn:
    reducer = Reducer()
    for event in events:
        reducer.add(event)
    return reducer.turn()


def unfold(turn: Turn) -> Iterator[StreamEvent]:
    yield TextDelta(turn.text)
    for index, call in enumerate(turn.calls):
        yield CallStarted(index, call.id, call.name)
        yield ArgumentsDelta(index, call.arguments)
    if turn.finish is not Finish.CUT:
        yield Finished(turn.finish)
    yield turn.usage or Usage()
