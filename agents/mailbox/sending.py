"""Mails each reply of a mail conversation, to that conversation's address and never twice blindly.

A reply is committed as `sending` before it goes. If the worker then dies or the server's answer
is lost, a person decides, since SMTP cannot be asked whether a mail went.
"""

import re
from datetime import timedelta
from typing import Any

from django.utils import timezone

from agents.controls.write_stop import stop_state
from agents.execution.decisions import Decision
from agents.execution.outcomes import MAX_TRIES, RETRY_WAITS
from agents.mailbox import alarms
from agents.mailbox.models import ReceivedMail, ReplyMail
from agents.support.models import Conversation, SupportMessage
from orders.connectors.mailbox.connector import MailboxConnector
from orders.connectors.mailbox.headers import message_ids_in
from orders.connectors.mailbox.parsing import Bounce
from orders.connectors.models import Connection, ConnectionRole
from orders.connectors.outcomes import Done, NotSent, Outcome, Refused, Unknown
from orders.connectors.queries import connection_of
from orders.connectors.smtp.addresses import domain_of
from orders.connectors.smtp.message import message_id, text_header
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store
from tenants.audit.queries import last_restore
from tenants.audit.services import audited, record
from tenants.base.outbound import sending_until, sending_while
from tenants.base.refusals import Conflict
from tenants.jobs.leases import Lease
from tenants.jobs.services import JobKind, Postponed, enqueue

Status = ReplyMail.Status

WRITE_STOP, EARLIER_REPLY = "write_stop", "earlier_reply"
# A held reply is looked at this often. Whatever lifts the hold wakes it sooner.
_WHILE_HELD, _BEHIND_ANOTHER = timedelta(minutes=1), timedelta(seconds=5)


def queue_reply(*, message: SupportMessage, in_answer_to: SupportMessage | None, **_: Any) -> None:
    if message.conversation.channel != Conversation.Channel.MAIL:
        return
    theirs = ReceivedMail.objects.filter(message__conversation=message.conversation_id)
    answered = theirs.filter(message=in_answer_to) if in_answer_to else theirs
    by_a_person = answered.exclude(left_because=ReceivedMail.LeftBecause.AUTOMATIC)
    parent = by_a_person.order_by("created_at").last() or answered.order_by("created_at").last()
    mail = ReplyMail.objects.create(store_id=message.store_id, message=message, answers=parent)
    enqueue(REPLY_JOB, mail.pk)


def decide_delivery(*, actor: Actor, mail: ReplyMail, decision: Decision, note: str = "") -> None:
    """Records what a person found out about an unknown reply, or sends a failed one again."""
    actor.require(Role.OPERATOR)
    with audited():
        mail.refresh_from_db()
        if mail.status != Status.UNKNOWN and (mail.status, decision) != (
            Status.FAILED,
            "send_again",
        ):
            raise Conflict("nothing_to_decide", "This reply waits for no decision. Read it again.")
        if decision == "did_not_happen":
            _set(mail, Status.FAILED, "ruled_out_by_a_person", note)
        elif decision == "happened":
            _set(mail, Status.SENT, "confirmed_by_a_person", note)
            alarms.delivery_decided(actor, mail, "The reply was sent.")
        else:
            mail.failed_tries, mail.queued_at = 0, timezone.now()
            _set(mail, Status.WAITING, "sent_again_by_a_person", note)
            alarms.delivery_decided(actor, mail, "The reply is sent again.")
            enqueue(REPLY_JOB, mail.pk)
        record(actor, "reply.decided", mail, decision=decision)


def record_bounce(store: Store, bounce: Bounce) -> bool:
    """Call under the audit lock. Returns False if it is about no reply of ours."""
    mail = ReplyMail.objects.filter(store=store, header_id__in=bounce.about).first()
    if mail and mail.status in (Status.SENT, Status.UNKNOWN, Status.SENDING):
        _record(mail, Refused("bounced", bounce.detail))
    return mail is not None


def _send(lease: Lease) -> None:
    with audited():
        lease.confirm()
        mail = ReplyMail.objects.select_related("store", "answers", "message").get(pk=lease.target)
        connection = connection_of(mail.store, ConnectionRole.SUPPORT)
        if mail.status not in (Status.WAITING, Status.SENDING):
            return
        if ending := _reason_not_to_send(mail, connection):
            _record(mail, ending)
            return
        assert connection
        connector = MailboxConnector(connection)
        if held_for := _reason_to_hold(mail, connector):
            _set(mail, Status.WAITING, held_for)
        else:
            domain = domain_of(connection.settings["address"])
            mail.header_id = mail.header_id or message_id(mail.pk.hex, domain[-200:])
            _set(mail, Status.SENDING)
    if held_for:
        raise Postponed(_BEHIND_ANOTHER if held_for == EARLIER_REPLY else _WHILE_HELD)

    with sending_until(lease.last_moment_to_send), sending_while(lambda: not stop_state().stopped):
        to = mail.message.conversation.address
        outcome = connector.send(to, mail.message.text, _headers_of(mail))
    with audited():
        lease.confirm()
        mail.refresh_from_db()
        if mail.status == Status.SENDING:  # Otherwise its bounce has come already.
            _record(mail, outcome)
        if isinstance(outcome, Done):
            alarms.can_send_again(connection)
    if isinstance(outcome, NotSent) and mail.status == Status.WAITING:
        raise Postponed(timedelta(seconds=RETRY_WAITS[mail.failed_tries - 1] * outcome.tried or 1))


REPLY_JOB = JobKind("agents.send_reply", "executions", _send)


def _reason_not_to_send(mail: ReplyMail, connection: Connection | None) -> Outcome | None:
    conversation = mail.message.conversation
    if mail.status == Status.SENDING:  # The last holder of the lease left it.
        return Unknown("worker_lost")
    if not conversation.address:
        return Refused("erased")
    if (restored_at := last_restore()) and mail.queued_at < restored_at:
        return Unknown("restored", "It may have gone after the backup was made.")
    if not connection:
        return Refused("no_mailbox", "The store has no mailbox. Connect one, and send it again.")
    customer, is_automatic = (
        conversation.customer,
        mail.message.author != SupportMessage.Author.STAFF,
    )
    if is_automatic and customer and customer.email != conversation.address:
        return Refused("address_changed", "The customer's orders now have another address.")
    return None


def _reason_to_hold(mail: ReplyMail, connector: MailboxConnector) -> str:
    if stop_state().stopped:
        return WRITE_STOP
    if fault := connector.reason_to_hold():
        alarms.cannot_send(connector.connection)
        return fault
    earlier = ReplyMail.objects.filter(
        message__conversation=mail.message.conversation_id,
        created_at__lt=mail.created_at,
        status__in=(Status.WAITING, Status.SENDING),
    )
    return EARLIER_REPLY if earlier.exists() else ""


def _headers_of(mail: ReplyMail) -> dict[str, str]:
    parent = mail.answers
    subject = (parent and parent.subject) or f"Your message to {mail.store.name}"
    headers = {
        "Subject": text_header(subject if re.match("(?i)re:", subject) else f"Re: {subject}"),
        "Message-ID": mail.header_id,
    }
    if parent and (thread := message_ids_in(" ".join([*parent.references, parent.header_id]))):
        headers |= {"In-Reply-To": thread[-1], "References": "\r\n ".join(thread)}
    if mail.message.author != SupportMessage.Author.STAFF:
        headers |= {"Auto-Submitted": "auto-replied", "X-Auto-Response-Suppress": "OOF, AutoReply"}
    return headers


def _record(mail: ReplyMail, outcome: Outcome) -> None:
    match outcome:
        case Done():
            mail.sent_at = timezone.now()
            _set(mail, Status.SENT)
        case NotSent():
            mail.failed_tries += outcome.tried
            if mail.failed_tries < MAX_TRIES:
                _set(mail, Status.WAITING, outcome.reason)
            else:
                _record(mail, Refused(outcome.reason, f"Given up after {MAX_TRIES} tries."))
        case _:
            status = Status.UNKNOWN if isinstance(outcome, Unknown) else Status.FAILED
            _set(mail, status, outcome.reason, outcome.detail)
            if mail.message.conversation.address:
                alarms.not_delivered(mail)


def _set(mail: ReplyMail, status: str, reason: str = "", detail: str = "") -> None:
    mail.status, mail.reason, mail.detail = status, reason, detail[:500]
    mail.save()
