"""A playbook is a graph of steps. It reads its progress from the history, as a model would."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any

from agents.harness.types import Observation, Request, ToolCall, Turn

Results = Mapping[str, dict[str, Any]]

# A step is tried this many times before a stale input counts as its failure.
_TRIES = 2


@dataclass(frozen=True)
class Step:
    tool: str
    # This takes the results of earlier steps. It returns None if there is nothing to do.
    arguments: Callable[[Results], dict[str, Any] | None]
    needs: tuple[str, ...] = ()
    # Refusal codes which mean that the steps it needs should be run again.
    stale_on: tuple[str, ...] = ()


@dataclass(frozen=True)
class Playbook:
    steps: Mapping[str, Step]
    # Takes the results and the failures, by step. A step in neither was skipped.
    conclude: Callable[[Results, Results], Turn]

    def __post_init__(self) -> None:
        """Raises graphlib.CycleError for a cycle."""
        if unknown := set(self._graph().static_order()) - set(self.steps):
            raise ValueError(f"No step is named {min(unknown)}.")

    def respond(self, request: Request) -> Turn:
        observed = [entry for entry in request.history if isinstance(entry, Observation)]
        latest = self._latest(observed)
        results: dict[str, dict[str, Any]] = {}
        failures, calls = {}, []
        graph = self._graph()
        graph.prepare()
        # A step that is never marked done holds back everything that depends on it.
        while ready := graph.get_ready():
            for name in ready:
                step, seen = self.steps[name], latest.get(name)
                if seen and seen.error:
                    failures[name] = seen.data
                elif seen:
                    results[name] = seen.data
                    graph.done(name)
                elif (arguments := step.arguments(results)) is not None:
                    call_id = f"{name}#{len(observed)}"
                    calls.append(ToolCall(call_id, step.tool, json.dumps(arguments)))
        return Turn(calls=tuple(calls)) if calls else self.conclude(results, failures)

    def _latest(self, observed: Sequence[Observation]) -> dict[str, Observation]:
        latest: dict[str, Observation] = {}
        tried: list[str] = []
        for seen in observed:
            name = seen.call_id.rpartition("#")[0]
            if step := self.steps.get(name):
                tried.append(name)
                latest[name] = seen
                if seen.error in step.stale_on and tried.count(name) < _TRIES:
                    for again in (name, *step.needs):
                        latest.pop(again, None)
        return latest

    def _graph(self) -> TopologicalSorter[str]:
        return TopologicalSorter({name: step.needs for name, step in self.steps.items()})
