"""Mails a schedule's maker, and the store's approvers, when a run proposed nothing or failed."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction

from agents.runs.models import Schedule
from tenants.access.models import Member
from tenants.accounts.actors import Role
from tenants.base.mail import Undelivered, send_template
from tenants.base.scope import all_tenants, tenant_scope
from tenants.jobs.leases import Lease
from tenants.jobs.models import Job
from tenants.jobs.services import JobKind, Postponed, enqueue

_RETRY_AFTER = timedelta(minutes=5)


def queue_problem_notices() -> None:
    if not settings.SENDS_MAIL:
        return
    with all_tenants():
        queued = Job.objects.filter(task=PROBLEM_JOB.task).values("target")
        untold = Schedule.objects.filter(must_tell=True, tenant__is_demo=False)
        due = list(untold.exclude(pk__in=queued).values_list("tenant", "pk"))
    for tenant_id, pk in due:
        with tenant_scope(tenant_id), transaction.atomic():
            enqueue(PROBLEM_JOB, pk)


def _send(lease: Lease) -> None:
    """A worker that dies between sending and noting it repeats that one message."""
    schedule = Schedule.objects.filter(pk=lease.target, must_tell=True).first()
    if not (schedule and settings.SENDS_MAIL):
        return
    same_problem = Schedule.objects.filter(pk=schedule.pk, problem_at=schedule.problem_at)
    must_retry = False
    for member in _members_to_tell(schedule):
        with transaction.atomic():
            lease.confirm()
        try:
            context = {"member": member, "schedule": schedule}
            send_template(member.user.email, "mail/schedule_problem.txt", context)
        except Undelivered as undelivered:
            if not undelivered.for_good:
                must_retry = True
                continue
        schedule.told.append(member.pk)
        with transaction.atomic():
            same_problem.update(told=schedule.told)
    if must_retry:
        raise Postponed(_RETRY_AFTER)
    with transaction.atomic():
        same_problem.update(must_tell=False)


def _members_to_tell(schedule: Schedule) -> list[Member]:
    def is_concerned(member: Member) -> bool:
        role = Role.OPERATOR if member.user_id == schedule.created_by_id else Role.APPROVER
        return member.covers(Member(role=role, store_ids=[schedule.store_id]))

    members = Member.objects.filter(
        user__is_active=True, user__is_demo=False, user__wants_mail=True
    ).exclude(pk__in=schedule.told)
    return list(filter(is_concerned, members.select_related("user", "tenant")))


PROBLEM_JOB = JobKind("agents.send_problem_notices", "runs", _send)
