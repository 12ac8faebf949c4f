"""A run's messages in the provider's own format, with the model's reasoning still in them.

Providers sign a model's reasoning, tie it to the messages before it, and refuse a tool's result
that comes without it. So a transcript is only ever added to, and it is kept in memory alone. A
request that does not extend it starts a new one, in which the earlier steps are plain data.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from agents.harness.admission import parse_arguments
from agents.harness.context import LOWER_TRUST, earlier_message, render
from agents.harness.types import Entry, Request, Turn

Message = dict[str, Any]

_STEPS_HEADING = (
    "You have already taken the steps below. Go on from them, and do not repeat them. "
    f"Their results are {LOWER_TRUST}."
)


@dataclass(frozen=True)
class Transcript:
    request: Request = field(repr=False)
    messages: Sequence[Message] = field(repr=False)  # The reply to the request comes last.

    def additions(self, request: Request) -> Sequence[Entry]:
        """What answers the reply, if that is all that `request` adds. Otherwise nothing."""
        known = len(self.request.history)
        before = replace(
            request,
            history=request.history[:known],
            max_output_tokens=self.request.max_output_tokens,
            seconds=self.request.seconds,
        )
        match request.history[known:]:
            # Providers refuse an empty message from the model, so an empty reply is not extended.
            case [Turn(text, calls), *added] if before == self.request and (calls or text.strip()):
                return () if any(isinstance(entry, Turn) for entry in added) else added
        return ()


def opening_messages(request: Request) -> Iterator[Message]:
    for past in request.earlier:
        yield {"role": "user", "content": earlier_message(past)}
        yield {"role": "assistant", "content": past.replied}
    steps = ["", _STEPS_HEADING, *map(_step, request.history)] if request.history else []
    yield {"role": "user", "content": "\n".join([request.task, *steps])}


def sendable(arguments: str) -> str:
    """Servers refuse a history with broken JSON in it. The call's result says what was wrong."""
    return arguments if parse_arguments(arguments) else "{}"


def _step(entry: Entry) -> str:
    if not isinstance(entry, Turn):
        return render(entry)
    calls = [{"tool": c.name, "arguments": parse_arguments(c.arguments)} for c in entry.calls]
    said = {"you_said": entry.text} if entry.text or not calls else {}
    return json.dumps(said | ({"you_called": calls} if calls else {}), ensure_ascii=False)
