"""Records what a connector answered about a mail, on a try or on a look-up."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from django.db.models import Sum
from django.utils import timezone

from agents.execution.outcomes import LONGEST_PAUSE, MAX_TRIES, RETRY_WAITS, pause_after
from agents.execution.reconciler import LOOK_WAITS
from agents.mail.marks import mark_sent, printable
from agents.mail.models import Mail, Mailing
from agents.mail.progress import close_unsent, explained
from agents.mail.queries import Status, mails_of
from agents.mail.unsubscribing import suppress
from orders.connectors.mail import ADDRESS_REFUSED, DEFERRED, NO_CONSENT
from orders.connectors.outcomes import Done, Finding, NotSent, Outcome, Refused, Repeatable, Unknown
from orders.connectors.upkeep import pause_connection

_LONG_OUTAGE = sum(RETRY_WAITS)
_UNSENT = (Status.WAITING, Status.SENDING)


def record_outcomes(
    mailing: Mailing, mails: Sequence[Mail], outcomes: Mapping[int, Outcome], look_in: float
) -> None:
    """Call it under the audit and sales locks, since it may suppress an address."""
    # A connector that has paused itself has judged the fault, which may be with one mail alone.
    is_paused = bool(mailing.connection and mailing.connection.paused)
    for mail in mails:
        match outcome := outcomes[mail.receipt_id]:
            case Done():
                mark_sent(mail, outcome)
            case Refused():
                _record_refusal(mail, outcome)
            case Unknown():
                record_unknown(mail, outcome, look_in)
            case NotSent(tried=False):
                Mail.objects.filter(pk=mail.pk).update(status=Status.WAITING)
            case NotSent() if not is_paused and _is_a_long_outage(mailing, mail, outcome):
                _leave_to_a_person(mailing, mail, outcome.reason)
            case NotSent():
                _try_again(mail, outcome.reason)
    if pause := pause_after(outcomes.values(), if_none_tried=1):
        Mailing.objects.filter(pk=mailing.pk).update(not_before=_in(pause))


def record_finding(mail: Mail, finding: Finding) -> None:
    """Needs the same locks as `record_outcomes`."""
    match finding:
        case Done():
            mark_sent(mail, finding)
        case Refused():
            _record_refusal(mail, finding)
        case Unknown():
            wait = LOOK_WAITS[mail.looks] if mail.looks < len(LOOK_WAITS) else None
            record_unknown(mail, finding, wait, looks=mail.looks + 1)
        case Repeatable():
            Mail.objects.filter(pk=mail.pk).update(may_have_gone=True)
            _try_again(mail, "no_reply")
        case _:
            _try_again(mail, "not_received")


def record_unknown(mail: Mail, unknown: Unknown, look_in: float | None, looks: int = 0) -> None:
    due_at = None if unknown.final or look_in is None else _in(look_in)
    # A look-up that cannot tell has nothing to add to the reason why the reply was lost.
    why = {} if looks else explained(unknown.reason, unknown.detail)
    if unknown.reference:
        why["reference"] = printable(unknown.reference, 200)
    Mail.objects.filter(pk=mail.pk).update(status=Status.UNKNOWN, due_at=due_at, looks=looks, **why)


def _record_refusal(mail: Mail, refused: Refused) -> None:
    status = Status.SKIPPED if refused.reason == NO_CONSENT else Status.FAILED
    close_unsent(Mail.objects.filter(pk=mail.pk), status, refused.reason, refused.detail)
    if refused.reason == ADDRESS_REFUSED:
        suppress(mail)


def _try_again(mail: Mail, reason: str) -> None:
    row, tries = Mail.objects.filter(pk=mail.pk), mail.failed_tries + 1
    row.update(failed_tries=tries)
    if tries < MAX_TRIES:
        row.update(status=Status.WAITING, due_at=_in(RETRY_WAITS[tries - 1]), **explained(reason))
    else:
        close_unsent(row, Status.FAILED, reason, f"Given up after {tries} tries.")


def _is_a_long_outage(mailing: Mailing, mail: Mail, unsent: NotSent) -> bool:
    """A long list takes weeks to give one mail all its tries, so their waits are added up too."""
    if unsent.reason == DEFERRED:
        return False
    if mail.failed_tries + 1 >= MAX_TRIES:
        return True
    if not unsent.retry_in:
        return False
    tries = mailing.mails.filter(status__in=_UNSENT).aggregate(all=Sum("failed_tries"))["all"] or 0
    waited = tries * min(unsent.retry_in, LONGEST_PAUSE)
    accepted = mails_of(mailing, Status.SENT).filter(tried_at__gte=_in(-_LONG_OUTAGE))
    return waited >= _LONG_OUTAGE and not accepted.exists()


def _leave_to_a_person(mailing: Mailing, mail: Mail, reason: str) -> None:
    """Failing would drop the mails in silence. A pause keeps them, and shows on Home."""
    assert mailing.connection
    Mail.objects.filter(pk=mail.pk).update(status=Status.WAITING)
    mails_of(mailing, Status.WAITING).filter(failed_tries__gt=0).update(failed_tries=0)
    detail = "It has taken no mail for hours. Check the connection to go on."
    pause_connection(mailing.connection, reason, detail)


def _in(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=seconds)
