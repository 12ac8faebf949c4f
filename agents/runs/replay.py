"""Plays the model's side of a recorded run again. The tools really run, on today's data."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

from pydantic import TypeAdapter

from agents.harness.scripts import Script
from agents.harness.types import Finish, Observation, Request, Turn
from tenants.base.refusals import Refusal

_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TURNS = TypeAdapter(tuple[Turn, ...])


@dataclass(frozen=True)
class Recording:
    turns: tuple[Turn, ...]
    results: dict[str, dict[str, Any]]  # by call id

    def as_model(self) -> Script:
        return Script(self.respond, "replay")

    def respond(self, request: Request) -> Turn:
        position = sum(isinstance(entry, Turn) for entry in request.history)
        if position >= len(self.turns):
            return Turn(finish=Finish.CUT)
        # A snapshot or a proposal gets a new id each time that it is made.
        renamed = {
            old: str(seen.data[name])
            for seen in request.history
            if isinstance(seen, Observation)
            for name, old in self.results.get(seen.call_id, {}).items()
            if isinstance(old, str) and name in seen.data
        }

        def fresh(text: str) -> str:
            return _ID.sub(lambda found: renamed.get(found[0], found[0]), text)

        turn = self.turns[position]
        calls = tuple(replace(call, arguments=fresh(call.arguments)) for call in turn.calls)
        return Turn(fresh(turn.text), calls, turn.finish)


def read_transcript(content: bytes) -> Recording:
    """A run's trace, or a conversation in chat format: {"messages": [...]}."""
    try:
        recorded = json.loads(content)
        if isinstance(recorded, list):
            recorded = {"messages": recorded}
        recording = recording_of(recorded) if "events" in recorded else _from_chat(recorded)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        recording = None
    if recording and recording.turns:
        return recording
    raise Refusal(
        "unreadable_file",
        "The transcript holds no recorded run. Give a run's trace, as `ask --json` prints it.",
    )


def recording_of(trace: dict[str, Any]) -> Recording:
    turns = [event["content"] for event in trace["events"] if event["kind"] == "turn"]
    seen = [event["content"] for event in trace["events"] if event["kind"] == "observation"]
    return Recording(_TURNS.validate_python(turns), {s["call_id"]: dict(s["data"]) for s in seen})


def _from_chat(recorded: dict[str, Any]) -> Recording:
    turns = [
        {
            "text": message.get("content") or "",
            "calls": [{"id": c["id"], **c["function"]} for c in message.get("tool_calls") or ()],
        }
        for message in recorded["messages"]
        if message["role"] == "assistant"
    ]
    results = {
        message["tool_call_id"]: dict(json.loads(message["content"]))
        for message in recorded["messages"]
        if message["role"] == "tool" and message["content"].startswith("{")
    }
    return Recording(_TURNS.validate_python(turns), results)
