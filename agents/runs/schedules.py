"""Playbooks that run by themselves. Like any run, they only propose."""

import logging
from datetime import date, timedelta

from django.utils import timezone

from agents.runs.models import Schedule
from agents.runs.services import require_playbook, start_playbook
from tenants.access.models import Member
from tenants.accounts.actors import COMMAND_LINE, WORKER, Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record
from tenants.base.refusals import invalid
from tenants.base.scope import all_tenants, tenant_scope

logger = logging.getLogger(__name__)

LONGEST_INTERVAL = 366


def schedule_playbook(
    *,
    actor: Actor,
    store: Store,
    playbook: str,
    every_days: int = 7,
    first_on: date | None = None,
    amount_minor: int | None = None,
) -> Schedule:
    actor.require(Role.OPERATOR)
    require_playbook(playbook)
    if not 1 <= every_days <= LONGEST_INTERVAL:
        raise invalid(f"every_days: give a number from 1 to {LONGEST_INTERVAL}.")
    with audited():
        schedule = Schedule.objects.create(
            store=store,
            playbook=playbook,
            every_days=every_days,
            next_on=first_on or store.today(),
            amount_minor=amount_minor,
            created_by_id=actor.user_id,
        )
        record(actor, "schedule.created", schedule, playbook=playbook, every_days=every_days)
    return schedule


def stop_schedule(*, actor: Actor, schedule: Schedule, reason: str = "") -> None:
    actor.require(Role.OPERATOR)
    with audited():
        running = Schedule.objects.filter(pk=schedule.pk, stopped_at=None)
        if running.update(stopped_at=timezone.now(), stop_reason=reason):
            record(actor, "schedule.stopped", schedule)
    schedule.refresh_from_db()


def start_due_playbooks() -> None:
    # In some stores' time zones it is already tomorrow.
    latest_day = timezone.now().date() + timedelta(1)
    with all_tenants():
        soon = Schedule.objects.filter(stopped_at=None, next_on__lte=latest_day)
        due = [s for s in soon.select_related("store") if s.next_on <= s.store.today()]
    for schedule in due:
        try:
            with tenant_scope(schedule.tenant_id), audited():
                _start(schedule)
        except Exception:
            logger.exception("The schedule %s did not start; the others go on", schedule.pk)


def _start(schedule: Schedule) -> None:
    """Days that were missed make one run, and the schedule keeps its weekday."""
    periods = (schedule.store.today() - schedule.next_on).days // schedule.every_days + 1
    unclaimed = Schedule.objects.filter(pk=schedule.pk, next_on=schedule.next_on, stopped_at=None)
    if not unclaimed.update(next_on=schedule.next_on + timedelta(periods * schedule.every_days)):
        return
    if actor := _its_maker(schedule):
        start_playbook(
            actor=actor,
            store=schedule.store,
            playbook=schedule.playbook,
            amount_minor=schedule.amount_minor,
        )
    else:
        reason = "Whoever made it may no longer propose for this store."
        stop_schedule(actor=WORKER, schedule=schedule, reason=reason)


def _its_maker(schedule: Schedule) -> Actor | None:
    """The maker counts as the proposer, so the schedule lasts only as long as their access."""
    if schedule.created_by_id is None:
        return COMMAND_LINE
    member = Member.objects.filter(user=schedule.created_by_id, user__is_active=True).first()
    if member and member.covers(Member(role=Role.OPERATOR, store_ids=[schedule.store_id])):
        return Actor.for_user(member.user_id, member.role, via=f"schedule:{schedule.pk}")
    return None
