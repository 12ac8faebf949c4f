"""Playbooks and campaigns that run by themselves. Like any run, they only propose."""

import logging
from datetime import date, timedelta
from typing import Any

from django.utils import timezone

from agents.actions.coupon import IssueCoupon
from agents.campaigns.models import Campaign
from agents.campaigns.services import require_active
from agents.controls.policy import current_policy
from agents.proposals.arms import Arm
from agents.proposals.services import require_allowed
from agents.runs.models import ACCESS_LOST, Schedule
from agents.runs.problems import NO_PROBLEM, note_problem
from agents.runs.services import default_coupon, require_playbook, start_playbook, start_send
from tenants.access.models import Member
from tenants.accounts.actors import COMMAND_LINE, WORKER, Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict, Refusal, invalid
from tenants.base.scope import all_tenants, tenant_scope

logger = logging.getLogger(__name__)

LONGEST_INTERVAL = 366
_NOT_STARTED = "not_started"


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
    coupon = IssueCoupon(kind="issue_coupon", amount_minor=amount_minor or default_coupon(store))
    with audited():
        require_allowed(store, [Arm("", coupon)], current_policy())
        return _create(
            actor, store, every_days, first_on, playbook=playbook, amount_minor=amount_minor
        )


def schedule_campaign(
    *, actor: Actor, campaign: Campaign, every_days: int = 7, first_on: date | None = None
) -> Schedule:
    actor.require(Role.OPERATOR)
    with audited():
        require_active(campaign)
        require_allowed(campaign.store, campaign.parsed_arms, current_policy())
        if campaign.schedules.filter(stopped_at=None).exists():
            raise Conflict("already_scheduled", "This campaign has a schedule. Stop that first.")
        campaign.schedules.update(**NO_PROBLEM)
        return _create(actor, campaign.store, every_days, first_on, campaign=campaign)


def schedule_of(campaign: Campaign) -> Schedule | None:
    """Its newest schedule, which may have stopped. No older one is active."""
    return campaign.schedules.order_by("created_at").last()


def _create(
    actor: Actor, store: Store, every_days: int, first_on: date | None, **what: Any
) -> Schedule:
    if not 1 <= every_days <= LONGEST_INTERVAL:
        raise invalid(f"every_days: give a number from 1 to {LONGEST_INTERVAL}.")
    schedule = Schedule.objects.create(
        store=store,
        every_days=every_days,
        next_on=_first_run(first_on or store.today(), every_days, store.today()),
        created_by_id=actor.user_id,
        **what,
    )
    record(actor, "schedule.created", schedule, playbook=schedule.playbook, every_days=every_days)
    return schedule


def _first_run(first_on: date, every_days: int, today: date) -> date:
    """A day that has passed sets the rhythm, and is not made up for by a run at once.

    The store's yesterday still runs at once, since it may be today where the caller is.
    """
    if first_on >= today - timedelta(1):
        return first_on
    return today + timedelta((first_on - today).days % every_days)


def stop_schedule(*, actor: Actor, schedule: Schedule, reason: str = "") -> None:
    actor.require(Role.OPERATOR)
    with audited():
        running = Schedule.objects.filter(pk=schedule.pk, stopped_at=None)
        if running.update(stopped_at=timezone.now(), stop_reason=reason, **NO_PROBLEM):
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
            # It is tried again every minute, but people are told once.
            if schedule.problem_code != _NOT_STARTED:
                with tenant_scope(schedule.tenant_id), audited():
                    note_problem(schedule, _NOT_STARTED, "Its run could not start. See the log.")


def _start(schedule: Schedule) -> None:
    """Days that were missed make one run, and the schedule keeps its weekday."""
    periods = (schedule.store.today() - schedule.next_on).days // schedule.every_days + 1
    unclaimed = Schedule.objects.filter(pk=schedule.pk, next_on=schedule.next_on, stopped_at=None)
    if not unclaimed.update(next_on=schedule.next_on + timedelta(periods * schedule.every_days)):
        return
    if not (actor := _its_maker(schedule)):
        reason = "Whoever made it may no longer propose for this store."
        stop_schedule(actor=WORKER, schedule=schedule, reason=reason)
        note_problem(schedule, ACCESS_LOST, reason)
        return
    try:
        with audited():
            _start_run(actor, schedule)
    except Refusal as refusal:
        note_problem(schedule, refusal.code, refusal.detail)


def _start_run(actor: Actor, schedule: Schedule) -> None:
    if schedule.campaign_id:
        start_send(actor=actor, schedule=schedule)
    else:
        start_playbook(
            actor=actor,
            store=schedule.store,
            playbook=schedule.playbook,
            amount_minor=schedule.amount_minor,
            schedule=schedule,
        )


def _its_maker(schedule: Schedule) -> Actor | None:
    """The maker counts as the proposer, so the schedule lasts only as long as their access."""
    if schedule.created_by_id is None:
        return COMMAND_LINE
    member = Member.objects.filter(user=schedule.created_by_id, user__is_active=True).first()
    if member and member.covers(Member(role=Role.OPERATOR, store_ids=[schedule.store_id])):
        return Actor.for_user(member.user_id, member.role, via=f"schedule:{schedule.pk}")
    return None
