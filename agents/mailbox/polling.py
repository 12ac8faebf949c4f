"""Reads each mailbox's new mail. A mail and the cursor that passes it commit together.

When the server renumbers its mails, the recent ones are read again, and those that were taken
are known by their fingerprints.
"""

import time
from datetime import timedelta

from django.utils import timezone

from agents.mailbox import alarms
from agents.mailbox.intake import is_history, take
from agents.mailbox.models import MailboxCursor
from orders.connectors.failures import Declined, Failure
from orders.connectors.mailbox import imap
from orders.connectors.mailbox.connector import MailboxConnector
from orders.connectors.mailbox.form import account_of
from orders.connectors.mailbox.parsing import parse
from orders.connectors.models import Connection
from orders.connectors.queries import live_connections
from tenants.audit.services import audited
from tenants.base.digests import digest_of
from tenants.base.scope import all_tenants, tenant_scope
from tenants.jobs.leases import Lease
from tenants.jobs.models import Job
from tenants.jobs.services import JobKind, Postponed, enqueue

TURN_SECONDS = 5
MOST_FAILURES = 5
_SEARCHED_AGAIN = timedelta(days=31)
# A wrong password is tried seldom, or the server would lock the account.
_AFTER_AN_OUTAGE, _AFTER_A_REFUSAL = timedelta(minutes=2), timedelta(minutes=30)


def queue_polls() -> None:
    """Skips a job that is already queued, since enqueuing again would take its worker's lease."""
    queued = Job.objects.filter(task=POLL_JOB.task)
    with all_tenants():
        mailboxes = live_connections().filter(kind=MailboxConnector.kind)
        due = list(mailboxes.exclude(pk__in=queued.values("target")).values_list("tenant", "pk"))
    for tenant_id, pk in due:
        with tenant_scope(tenant_id), audited():
            if not queued.filter(target=pk).exists():
                enqueue(POLL_JOB, pk)


def _poll(lease: Lease) -> None:
    if not (connection := live_connections().filter(pk=lease.target).first()):
        return
    connector = MailboxConnector(connection)
    cursor, _ = MailboxCursor.objects.get_or_create(connection=connection, store=connection.store)
    try:
        if fault := connector.fault_in_secrets():
            raise Declined(fault.code, fault.detail)
        with connector.inbox() as inbox:
            _read(inbox, connection, cursor, lease)
    except Failure as failure:
        needs_a_person = isinstance(failure, Declined)
        with audited():
            lease.confirm()
            cursor.failures = cursor.failures + 1 if cursor.problem == failure.reason else 1
            cursor.problem = failure.reason
            cursor.save()
            if needs_a_person or cursor.failures > MOST_FAILURES:
                alarms.cannot_read(connection, failure.detail or imap.explain(failure))
        raise Postponed(_AFTER_A_REFUSAL if needs_a_person else _AFTER_AN_OUTAGE) from None


POLL_JOB = JobKind("agents.poll_mailbox", "imports", _poll)


def _read(inbox: imap.Inbox, connection: Connection, cursor: MailboxCursor, lease: Lease) -> None:
    numbering = digest_of([account_of(connection.settings), inbox.uid_validity])
    if cursor.numbering != numbering:
        cursor.numbering, cursor.last_uid = numbering, 0
        cursor.search_from = ((cursor.read_at or connection.created_at) - _SEARCHED_AGAIN).date()
    newest, turn_ends = inbox.newest() or 0, time.monotonic() + TURN_SECONDS
    for entry in inbox.entries(cursor.last_uid, cursor.search_from):
        if is_history(connection, entry, entry.stored_at):
            cursor.last_uid = entry.uid
            continue
        try:
            raw, is_skipped = inbox.fetch(entry.uid), False
        except Failure:
            if cursor.problem != imap.UNREADABLE_MAIL or cursor.failures < MOST_FAILURES:
                raise
            raw, is_skipped = None, True
        mail = None if raw is None else parse(raw)
        with audited():
            cursor.last_uid = entry.uid
            _note_progress(connection, cursor, lease)
            if mail:
                take(connection, entry, mail)
            elif is_skipped:
                alarms.skipped_a_mail(connection, entry)
        if is_skipped or time.monotonic() > turn_ends:
            raise Postponed(timedelta())
    with audited():
        cursor.last_uid = max(cursor.last_uid, newest)
        cursor.read_at, cursor.search_from = timezone.now(), None
        _note_progress(connection, cursor, lease)


def _note_progress(connection: Connection, cursor: MailboxCursor, lease: Lease) -> None:
    lease.confirm()
    if cursor.problem:
        alarms.can_read_again(connection)
    cursor.problem, cursor.failures = "", 0
    cursor.save()
