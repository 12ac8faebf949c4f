"""Converts a journal's entries to JSON and back."""

from dataclasses import asdict
from typing import Any

from agents.harness.redaction import throughout, without_secrets
from agents.harness.types import (
    Ending,
    Entry,
    FinalResult,
    Finish,
    Observation,
    Rejection,
    ToolCall,
    Turn,
    Usage,
)
from agents.providers.config import known_keys
from agents.runs.models import Run, RunStep


def storable(text: str) -> str:
    return without_secrets(text, known_keys())


def as_json(entry: Entry) -> dict[str, Any]:
    content: dict[str, Any] = throughout(asdict(entry), storable)
    return content


def turn_from(content: dict[str, Any]) -> Turn:
    return Turn(
        content["text"],
        tuple(ToolCall(**call) for call in content["calls"]),
        Finish(content["finish"]),
        content["usage"] and Usage(**content["usage"]),
        content["seconds"],
    )


def observation_from(content: dict[str, Any]) -> Observation:
    end = content["conclusion"]
    result = end and FinalResult(**{**end, "ending": Ending(end["ending"])})
    return Observation(**{**content, "conclusion": result})


def entry_from(kind: str, content: dict[str, Any]) -> Entry:
    if kind == RunStep.Kind.REJECTION:
        return Rejection(**{**content, "ending": Ending(content["ending"])})
    return turn_from(content) if kind == RunStep.Kind.TURN else observation_from(content)


def entries_of(run: Run) -> list[Entry]:
    return [entry_from(step.kind, step.content) for step in RunStep.objects.filter(run=run)]
