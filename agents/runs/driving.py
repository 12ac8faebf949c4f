"""Takes a stored run through the harness's loop, from wherever it has got to."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.utils import timezone

from agents.controls.model_budget import micros_left
from agents.harness.admission import Tool, offered_tools
from agents.harness.context import earlier_message
from agents.harness.limits import Limits
from agents.harness.loop import Loop
from agents.harness.redaction import throughout
from agents.harness.types import (
    Authority,
    Brief,
    Effect,
    Entry,
    Exchange,
    FinalResult,
    Model,
    Note,
    ToolSpec,
)
from agents.harness.verifier import Check, check_answer
from agents.runs.conversations import ANSWERED, exchanges_before
from agents.runs.entries import entries_of, storable
from agents.runs.evidence import grounds_of, sources_of
from agents.runs.heartbeat import kept_alive
from agents.runs.journal import StoredJournal
from agents.runs.models import QUEUED, RUNNING, Run
from agents.runs.problems import follow_up
from agents.runs.prompting import Prompt
from tenants.accounts.actors import WORKER, Actor, Role
from tenants.audit.services import audited, record
from tenants.base.log_ids import note_ids
from tenants.base.scope import tenant_scope
from tenants.jobs.leases import Lease

logger = logging.getLogger(__name__)

_substitute = ContextVar[Callable[[Tool], Tool]]("substitute", default=lambda tool: tool)


@dataclass(frozen=True)
class Assignment:
    """What the application gives a run. The model can change none of it."""

    model: Model
    # Given the run, and the actor that its tools act as.
    tools: Callable[[Run, Actor], Sequence[Tool]]
    prompt: Prompt | None = None
    notes: tuple[Note, ...] = ()
    earlier: tuple[Exchange, ...] = ()
    facts: tuple[str, ...] = ()  # The first message holds these, and they count as evidence.
    # These checks run before the general verifier. Each may change how the run ends.
    checks: tuple[Check, ...] = ()


@contextmanager
def substituting_tools(substitute: Callable[[Tool], Tool]) -> Iterator[None]:
    """Lets an evaluation make a tool fail, or play back what it once returned."""
    token = _substitute.set(substitute)
    try:
        yield
    finally:
        _substitute.reset(token)


def drive(run: Run, assignment: Assignment, lease: Lease) -> None:
    note_ids(run_id=run.pk)
    Run.objects.filter(pk=run.pk, status=QUEUED).update(status=RUNNING)
    store = run.store
    # Whoever started the run is the proposer, but the run never has more than an operator's role.
    name = f"user:{run.started_by_id}" if run.started_by_id else "agent"
    actor = Actor(name, Role.OPERATOR, run.started_by_id, via=f"run:{run.pk}")
    authority = Authority(frozenset([store.code]), frozenset(Effect))
    instructions = assignment.prompt.for_store(store) if assignment.prompt else ""
    earlier = (*exchanges_before(run), *assignment.earlier)
    brief = Brief(run.task, instructions, assignment.notes, earlier, assignment.facts)

    def verify(result: FinalResult, history: Sequence[Entry]) -> FinalResult:
        grounds = grounds_of(run, brief, history)
        for check in (*assignment.checks, check_answer):
            if result.by_model:
                result = check(result, grounds)
        return result

    with tenant_scope(run.tenant_id, [store.pk]), kept_alive(lease):
        tools = list(map(_substitute.get(), assignment.tools(run, actor)))
        if not run.playbook:
            run.context = _context(brief, offered_tools(tools, authority))
            run.save(update_fields=["context"])
        result = Loop(
            model=assignment.model,
            tools=tools,
            authority=authority,
            verify=verify,
            journal=StoredJournal(run, actor, lease, {t.spec.name: t.spec.effect for t in tools}),
            limits=Limits(**run.limits),
            sleep=time.sleep,
            budget_left=micros_left if run.source == Run.Source.MODEL else lambda: None,
        ).run(brief)
    sources = []
    if result.by_model and result.ending in ANSWERED:
        sources = sources_of(storable(result.answer), run, grounds_of(run, brief, entries_of(run)))
    with audited():
        lease.confirm()
        end_run(WORKER, run.pk, result, sources)
    logger.info("Run ended as %s", result.ending.value)


def _context(brief: Brief, tools: Sequence[ToolSpec]) -> dict[str, Any]:
    return {
        "instructions": brief.instructions,
        "facts": throughout(brief.facts, storable),
        "earlier": [
            {"said": storable(earlier_message(past)), "replied": storable(past.replied)}
            for past in brief.earlier
        ],
        "tools": [
            {"name": t.name, "description": t.description, "parameters": t.schema} for t in tools
        ],
    }


def end_run(
    actor: Actor, run_id: UUID, result: FinalResult, sources: Sequence[dict[str, Any]] = ()
) -> bool:
    """Records how the run ended. Returns False if it had already ended."""
    with audited():
        run = Run.objects.filter(pk=run_id, status__in=(QUEUED, RUNNING)).first()
        if not run:
            return False
        run.status, run.code = result.ending.value, result.code
        run.answer, run.finished_at = storable(result.answer), timezone.now()
        run.citations, run.sources = list(result.citations), list(sources)
        run.save()
        record(actor, f"run.{result.ending}", run, code=result.code)
        follow_up(run)
    return True
