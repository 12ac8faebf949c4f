"""Sends a mailing's mails, and never sends one twice blindly.

A batch is checked and rendered together. Each mail is then committed as `sending` just before it
goes, so a worker that dies leaves only that one in doubt. The connector checks consent, the code
and the write-stop once more, at the last moment.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from agents.execution import executor
from agents.execution.outcomes import call_connector
from agents.ledger.models import Execution
from agents.mail import checks, outcomes
from agents.mail.marks import mark_sending, mark_sent
from agents.mail.models import Mail, Mailing
from agents.mail.progress import close_unsent, due_mails, rows_of, update_status
from agents.mail.queries import Status, mails_of
from agents.mail.rendering import templates_of
from orders.connectors.base import RemoteConnector
from orders.connectors.instructions import Instruction, Item
from orders.connectors.mail import SEND_MAIL, MailConnector, links_are_public
from orders.connectors.outcomes import Done, NotSent, Outcome, Unknown
from orders.connectors.registry import mail_connector_of
from tenants.audit.services import audited
from tenants.base.outbound import sending_while
from tenants.database.bulk import batches, update_rows
from tenants.database.locks import Lock, locked
from tenants.jobs.leases import Lease
from tenants.jobs.services import RESEND_AFTER, JobKind, Postponed

# A held mailing is looked at this often. Whatever lifts the hold wakes it sooner.
_WHILE_HELD = timedelta(minutes=1)
_LOOKED_UP_AT_ONCE = 20


def _send_mails(lease: Lease) -> None:
    mailing = Mailing.objects.get(pk=lease.target)
    with audited():
        lease.confirm()
        for mail in mails_of(mailing, Status.SENDING):  # The last holder of the lease left it.
            outcomes.record_unknown(mail, Unknown("worker_lost"), RemoteConnector.in_flight_seconds)
        update_status(mailing)
    if mailing.connection and not mailing.finished_at:
        Turn(mailing, mail_connector_of(mailing.connection), lease).run()
    if not mailing.finished_at:
        raise Postponed(_time_to_wait(mailing))


MAIL_JOB = JobKind("agents.send_mails", "executions", _send_mails)


class Turn:
    """A few seconds of one mailing's work. Then other jobs of the queue have their turn."""

    def __init__(self, mailing: Mailing, connector: MailConnector, lease: Lease) -> None:
        self.mailing, self.connector, self.lease = mailing, connector, lease
        self._ends: float | None = None
        self.templates = templates_of(mailing.execution, connector.postal_address)
        self.has_link = links_are_public() or not connector.adds_unsubscribe_link
        self.key_prefix = mailing.execution.key_prefix
        # Mails that were accepted are recorded with the next intent, which saves a disk write.
        self._accepted: list[tuple[Mail, Done]] = []

    def run(self) -> None:
        self._look_up()
        with self.connector.kept_open():
            while not self.mailing.held_for and self._send_batch() and self._has_time():
                pass
        with self._transaction(Lock.AUDIT):
            update_status(self.mailing)

    def _send_batch(self) -> bool:
        """Returns whether to go on with another."""
        if _not_before(self.mailing) > timezone.now() + timedelta(seconds=executor.TURN_SECONDS):
            return False
        with self._transaction(Lock.AUDIT):
            due = self._due()
            addresses = [mail.customer.email for mail in due]
            if not due or checks.would_have_a_dead_link(self.mailing, addresses):
                return False
            mails = self._rechecked(due)
        pace, may_go = self.connector.mails_per_minute, checks.last_check(self.mailing)
        for position, group in enumerate(batches(mails, 1 if pace else self.connector.batch_size)):
            if (pace or not position) and not self._wait_for_slot(60 / pace if pace else 0):
                return False
            with sending_while(may_go):
                if not (self._send(group) and self._has_time()):
                    return False
        return True

    def _due(self) -> list[Mail]:
        ids = list(due_mails(self.mailing).values_list("pk", flat=True))
        mails = Mail.objects.filter(pk__in=ids).select_related("customer", "receipt")
        objection = checks.objection(self.mailing.store.today())
        return list(mails.annotate(objection=objection).order_by("due_at", "pk"))

    def _rechecked(self, due: Sequence[Mail]) -> list[Mail]:
        """Skips the mails that must not go, and gives the others their address as it is now."""
        taken, skipped, mails = checks.already_mailed(self.mailing, due), defaultdict(list), []
        for mail in due:
            address, reason = mail.customer.email, mail.objection  # type: ignore[attr-defined]
            if mail.may_have_gone and address != mail.address:
                reason = "address_changed"
            if reason := reason or ("same_address" if address in taken else ""):
                skipped[reason].append(mail)
            else:
                mail.address = address
                taken.add(address)
                mails.append(mail)
        for reason, alike in skipped.items():
            close_unsent(rows_of(alike), Status.SKIPPED, reason)
        update_rows(Mail, ["address"], [(mail.pk, mail.address) for mail in mails])
        return mails

    def _wait_for_slot(self, gap: float) -> bool:
        """Takes the store's next moment to send, unless that is too far off to wait for here."""
        with self._transaction(Lock.AUDIT):
            slot = _not_before(self.mailing)
            if (slot - timezone.now()).total_seconds() > executor.TURN_SECONDS:
                return False
            if gap:
                following = slot + timedelta(seconds=gap)
                Mailing.objects.filter(pk=self.mailing.pk).update(not_before=following)
        time.sleep(max(0, (slot - timezone.now()).total_seconds()))
        return True

    def _send(self, group: Sequence[Mail]) -> bool:
        """Returns False if something has changed, so that the rest must be checked again."""
        rendered = {
            mail.receipt_id: self.templates[mail.receipt.arm].render_for(
                mail, mail.address, with_link=self.has_link
            )
            for mail in group
        }
        self.lease.keep_alive()
        with transaction.atomic():
            self._record_accepted()
            group = [mail for mail in group if mark_sending(mail)]
        if not group:  # They were cancelled since the batch was checked.
            return False

        request = Instruction(kind=SEND_MAIL, mails=rendered), self._items(group)
        answers = call_connector(self.connector.perform, [request], self.lease)

        accepted = [
            (mail, done) for mail in group if isinstance(done := answers[mail.receipt_id], Done)
        ]
        if len(accepted) == len(group):
            self._accepted = accepted
            return True
        with self._transaction(Lock.AUDIT, Lock.SALES):
            outcomes.record_outcomes(self.mailing, group, answers, self.connector.in_flight_seconds)
        return not (self.connector.connection.paused or any(map(_ends_the_turn, answers.values())))

    def _look_up(self) -> None:
        """Asks the other system about mails whose reply was lost, even while the rest are held."""
        due = mails_of(self.mailing, Status.UNKNOWN).filter(due_at__lte=timezone.now())
        if self.connector.connection.disconnected_at:
            with self._transaction():
                due.update(due_at=None)
        elif mails := list(due.select_related("receipt").order_by("due_at")[:_LOOKED_UP_AT_ONCE]):
            request = Instruction(kind=SEND_MAIL), self._items(mails)
            findings = call_connector(self.connector.look_up, [request], self.lease)
            with self._transaction(Lock.AUDIT, Lock.SALES):
                for mail in mails:
                    outcomes.record_finding(mail, findings[mail.receipt_id])

    def _items(self, mails: Sequence[Mail]) -> list[Item]:
        """A key names the customer and not the mail, so a restored backup keeps it."""
        return [
            Item(
                mail.receipt_id,
                mail.customer_id,
                mail.receipt.code,
                f"{self.key_prefix}{mail.customer_id}_mail",
                sent_at=mail.tried_at,
            )
            for mail in mails
        ]

    def _has_time(self) -> bool:
        """The clock starts after the first mail, since some servers take seconds to greet."""
        self._ends = self._ends or time.monotonic() + executor.TURN_SECONDS
        return time.monotonic() < self._ends

    @contextmanager
    def _transaction(self, *locks: Lock) -> Iterator[None]:
        with locked(*locks):
            self.lease.confirm()
            self._record_accepted()
            yield

    def _record_accepted(self) -> None:
        while self._accepted:
            mark_sent(*self._accepted.pop())


def _ends_the_turn(outcome: Outcome) -> bool:
    """True unless the outcome concerns that one address alone."""
    if isinstance(outcome, NotSent):
        return bool(outcome.retry_in) or not outcome.tried
    return isinstance(outcome, Unknown)


def _not_before(mailing: Mailing) -> datetime:
    """The pace holds for the connection, however many mailings share it."""
    sharing, now = Mailing.objects.filter(connection=mailing.connection_id), timezone.now()
    return max(now, sharing.aggregate(last=Max("not_before"))["last"] or now)


def _time_to_wait(mailing: Mailing) -> timedelta:
    now, times = timezone.now(), []
    for status in [Status.UNKNOWN] if mailing.held_for else [Status.UNKNOWN, Status.WAITING]:
        scheduled = mails_of(mailing, status).exclude(due_at=None).order_by("due_at")
        if due_at := scheduled.values_list("due_at", flat=True).first():
            times.append(due_at if status == Status.UNKNOWN else max(due_at, _not_before(mailing)))
    if mailing.execution.status == Execution.Status.RUNNING and not mailing.held_for:
        times.append(now + timedelta(seconds=1))  # The shop is confirming more codes.
    idle = _WHILE_HELD if mailing.held_for else RESEND_AFTER
    return max(timedelta(), min([idle, *(moment - now for moment in times)]))
