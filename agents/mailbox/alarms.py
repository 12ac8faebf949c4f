"""Tells the staff, in the inbox, what the mailbox cannot do. An alarm ends with its cause."""

from agents.escalations.models import Escalation
from agents.escalations.services import escalate, mark_resolved
from agents.mailbox.models import ReplyMail
from agents.support.conversations import update_status
from agents.support.models import Conversation
from orders.connectors.mailbox.imap import Entry
from orders.connectors.models import Connection
from tenants.accounts.actors import WORKER, Actor

_UNREAD, _HELD = "mailbox_not_read", "replies_held"


def cannot_read(connection: Connection, advice: str) -> None:
    _raise(connection, _UNREAD, f"The support mailbox cannot be read. {advice}")


def can_read_again(connection: Connection) -> None:
    _end(WORKER, "The mailbox is being read again.", store=connection.store_id, code=_UNREAD)


def skipped_a_mail(connection: Connection, entry: Entry) -> None:
    when = f"{entry.stored_at:%Y-%m-%d %H:%M:%S} UTC"
    reason = f"The mail server does not hand over the mail of {when}. Open it in the mailbox."
    _raise(connection, "mail_skipped", reason)


def cannot_send(connection: Connection) -> None:
    reason = "Replies by mail are held. The mailbox's page, under Settings › Connections, says why."
    _raise(connection, _HELD, reason)


def can_send_again(connection: Connection) -> None:
    _end(WORKER, "Replies are going out again.", store=connection.store_id, code=_HELD)


def not_delivered(mail: ReplyMail) -> None:
    reason = "A reply did not reach the customer."
    if mail.status == ReplyMail.Status.UNKNOWN:
        reason = "A reply may or may not have been sent. Look in your mail provider's log."
    escalate(
        actor=WORKER,
        store=mail.store,
        code=f"reply_{mail.status}",
        reason=reason,
        customer=mail.message.conversation.customer,
        source=f"reply:{mail.pk}",
        conversation_id=mail.message.conversation_id,
    )


def delivery_decided(actor: Actor, mail: ReplyMail, note: str) -> None:
    _end(actor, note, Conversation.Status.WAITING, store=mail.store_id, source=f"reply:{mail.pk}")


def _raise(connection: Connection, code: str, reason: str) -> None:
    source = f"mailbox:{connection.pk}"
    escalate(actor=WORKER, store=connection.store, code=code, reason=reason, source=source)


def _end(actor: Actor, note: str, then: str = Conversation.Status.DONE, **which: object) -> None:
    for escalation in Escalation.objects.filter(status=Escalation.Status.OPEN, **which):
        mark_resolved(actor, escalation, note)
        assert escalation.conversation
        update_status(escalation.conversation, then)
