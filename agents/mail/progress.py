"""Closes mails, and keeps a mailing's counts and status in step with them.

Call these under the audit lock.
"""

from collections.abc import Iterable

from django.db.models import Count, QuerySet
from django.utils import timezone

from agents.harness.redaction import without_contacts
from agents.mail import checks
from agents.mail.marks import printable
from agents.mail.models import Mail, Mailing
from agents.mail.queries import Status, mails_awaiting_codes, mails_of
from orders.connectors.mail import NO_PUBLIC_ADDRESS
from orders.segments.queries import is_retracted
from tenants.accounts.actors import WORKER, Actor
from tenants.audit.services import record
from tenants.database.bulk import any_of

BATCH_SIZE = 100
_OPEN = (Status.WAITING, Status.SENDING, Status.UNKNOWN)


def rows_of(mails: Iterable[Mail]) -> QuerySet[Mail]:
    return Mail.objects.filter(any_of("id", [mail.pk for mail in mails]))


def explained(reason: str, detail: str = "") -> dict[str, str]:
    """The other system's words are cleaned and shortened. They often quote the address."""
    words = without_contacts(" ".join(detail.split()))
    return {"reason": printable(reason, 40), "detail": printable(words, 300)}


def close_unsent(mails: QuerySet[Mail], status: str, reason: str, detail: str = "") -> None:
    """A mail whose earlier try may have arrived is not called unsent. A person decides it."""
    closed = {"due_at": None, **explained(reason, detail)}
    mails.filter(may_have_gone=False).update(status=status, **closed)
    mails.filter(may_have_gone=True).update(status=Status.UNKNOWN, **closed)


def due_mails(mailing: Mailing) -> QuerySet[Mail]:
    due = mails_of(mailing, Status.WAITING).filter(due_at__lte=timezone.now())
    return due.order_by("due_at", "pk")[:BATCH_SIZE]


def update_status(mailing: Mailing, actor: Actor = WORKER) -> None:
    mailing.refresh_from_db()
    before, waiting = (mailing.status, mailing.held_for), mails_of(mailing, Status.WAITING)
    mailing.cancelled_for = mailing.cancelled_for or _reason_to_cancel(mailing)
    if mailing.cancelled_for:
        close_unsent(waiting, Status.SKIPPED, "cancelled")
    mailing.held_for = _reason_to_wait(mailing) if waiting.exists() else ""
    if mailing.held_for:
        _skip_what_has_lapsed(mailing)

    by_status = dict(mailing.mails.values_list("status").annotate(count=Count("pk")))
    mailing.counts = {status: by_status.get(status, 0) for status in Status.values}
    if Status.WAITING not in by_status:
        mailing.held_for = ""
    more_may_come = not (mailing.execution.finished_at or mailing.cancelled_for)
    if not (mailing.finished_at or more_may_come or by_status.keys() & _OPEN):
        mailing.finished_at = timezone.now()
    mailing.save(update_fields=["counts", "held_for", "cancelled_for", "finished_at"])
    if (mailing.status, mailing.held_for) != before:
        event = f"mailing.{mailing.status}"
        record(actor, event, mailing.execution, held_for=mailing.held_for, **mailing.counts)


def _reason_to_cancel(mailing: Mailing) -> str:
    if is_retracted(mailing.execution.proposal.campaign_snapshot):
        return "import_reverted"
    return mailing.execution.cancelled_for


def _reason_to_wait(mailing: Mailing) -> str:
    if reason := checks.reason_to_hold(mailing):
        return reason
    if not (addresses := list(due_mails(mailing).values_list("customer__email", flat=True))):
        return checks.CODES_NOT_LOADED if mails_awaiting_codes(mailing).exists() else ""
    return NO_PUBLIC_ADDRESS if checks.would_have_a_dead_link(mailing, addresses) else ""


def _skip_what_has_lapsed(mailing: Mailing) -> None:
    """So that a mailing which nobody attends to ends by itself."""
    waiting = mails_of(mailing, Status.WAITING).annotate(lapse=checks.lapse(mailing.store.today()))
    for reason in set(waiting.exclude(lapse="").values_list("lapse", flat=True).distinct()):
        close_unsent(waiting.filter(lapse=reason), Status.SKIPPED, reason)
