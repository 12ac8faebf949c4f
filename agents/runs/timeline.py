"""A run's steps, as a person reads them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agents.harness.types import Entry, Finish, Observation, ToolCall, Turn
from agents.runs.entries import entries_of
from agents.runs.models import Run

_SUMMARIES = {
    "read_metric": "{numerator:,} of {denominator:,} customers purchased again.",
    "build_segment": "{count:,} found, for whom {rules}.",
    "propose_campaign": "Proposed {action}, for {recipients:,}, {total} in all.",
    "propose_send": "Proposed {action}, for {recipients:,}, {total} in all.",
    "query_status": "The proposal is {status}.",
}


@dataclass(frozen=True)
class Moment:
    title: str
    summary: str = ""
    status: str = ""
    asked: str = ""
    got: str = ""


def timeline_of(run: Run) -> list[Moment]:
    return moments_of(entries_of(run), run.answer, is_running=not run.finished_at)


def moments_of(entries: Sequence[Entry], answer: str, *, is_running: bool = False) -> list[Moment]:
    observed = iter(entry for entry in entries if isinstance(entry, Observation))
    moments = []
    for turn in (entry for entry in entries if isinstance(entry, Turn)):
        if turn.finish is not Finish.COMPLETE:
            moments.append(Moment("Partial text, not checked", turn.text, "incomplete"))
        elif turn.text and (turn.calls or turn.text != answer):
            moments.append(
                Moment(
                    "Said, unchecked" if turn.calls else "Gave an answer that was not used",
                    turn.text,
                )
            )
        moments += [_of_call(call, next(observed, None), is_running) for call in turn.calls]
    return moments


def _of_call(call: ToolCall, seen: Observation | None, is_running: bool) -> Moment:
    title = call.name.replace("_", " ").capitalize()[:60]
    if not seen:
        return Moment(title, "", "running" if is_running else "not_run", call.arguments)
    summary = seen.data["detail"] if seen.error else _summary(call.name, seen.data)
    got = json.dumps(seen.data, ensure_ascii=False)
    return Moment(title, summary, "refused" if seen.error else "", call.arguments, got)


def _summary(tool: str, data: dict[str, Any]) -> str:
    if "passages" in data:
        titles = dict.fromkeys(passage["document"] for passage in data["passages"])
        return f"Found passages in: {', '.join(titles)}." if titles else "Found nothing."
    try:
        return _SUMMARIES.get(tool, "").format(**data)
    except (KeyError, TypeError, ValueError):
        return ""  # An evaluation case may play back any result.
