"""A run's steps, as a person reads them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.urls import NoReverseMatch, reverse
from django.utils.http import urlencode

from agents.harness.context import PAGE, shown_data
from agents.harness.types import Entry, Finish, Observation, Rejection, ToolCall, Turn
from agents.tools.base import summary_of
from tenants.web.registry import Link


@dataclass(frozen=True)
class Moment:
    title: str
    summary: str = ""
    status: str = ""
    asked: str = ""
    got: str = ""
    step: int | None = None  # This is the number of the call's result in the trace.
    page: dict[str, Any] | None = None

    @property
    def link(self) -> Link | None:
        """The page that shows the same figures. A viewer is not told which it is."""
        if not (page := self.page):
            return None
        try:
            path = reverse(page["view"], args=page["args"])
        except NoReverseMatch:
            return None
        return Link(page["title"], f"{path}?{urlencode(page['query'])}".rstrip("?"))


def title_of(tool: str) -> str:
    return tool.replace("_", " ").capitalize()[:60]


def moments_of(entries: Sequence[Entry], answer: str, *, is_running: bool = False) -> list[Moment]:
    observed = ((n, entry) for n, entry in enumerate(entries, 1) if isinstance(entry, Observation))
    moments = []
    for entry in entries:
        if isinstance(entry, Rejection):
            moments.append(Moment("Handed back to be corrected", entry.advice, "refused"))
        elif isinstance(entry, Turn):
            moments += _of_words(entry, answer)
            for call in entry.calls:
                step, seen = next(observed, (None, None))
                moments.append(replace(_of_call(call, seen, is_running), step=step))
    return moments


def _of_words(turn: Turn, answer: str) -> Iterator[Moment]:
    if turn.finish is not Finish.COMPLETE:
        yield Moment("Partial text, not checked", turn.text, "incomplete")
    elif turn.text and turn.calls:
        yield Moment("Said, unchecked", turn.text)
    elif turn.text and turn.text != answer:
        yield Moment("Gave an answer that was not used", turn.text)


def _of_call(call: ToolCall, seen: Observation | None, is_running: bool) -> Moment:
    title = title_of(call.name)
    if not seen:
        return Moment(title, "", "running" if is_running else "not_run", call.arguments)
    summary = seen.data["detail"] if seen.error else summary_of(call.name, seen.data)
    got = json.dumps(shown_data(seen), ensure_ascii=False, indent=1)
    status = "refused" if seen.error else ""
    return Moment(title, summary, status, call.arguments, got, page=seen.data.get(PAGE))
