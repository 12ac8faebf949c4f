"""Mails last month's report to the members who get it, each on their own stores.

A member's month is committed before the mail server is called, and is given back only if the mail
is known not to have gone. So neither a lost reply nor a dead worker sends a report twice.
"""

from collections.abc import Collection
from datetime import date
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet

from orders.imports.queries import import_is_running, orders_are_partly_loaded
from orders.metrics.periods import last_day
from orders.sales.queries import data_runs_to
from orders.sync.queries import live_syncs
from portal.reports.rendering import RenderedReport
from portal.reports.report import last_month
from tenants.access.entering import entered_as, lacks_second_factor
from tenants.access.models import Member
from tenants.accounts.actors import WORKER, Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record
from tenants.base.mail import Undelivered, send_template
from tenants.base.scope import all_tenants, tenant_scope
from tenants.jobs.leases import Lease
from tenants.jobs.models import Job
from tenants.jobs.services import JobKind, enqueue

# A report waits for the month's last orders until this day, and then goes with what there is.
LATEST_DAY = 7
Status = Member.ReportStatus


def members_to_choose_for(actor: Actor) -> QuerySet[Member]:
    """An owner chooses for every member, and anyone else for themselves."""
    members = Member.objects.select_related("user", "tenant").order_by("user__email")
    return members if actor.has(Role.OWNER) else members.filter(user=actor.user_id)


def missed_last_report(members: QuerySet[Member]) -> QuerySet[Member]:
    return members.filter(report_month=last_month()).exclude(report_status=Status.SENT)


def choose_recipients(*, actor: Actor, chosen: Collection[Member], again: bool = False) -> None:
    """With `again`, those of them who may have missed the last report are owed it once more."""
    with audited():
        for member in missed_last_report(members_to_choose_for(actor)) if again else ():
            if member in chosen:
                _note(member, None, "")
                record(actor, "report.asked_again", member, user=member.user_id)
        for member in members_to_choose_for(actor):
            if member.gets_report != (member in chosen):
                member.gets_report = member in chosen
                member.save(update_fields=["gets_report"])
                facts = {"user": member.user_id, "monthly": member.gets_report}
                record(actor, "report.recipient_changed", member, **facts)


def queue_reports() -> None:
    if not settings.SENDS_MAIL:
        return
    for tenant_id in _tenants_with_recipients():
        with tenant_scope(tenant_id):
            is_queued = Job.objects.filter(task=REPORT_JOB.task).exists()
            if not is_queued and _members_due(last_month()):
                with transaction.atomic():
                    enqueue(REPORT_JOB, UUID(int=tenant_id))


def doubt_owed_reports() -> None:
    """A restore calls this, since whatever its backup still owes may have gone meanwhile."""
    for tenant_id in _tenants_with_recipients():
        with tenant_scope(tenant_id):
            month = last_month()
            _still_owed(month).update(report_month=month, report_status=Status.UNKNOWN)


def _tenants_with_recipients() -> set[int]:
    with all_tenants():
        return set(_recipients().values_list("tenant", flat=True))


def _recipients() -> QuerySet[Member]:
    return Member.objects.filter(gets_report=True, user__is_active=True, user__is_demo=False)


def _still_owed(month: date) -> QuerySet[Member]:
    owed = _recipients().filter(Q(report_month=None) | Q(report_month__lt=month))
    return owed.select_related("user", "tenant").order_by("pk")


def _members_due(month: date) -> list[Member]:
    return [member for member in _still_owed(month) if _is_due(member, month)]


def _is_due(member: Member, month: date) -> bool:
    if lacks_second_factor(member, member.user):
        return False
    with entered_as(member):
        ends = {store: day for store in Store.objects.all() if (day := data_runs_to(store))}
    if any(map(_is_loading, ends)):
        return False
    is_whole = all(
        day >= last_day(month) < store.today() and not orders_are_partly_loaded(store)
        for store, day in ends.items()
    )
    return bool(ends) and (is_whole or member.tenant.today().day >= LATEST_DAY)


def _is_loading(store: Store) -> bool:
    """The newest orders may come first, so the data can reach a month's end and lack most of it."""
    first_reads = live_syncs().filter(store=store, synced_at=None)
    return import_is_running(store) or any(sync.status == "running" for sync in first_reads)


def _mail_reports(lease: Lease) -> None:
    month = last_month()
    for member in _members_due(month) if settings.SENDS_MAIL else []:
        with entered_as(member):
            rendered = RenderedReport(month)
        file = (rendered.report.file_name, rendered.as_file(), "text/html")
        if not _begin(member, month, lease):
            continue
        status = Status.SENT
        try:
            context = {"member": member, "report": rendered.report}
            with entered_as(member):
                send_template(member.user.email, "mail/client_report.txt", context, [file])
        except Undelivered as undelivered:
            if not (undelivered.for_good or undelivered.may_have_arrived):
                # The scheduler's next round tries again.
                with audited():
                    _note(member, member.report_month, member.report_status)
                continue
            status = Status.REFUSED if undelivered.for_good else Status.UNKNOWN
        with audited():
            _note(member, month, status)
            facts = {"user": member.user_id, "month": f"{month:%Y-%m}", "status": status.value}
            record(WORKER, "report.mailed", member, **facts)


def _begin(member: Member, month: date, lease: Lease) -> bool:
    """Takes the member's month, unless their access has changed while the report was made."""
    with audited():
        lease.confirm()
        now = _still_owed(month).filter(pk=member.pk).first()
        if not (now and now.store_ids == member.store_ids and _is_due(now, month)):
            return False
        _note(member, month, Status.UNKNOWN)
    return True


def _note(member: Member, month: date | None, status: str) -> None:
    Member.objects.filter(pk=member.pk).update(report_month=month, report_status=status)


# Giving up loses nothing, since the scheduler queues whatever is still owed.
REPORT_JOB = JobKind("portal.mail_reports", "imports", _mail_reports, give_up=lambda _: None)
