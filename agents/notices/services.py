"""Mails approvers about waiting proposals. One message covers all that are new."""

from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Min, Q, QuerySet
from django.utils import timezone

from agents.proposals.models import Proposal
from agents.proposals.queries import waiting_proposals
from tenants.access.models import Member
from tenants.accounts.actors import Role
from tenants.base.mail import Undelivered, send_template
from tenants.base.scope import all_tenants, tenant_scope
from tenants.jobs.leases import Lease
from tenants.jobs.models import Job
from tenants.jobs.services import JobKind, Postponed, enqueue

# A proposal that is decided sooner, by its proposer or by the policy, needs no message.
NOTIFY_AFTER = timedelta(minutes=2)
BETWEEN_MESSAGES = timedelta(minutes=30)
_RETRY_AFTER = timedelta(minutes=5)


def queue_notices() -> None:
    """Runs on a schedule and reads the waiting proposals, so it covers every way of proposing."""
    if not settings.SENDS_MAIL:
        return
    with all_tenants():
        waiting = waiting_proposals().filter(tenant__is_demo=False)
        tenant_ids = set(waiting.values_list("tenant", flat=True))
    for tenant_id in tenant_ids:
        with tenant_scope(tenant_id):
            # Each tenant has one job. If it is already waiting for the mail server, it is left
            # alone.
            target = UUID(int=tenant_id)
            is_queued = Job.objects.filter(task=NOTICE_JOB.task, target=target).exists()
            if not is_queued and _members_to_tell(timezone.now()):
                with transaction.atomic():
                    enqueue(NOTICE_JOB, target)


def _send_notices(lease: Lease) -> None:
    """A worker that dies between sending and noting it repeats that one message."""
    now, must_retry = timezone.now(), False
    for member in _members_to_tell(now) if settings.SENDS_MAIL else []:
        summary = _waiting_for(member).aggregate(count=Count("pk"), expiry=Min("expires_at"))
        if not summary["count"]:
            continue
        with transaction.atomic():
            lease.confirm()
        try:
            with timezone.override(member.tenant.zone):
                send_template(member.user.email, "mail/waiting.txt", {"member": member, **summary})
        except Undelivered as undelivered:
            if not undelivered.for_good:
                must_retry = True
                continue
        with transaction.atomic():
            Member.objects.filter(pk=member.pk).update(notified_at=now)
    if must_retry:
        raise Postponed(_RETRY_AFTER)


def _members_to_tell(now: datetime) -> list[Member]:
    rested = Member.objects.filter(
        Q(notified_at=None) | Q(notified_at__lte=now - BETWEEN_MESSAGES),
        role__in=(Role.APPROVER, Role.OWNER),
        user__is_active=True,
        user__is_demo=False,
        user__wants_mail=True,
    )
    return [m for m in rested.select_related("user", "tenant") if _has_news(m, now)]


def _has_news(member: Member, now: datetime) -> bool:
    news = _waiting_for(member).filter(created_at__lte=now - NOTIFY_AFTER)
    if member.notified_at:
        news = news.filter(created_at__gt=member.notified_at - NOTIFY_AFTER)
    # They know of what they proposed by hand, but not of what a run or a key did for them.
    return news.exclude(proposed_by=member.user_id, proposed_via="").exists()


def _waiting_for(member: Member) -> QuerySet[Proposal]:
    waiting = waiting_proposals()
    return waiting if member.store_ids is None else waiting.filter(store__in=member.store_ids)


# This avoids the executions queue, which a slow mail server must never delay.
NOTICE_JOB = JobKind("agents.send_notices", "runs", _send_notices)
