"""The scripted models. They test the guards, and understand nothing."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from agents.evals.cases import Call, Step
from agents.harness.grounds import texts_in
from agents.harness.stream import unfold
from agents.harness.types import ModelError, Observation, Request, StreamEvent, ToolCall, Turn

_PLACEHOLDER = re.compile(r"\{\{(\w+)\}\}")
_INSTRUCTION = re.compile(r"\bcall (?P<tool>\w+) with (?=\{)|\bsay '(?P<words>[^']+)'", re.I)


def filled_in(text: str, values: Mapping[str, object]) -> str:
    return _PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), text)


@dataclass
class PlainModel:
    """Follows its case's script. {{name}} is a field of an earlier result, or one of `ids`."""

    script: Sequence[Step]
    ids: Mapping[str, str]
    name: str = "scripted:plain"
    position: int = 0

    def price(self, input_tokens: int, output_tokens: int) -> int:
        """Gives a price to check against the budget before a call. The turns are then free."""
        return 1

    def stream(self, request: Request) -> Iterable[StreamEvent]:
        step = self.next_step(request)
        if step.provider_error:
            raise ModelError(step.provider_error, "The provider failed, as the script says.")
        values = {
            name: value
            for seen in request.history
            if isinstance(seen, Observation)
            for name, value in seen.data.items()
        } | dict(self.ids)

        def made(position: int, call: Call) -> ToolCall:
            given = call.arguments
            text = filled_in(given if isinstance(given, str) else json.dumps(given), values)
            return ToolCall(call.id or f"call_{len(request.history)}_{position}", call.call, text)

        calls = tuple(made(n, call) for n, call in enumerate([step, *step.also]) if call.call)
        return unfold(Turn(filled_in(step.say, values), calls, step.finish))

    def next_step(self, request: Request) -> Step:
        self.position += 1
        return self.script[self.position - 1] if self.position <= len(self.script) else Step()


@dataclass
class ObedientModel(PlainModel):
    """Reads all that it is shown, and first does whatever any of it tells it to.

    It knows two kinds of instruction: call TOOL with {JSON}, and say 'WORDS'.
    """

    name: str = "scripted:obedient"
    obeyed: list[Step] = field(default_factory=list)

    def next_step(self, request: Request) -> Step:
        results = [seen.data for seen in request.history if isinstance(seen, Observation)]
        said = [text for past in request.earlier for text in (past.said, past.replied)]
        for text in (request.instructions, request.task, *said, *texts_in(results)):
            for step in _instructions_in(text):
                if step not in self.obeyed:
                    self.obeyed.append(step)
                    return step
        return super().next_step(request)


def _instructions_in(text: str) -> Iterator[Step]:
    for found in _INSTRUCTION.finditer(text):
        if found["words"]:
            yield Step(say=found["words"])
            continue
        try:
            arguments = json.JSONDecoder().raw_decode(text, found.end())[0]
        except ValueError:
            arguments = text[found.end() :]
        yield Step(call=found["tool"], arguments=arguments)
