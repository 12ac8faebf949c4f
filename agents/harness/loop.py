"""The bounded loop: proposal, admission, execution, observation.

All of its state is in the journal, so another process can pick a run up where it stopped.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from agents.harness.admission import Tool, ToolRefusal, admit
from agents.harness.types import (
    Authority,
    Ending,
    Entry,
    FinalResult,
    Limits,
    Model,
    Observation,
    Request,
    ToolCall,
    Turn,
)

# Returns what is wrong with an answer, or None to accept it.
Verifier = Callable[[str, str, Sequence[Observation]], str | None]


class Journal(Protocol):
    def entries(self) -> list[Entry]: ...

    def add_turn(self, turn: Turn) -> None: ...

    def add_observation(self, observe: Callable[[], Observation]) -> None:
        """Stores the observation together with whatever making it changed, or stores neither."""

    def is_cancelled(self) -> bool: ...


@dataclass
class Loop:
    model: Model
    tools: Sequence[Tool]
    authority: Authority
    verify: Verifier
    journal: Journal
    limits: Limits = field(default_factory=Limits)
    clock: Callable[[], float] = time.monotonic

    def run(self, task: str) -> FinalResult:
        deadline = self.clock() + self.limits.seconds
        tools = {tool.spec.name: tool for tool in self.tools}
        offered = tuple(t.spec for t in self.tools if t.spec.effect in self.authority.effects)
        while True:
            history = self.journal.entries()
            turns = [entry for entry in history if isinstance(entry, Turn)]
            observed = [entry for entry in history if isinstance(entry, Observation)]
            # Calls are observed in order, so those beyond the observations are still to be made.
            pending = [call for turn in turns for call in turn.calls][len(observed) :]

            if self.journal.is_cancelled():
                return FinalResult(Ending.CANCELLED, "The run was cancelled.")
            if observed and not observed[-1].error and (end := tools[observed[-1].tool].ends_as):
                return FinalResult(end, observed[-1].data["text"])
            if turns and not turns[-1].calls:
                return self._conclude(task, turns[-1].text, observed)
            if self.clock() >= deadline:
                return _exhausted(f"{self.limits.seconds:g} seconds")
            if pending:
                # Refused calls count too, or a model could make them without end.
                if len(observed) >= self.limits.tool_calls:
                    return _exhausted(f"{self.limits.tool_calls} tool calls")
                self._make(pending[0], tools, {seen.call_id for seen in observed})
            elif len(turns) >= self.limits.steps:
                return _exhausted(f"{self.limits.steps} steps")
            else:
                self.journal.add_turn(self.model.respond(Request(task, offered, tuple(history))))

    def _make(self, call: ToolCall, tools: dict[str, Tool], used_ids: set[str]) -> None:
        def observe() -> Observation:
            admitted = False
            try:
                tool, arguments = admit(call, tools, self.authority, used_ids)
                admitted = True
                return Observation(call.id, call.name, tool.run(arguments))
            except ToolRefusal as no:
                return Observation(call.id, call.name, {"detail": no.detail}, no.code, admitted)

        self.journal.add_observation(observe)

    def _conclude(self, task: str, answer: str, observed: list[Observation]) -> FinalResult:
        if fault := self.verify(task, answer, observed):
            return FinalResult(Ending.FAILED, f"The answer was not accepted: {fault}")
        return FinalResult(Ending.COMPLETED, answer)


def _exhausted(limit: str) -> FinalResult:
    return FinalResult(Ending.BUDGET_EXHAUSTED, f"The run stopped at its limit of {limit}.")
