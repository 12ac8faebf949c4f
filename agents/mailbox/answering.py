"""Gives a mail to the support desk, in a job of its own, since a model may take minutes."""

from uuid import UUID

from agents.mailbox.models import ReceivedMail
from agents.support.models import SupportMessage
from agents.support.services import answer
from tenants.accounts.actors import WORKER
from tenants.audit.queries import last_restore
from tenants.audit.services import audited
from tenants.jobs.leases import Lease
from tenants.jobs.services import JobKind


def _answer(lease: Lease) -> None:
    mail = ReceivedMail.objects.select_related("message__conversation").get(pk=lease.target)
    assert mail.message
    if not (mail.message.needs_answer and mail.message.conversation.address):
        return  # Someone has dealt with it, or its sender has been erased.
    if reason := _reason_to_leave(mail, mail.message):
        with audited():
            lease.confirm()
            ReceivedMail.objects.filter(pk=mail.pk).update(left_because=reason)
    else:
        answer(actor=WORKER, message=mail.message, has_files=mail.attachments.exists())


def _reason_to_leave(mail: ReceivedMail, message: SupportMessage) -> str:
    if (restored_at := last_restore()) and mail.arrived_at < restored_at:
        return ReceivedMail.LeftBecause.RESTORED
    if message.conversation.messages.filter(author=SupportMessage.Author.STAFF).exists():
        return ReceivedMail.LeftBecause.WITH_A_COLLEAGUE
    return ""


def _give_up(target: UUID) -> None:
    """The message still needs an answer, which keeps its conversation open for a person."""


ANSWER_JOB = JobKind("agents.answer_mail", "runs", _answer, give_up=_give_up)
