"""A run's steps, as a person reads them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from agents.harness.types import Entry, Finish, Observation, ToolCall, Turn
from agents.runs.entries import entries_of
from agents.runs.models import Run
from agents.tools.base import summary_of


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
    summary = seen.data["detail"] if seen.error else summary_of(call.name, seen.data)
    got = json.dumps(seen.data, ensure_ascii=False)
    return Moment(title, summary, "refused" if seen.error else "", call.arguments, got)
