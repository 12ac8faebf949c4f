"""What a stored run has been told and has observed, and where its answer's figures came from."""

from collections.abc import Sequence
from typing import Any

from agents.harness.evidence import Evidence
from agents.harness.grounds import Grounds, Source
from agents.harness.types import Brief, Entry, Note
from agents.memory.queries import notes_for
from agents.runs.conversations import exchanges_before
from agents.runs.entries import entries_of
from agents.runs.models import Run
from tenants.base.money import DIGITS


def grounds_of(run: Run, brief: Brief, history: Sequence[Entry]) -> Grounds:
    store = run.store
    return Grounds(brief, history, DIGITS[store.currency], (f"{store.code}, {store.today()}",))


def evidence_of(run: Run) -> Evidence:
    """The figures that the analyst's run has seen so far."""
    notes = notes_for(store=run.store, user_id=run.started_by_id)
    brief = Brief(
        run.task,
        notes=tuple(Note(note.text, 1) for note in notes),
        earlier=exchanges_before(run),
        facts=tuple(run.context.get("facts", ())),
    )
    return grounds_of(run, brief, entries_of(run)).evidence


def sources_of(answer: str, run: Run, grounds: Grounds) -> list[dict[str, Any]]:
    sources: dict[str, dict[str, Any]] = {}
    for mention, source in grounds.trace(answer):
        if source and not mention.is_a_date:
            sources.setdefault(mention.text, {"figure": mention.text, **_described(source, run)})
    return list(sources.values())


def _described(source: Source, run: Run) -> dict[str, Any]:
    if not (step := source.step):
        return {"origin": source.origin.value}
    return {
        "origin": source.origin.value,
        "run": step.run or str(run.pk),
        "step": step.number,
        "tool": step.seen.tool,
    }
