"""What a person can say about a mailing that waits for them."""

from django.db.models import QuerySet
from django.utils import timezone

from agents.execution.decisions import Decision, nothing_to_decide
from agents.ledger.models import Execution
from agents.mail import checks
from agents.mail.models import Mail, Mailing
from agents.mail.progress import explained, update_status
from agents.mail.queries import Status, mails_awaiting_codes, mails_of, mails_to_decide
from orders.connectors.models import ConnectionRole
from orders.connectors.queries import connection_of
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict
from tenants.jobs.services import wake_jobs


def mailing_of(execution: Execution) -> Mailing:
    if mailing := Mailing.objects.filter(execution=execution).first():
        return mailing
    when = "" if execution.finished_at else " so far"
    raise Conflict("no_mails", f"This send has no mails{when}.")


def confirm_codes_loaded(*, actor: Actor, execution: Execution) -> None:
    """A person's word stands in for the shop's, where there is no shop connection."""
    actor.require(Role.OPERATOR)
    with audited():
        mailing = mailing_of(execution)
        if mailing.codes_loaded_at:
            return
        if not mailing.execution.finished_at:
            raise Conflict("execution_not_finished", "Not every code has been made yet. Wait.")
        if not (count := mails_awaiting_codes(mailing).update(due_at=timezone.now())):
            raise Conflict("no_codes_to_load", "No mail is waiting for its code to be loaded.")
        mailing.codes_loaded_at = timezone.now()
        mailing.save(update_fields=["codes_loaded_at"])
        record(actor, "codes.loaded", execution, count=count)
        _go_on(actor, mailing)


def release_mails(*, actor: Actor, execution: Execution, held_for: str) -> None:
    """Lifts one of the two holds under which people may have been mailed in another way.

    The caller names it, so that a repeated request cannot lift a hold that nobody has seen.
    """
    actor.require(Role.APPROVER)
    with audited():
        mailing = mailing_of(execution)
        can_be_lifted = held_for in (checks.RESTORED, checks.NO_CONNECTION)
        if mailing.finished_at or not can_be_lifted or checks.reason_to_hold(mailing) != held_for:
            raise Conflict("not_held_for_that", "The mails are not held for that. Read them again.")
        if held_for == checks.RESTORED:
            mailing.released_at = timezone.now()
        else:
            _move_to_the_current_connection(mailing)
        mailing.save(update_fields=["released_at", "connection"])
        record(actor, "mailing.released", execution, held_for=held_for)
        _go_on(actor, mailing)


def decide_mails(
    *, actor: Actor, mailing: Mailing, mail: Mail | None = None, decision: Decision, note: str = ""
) -> int:
    """Records what a person found out about one unknown mail, or about all of a mailing's."""
    actor.require(Role.APPROVER)
    with audited():
        mailing.refresh_from_db()
        if decision == "send_again" and mailing.cancelled_for:
            raise Conflict(
                "execution_cancelled", "Nothing more is sent for this. Say whether it happened."
            )
        undecided = mails_to_decide().filter(mailing=mailing)
        count = _decide(undecided.filter(pk=mail.pk) if mail else undecided, decision, note)
        if not count:
            pending = Mail.objects.filter(
                mailing=mailing, status=Status.UNKNOWN, due_at__isnull=False
            )
            raise nothing_to_decide((pending.filter(pk=mail.pk) if mail else pending).exists())
        record(actor, "mail.decided", mail or mailing.execution, decision=decision, count=count)
        _go_on(actor, mailing)
    return count


def _decide(mails: QuerySet[Mail], decision: Decision, note: str) -> int:
    status, reason = {
        "happened": (Status.SENT, "confirmed_by_a_person"),
        "did_not_happen": (Status.FAILED, "ruled_out_by_a_person"),
        "send_again": (Status.WAITING, "sent_again_by_a_person"),
    }[decision]
    due_at = timezone.now() if status == Status.WAITING else None
    return mails.update(
        status=status, due_at=due_at, failed_tries=0, may_have_gone=False, **explained(reason, note)
    )


def _move_to_the_current_connection(mailing: Mailing) -> None:
    mailing.connection = connection_of(mailing.store, ConnectionRole.MAIL)
    if not mailing.connection:
        raise Conflict("no_mail_connection", "Ask an owner to add a mail connection first.")
    # The new connection knows nothing of what the old one may have sent.
    repeats = mails_of(mailing, Status.WAITING).filter(may_have_gone=True)
    for in_doubt in (repeats, mails_of(mailing, Status.UNKNOWN)):
        in_doubt.update(status=Status.UNKNOWN, due_at=None)


def _go_on(actor: Actor, mailing: Mailing) -> None:
    update_status(mailing, actor)
    wake_jobs()
