"""The bounded loop: proposal, admission, execution, observation.

All of its state is in the journal, so another process can pick a run up where it stopped.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol

from agents.harness.admission import Tool, observe, offered_tools
from agents.harness.context import BYTES_A_TOKEN, build_request, entry_size, reasoning_size, size_of
from agents.harness.limits import Limits, Stop, affordable_output, exhausted, require_money
from agents.harness.retries import Retries
from agents.harness.stream import Reducer
from agents.harness.types import (
    Authority,
    Brief,
    Effect,
    Ending,
    Entry,
    FinalResult,
    Finish,
    Model,
    ModelError,
    Observation,
    Rejection,
    Request,
    ToolCall,
    Turn,
    Usage,
)

# Says how a run really ends, given the ending that the model chose and the run's history.
Verifier = Callable[[FinalResult, Sequence[Entry]], FinalResult]

_UNANSWERED = (Ending.FAILED, Ending.INCOMPLETE, Ending.BUDGET_EXHAUSTED)

_WHY_INCOMPLETE = {
    Finish.CUT: "The model's reply was cut off",
    Finish.TOO_LONG: "The model's reply reached its length limit",
    Finish.DISORDERED: "The model's reply arrived out of order",
}


class Journal(Protocol):
    def entries(self) -> Sequence[Entry]: ...

    def add_turn(self, turn: Turn) -> None: ...

    def add_observation(self, observe: Callable[[], Observation]) -> None:
        """Stores the observation together with whatever making it changed, or stores neither."""

    def add_rejection(self, rejection: Rejection) -> None: ...

    def is_cancelled(self) -> bool: ...


@dataclass
class Loop:
    model: Model
    tools: Sequence[Tool]
    authority: Authority
    verify: Verifier
    journal: Journal
    limits: Limits = field(default_factory=Limits)
    # What is left of the monthly model budget, in millionths of a dollar. None is no limit.
    budget_left: Callable[[], int | None] = lambda: None
    retries: Retries = field(default_factory=Retries)
    clock: Callable[[], float] = time.monotonic
    sleep: Callable[[float], None] = time.sleep

    def run(self, brief: Brief) -> FinalResult:
        used = sum(entry.seconds for entry in self.journal.entries() if isinstance(entry, Turn))
        self._deadline = self.clock() + self.limits.seconds - used
        self._tools = {tool.spec.name: tool for tool in self.tools}
        try:
            while not (result := self._step(brief)):
                pass
        except Stop as stop:
            result = stop.result
        except ModelError as error:
            result = FinalResult(Ending.FAILED, error.detail, error.code)
        return _unless_unmended(result, self.journal.entries())

    def _step(self, brief: Brief) -> FinalResult | None:
        history = self.journal.entries()
        turns = [entry for entry in history if isinstance(entry, Turn)]
        observed = [entry for entry in history if isinstance(entry, Observation)]
        # Calls are observed in order, so those beyond the observations are still to be made.
        pending = [call for turn in turns for call in turn.calls][len(observed) :]
        if result := self._outcome(history):
            corrections = sum(isinstance(entry, Rejection) for entry in history)
            if not result.advice or corrections >= self.limits.corrections:
                return result
            self._hand_back(result, pending)
        elif pending:
            self._require_time()
            # Refused calls count too, or a model could make them without end.
            if len(observed) >= self.limits.tool_calls:
                raise exhausted("tool_call_limit", f"its limit of {self.limits.tool_calls} calls")
            self._call(pending[0], observed)
        else:
            ask = partial(self._ask, brief, history, turns)
            self.journal.add_turn(self.retries.call(ask, self.sleep, self._seconds_left))
        return None

    def _call(self, call: ToolCall, observed: list[Observation]) -> None:
        make = partial(observe, call, self._tools, self.authority, observed)
        if (tool := self._tools.get(call.name)) and tool.spec.effect is Effect.READ:
            # A read may be slow and is safe to repeat, so the journal is not kept waiting for it.
            seen = make()
            self.journal.add_observation(lambda: seen)
        else:
            self.journal.add_observation(make)

    def _outcome(self, history: Sequence[Entry]) -> FinalResult | None:
        """How the latest turn ends the run, unless that ending has already been handed back."""
        for entry in reversed(history):
            if isinstance(entry, Rejection):
                break
            if isinstance(entry, Turn):
                return self._outcome_of(entry, history)
            if result := entry.conclusion:
                return self.verify(result, history) if result.by_model else result
        return None

    def _hand_back(self, result: FinalResult, pending: list[ToolCall]) -> None:
        # A provider wants a result for every call, also for those that came after the ending.
        detail = {"detail": "It came after a call that ends the run."}
        for call in pending:
            self.journal.add_observation(
                partial(Observation, call.id, call.name, detail, "not_made", executed=False)
            )
        self.journal.add_rejection(
            Rejection(result.code, result.advice, result.ending, result.answer)
        )

    def _outcome_of(self, last: Turn, history: Sequence[Entry]) -> FinalResult | None:
        if last.finish is Finish.REFUSED:
            return FinalResult(Ending.REFUSED, last.text or "The model refused.", "model_refused")
        if why := _WHY_INCOMPLETE.get(last.finish):
            partial_text = f" Its partial text, which is not checked: {last.text}" * bool(last.text)
            answer = f"{why}, so nothing in it was carried out.{partial_text}"
            return FinalResult(Ending.INCOMPLETE, answer, f"reply_{last.finish}")
        return (
            None if last.calls else self.verify(FinalResult(Ending.COMPLETED, last.text), history)
        )

    def _ask(self, brief: Brief, history: Sequence[Entry], turns: list[Turn]) -> Turn:
        self._require_time()
        limits = self.limits
        if len(turns) >= limits.steps:
            raise exhausted("step_limit", f"its limit of {limits.steps} steps")
        offered = offered_tools(self.tools, self.authority)
        request = build_request(brief, offered, history, limits.context_tokens)
        used = sum((turn.usage for turn in turns if turn.usage), Usage())
        size = size_of(request) + sum(map(reasoning_size, turns))
        room = min(
            limits.output_tokens, limits.tokens - used.input_tokens - used.output_tokens - size
        )
        if room <= 0:
            raise exhausted("token_limit", f"its limit of {limits.tokens:,} tokens")
        cost_limit, spent = limits.cost_micros, used.cost_micros or 0
        for_run = None if cost_limit is None else cost_limit - spent
        for_month, price = self.budget_left(), partial(self.model.price, size)
        room = affordable_output(affordable_output(room, price, for_run), price, for_month)
        require_money(price(room), for_run, "cost_limit", "its cost limit")
        require_money(price(room), for_month, "budget_exceeded", "the month's model budget")
        return self._listen(replace(request, max_output_tokens=room, seconds=self._seconds_left()))

    def _listen(self, request: Request) -> Turn:
        reducer, started = Reducer(), self.clock()
        try:
            for event in self.model.stream(request):
                reducer.add(event)
                if reducer.is_spoiled or (not reducer.finish and self._seconds_left() <= 0):
                    break
        except ModelError as error:
            # A connection that drops in mid-reply leaves an incomplete turn, which is shown and not
            # retried.
            if not (reducer.has_output and error.transient):
                raise
            reducer.finish = Finish.CUT
        turn = reducer.turn()
        # A server that reports nothing must not thereby escape the limits.
        written = entry_size(turn) + reducer.thought // BYTES_A_TOKEN
        usage = turn.usage or Usage(size_of(request), written, None, estimated=True)
        if usage.cost_micros is None:
            price = self.model.price(usage.input_tokens, usage.output_tokens)
            usage = replace(usage, cost_micros=price)
        return replace(turn, usage=usage, seconds=round(self.clock() - started, 3))

    def _require_time(self) -> None:
        if self.journal.is_cancelled():
            raise Stop(Ending.CANCELLED, "The run was cancelled.")
        if self._seconds_left() <= 0:
            raise exhausted("time_limit", f"its limit of {self.limits.seconds:g} seconds")

    def _seconds_left(self) -> float:
        return self._deadline - self.clock()


def _unless_unmended(result: FinalResult, history: Sequence[Entry]) -> FinalResult:
    """A run that never corrects its mistake ends as that mistake would have ended it."""
    first = next((entry for entry in history if isinstance(entry, Rejection)), None)
    if not first or not (result.advice or result.ending in _UNANSWERED):
        return result
    # A limit or a provider's failure is still told, since someone may have to act on it.
    was_stopped = first.ending is Ending.FAILED and not result.advice
    answer = first.answer + f" It could not be corrected. {result.answer}" * was_stopped
    return FinalResult(first.ending, answer, first.code, by_model=False)
