"""A run's messages in the provider's own format, with the model's reasoning still in them.

Providers sign a model's reasoning, tie it to the messages before it, and refuse a tool's result
that comes without it. So a transcript is only ever added to, and it is kept in memory alone. A
request that does not extend it starts a new one, in which the earlier steps are plain data.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from agents.harness.admission import parse_arguments
from agents.harness.context import LOWER_TRUST, described, earlier_message, render
from agents.harness.grounds import steps_of
from agents.harness.types import Observation, Rejection, Request, Turn

Message = dict[str, Any]

_STEPS_HEADING = f"Here are your calls so far for the task below. Results are {LOWER_TRUST}."


@dataclass(frozen=True)
class Transcript:
    request: Request = field(repr=False)
    messages: Sequence[Message] = field(repr=False)  # The reply to the request comes last.

    def additions(self, request: Request) -> list[Observation]:
        """The results of the reply's calls, if that is all that `request` adds. Else nothing.

        So a rejected answer starts afresh. A small model that is corrected within the exchange goes
        on in plain text, and writes its next call as text too.
        """
        known = len(self.request.history)
        before = replace(
            request,
            history=request.history[:known],
            max_output_tokens=self.request.max_output_tokens,
            seconds=self.request.seconds,
        )
        match request.history[known:]:
            case [Turn(), *added] if before == self.request:
                results = [entry for entry in added if isinstance(entry, Observation)]
                return results if results == added else []
        return []


def opening_messages(request: Request) -> Iterator[Message]:
    for past in request.earlier:
        yield {"role": "user", "content": earlier_message(past)}
        yield {"role": "assistant", "content": past.replied}
    # A small model answers what it has read last, so the task and any correction come last.
    steps = [described(step) for step in steps_of(request.history)]
    parts = [_STEPS_HEADING, *steps, request.task] if steps else [request.task]
    if request.history and isinstance(last := request.history[-1], Rejection):
        parts.append(render(last))
    yield {"role": "user", "content": "\n\n".join(parts)}


def sendable(arguments: str) -> str:
    """Servers refuse a history with broken JSON in it. The call's result says what was wrong."""
    return arguments if parse_arguments(arguments) else "{}"
