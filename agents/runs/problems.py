"""A schedule's problem: its latest run proposed nothing, failed, or could not start.

It stays until a later run proposes something, or someone dismisses it or stops the schedule.
"""

from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from agents.campaigns.signals import send_proposed_on_schedule
from agents.harness.types import Ending, Observation
from agents.runs.entries import entries_of
from agents.runs.models import NOBODY, Run, Schedule
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import audited, record

NO_PROBLEM: dict[str, Any] = {
    "problem_at": None,
    "problem_code": "",
    "problem": "",
    "told": [],
    "must_tell": False,
}


def schedules_with_a_problem() -> QuerySet[Schedule]:
    troubled = Schedule.objects.exclude(problem_at=None).filter(campaign__archived_at=None)
    troubled = troubled.select_related("store", "campaign")
    return troubled.order_by("-problem_at")


def note_problem(schedule: Schedule, code: str, detail: str) -> None:
    Schedule.objects.filter(pk=schedule.pk).update(
        problem_at=timezone.now(), problem_code=code, problem=detail, told=[], must_tell=True
    )


def dismiss_problem(*, actor: Actor, schedule: Schedule) -> None:
    actor.require(Role.OPERATOR)
    with audited():
        if Schedule.objects.filter(pk=schedule.pk).exclude(problem_at=None).update(**NO_PROBLEM):
            record(actor, "schedule.problem_dismissed", schedule)


def follow_up(run: Run) -> None:
    """Call this in the transaction that ends a run. Nothing follows if a person stepped in."""
    schedule = run.schedule
    if not schedule or schedule.stopped_at or run.status == Ending.CANCELLED.value:
        return
    if run.status != Ending.COMPLETED.value or not run.proposals:
        note_problem(schedule, *_what_went_wrong(run))
        return
    Schedule.objects.filter(pk=schedule.pk).update(**NO_PROBLEM)
    if schedule.campaign_id:
        send_proposed_on_schedule.send(Schedule, proposal_id=run.proposals[0])


def _what_went_wrong(run: Run) -> tuple[str, str]:
    if run.status == Ending.COMPLETED.value:
        return NOBODY, run.answer
    refused = [seen for seen in entries_of(run) if isinstance(seen, Observation) and seen.error]
    if refused:
        return str(refused[-1].error), refused[-1].data["detail"]
    return run.code or run.status, run.answer
