"""Takes one mail into the inbox, and decides whether it may be answered without a person."""

import re
from datetime import datetime, timedelta

from django.db.models import Q
from django.utils import timezone

from agents.mailbox.answering import ANSWER_JOB
from agents.mailbox.attachments import keep_attachments
from agents.mailbox.models import ReceivedMail, ReplyMail
from agents.mailbox.sending import record_bounce
from agents.runs.services import LONGEST_TASK
from agents.support.conversations import subject_from, take_in
from agents.support.models import Conversation, SupportMessage
from agents.support.queries import RECENT
from orders.connectors.mailbox.headers import Headers
from orders.connectors.mailbox.imap import Entry
from orders.connectors.mailbox.parsing import ParsedMail
from orders.connectors.mailbox.vouching import is_vouched_for
from orders.connectors.models import Connection
from orders.sales.erased import Erased
from orders.sales.models import Erasure
from orders.sales.rules import Contact
from tenants.accounts.actors import WORKER
from tenants.accounts.models import Store
from tenants.jobs.services import enqueue

Left = ReceivedMail.LeftBecause

NO_SENDER = "unknown sender"
# Mail from before the connection is taken only if it is unread and no older than this.
UNREAD_TAKEN_FOR = timedelta(days=14)
ANSWERED_WITHIN = timedelta(days=3)
MOST_FOR_A_SENDER = {timedelta(hours=1): 5, timedelta(days=1): 10}
# Forged senders must not be able to make the shop's server mail a list of strangers.
MOST_UNVERIFIED_AN_HOUR = 100
_REPLY_PREFIX = re.compile(r"(?i)^((re|aw|sv|antw|rif|odp) ?: *)+")


def is_history(connection: Connection, entry: Entry, arrived_at: datetime) -> bool:
    if arrived_at >= _start_of(connection):
        return False
    return entry.is_seen or arrived_at < connection.created_at - UNREAD_TAKEN_FOR


def take(connection: Connection, entry: Entry, mail: ParsedMail) -> None:
    """Call under the audit lock. A mail that was taken before is left alone."""
    store, headers = connection.store, mail.headers
    arrived_at = min(entry.stored_at, headers.received_at or entry.stored_at, timezone.now())
    known = {"store": store, "fingerprint": mail.fingerprint}
    if is_history(connection, entry, arrived_at) or ReceivedMail.objects.filter(**known).exists():
        return
    is_our_bounce = mail.bounce and record_bounce(store, mail.bounce)
    if is_our_bounce or _was_erased_since(store, headers.sender, arrived_at):
        ReceivedMail.objects.create(**known, arrived_at=arrived_at)
        return
    message = take_in(
        actor=WORKER,
        store=store,
        sender=headers.sender or NO_SENDER,
        text=mail.own_words or "(No text)",
        is_vouched=is_vouched_for(headers, connection.settings["authserv_id"]),
        channel=Conversation.Channel.MAIL,
        subject=headers.subject,
        conversation=_thread_of(store, headers),
    )
    left_because = _reason_in_the_mail(connection, entry, mail, arrived_at)
    received = ReceivedMail.objects.create(
        **known,
        message=message,
        arrived_at=arrived_at,
        header_id=headers.message_id,
        references=headers.references,
        subject=headers.subject,
        reply_to="" if headers.reply_to == headers.sender else headers.reply_to,
        whole_text="" if mail.text == mail.own_words else mail.text,
        left_because=left_because or _reason_in_the_inbox(message),
    )
    keep_attachments(received, mail.files)
    if not received.left_because:
        enqueue(ANSWER_JOB, received.pk)


def _start_of(connection: Connection) -> datetime:
    return connection.created_at.replace(microsecond=0)  # A mail's times are in whole seconds.


def _was_erased_since(store: Store, sender: str, arrived_at: datetime) -> bool:
    """The mailbox still has their mail, which a restore or a new connection would bring back."""
    erasures = list(Erasure.objects.filter(erased_at__gte=arrived_at))
    return bool(erasures and Erased(erasures).alias_for(store.pk, Contact("", sender, "")))


def _thread_of(store: Store, headers: Headers) -> Conversation | None:
    """Only the sender's own conversations are searched, whatever the mail refers to."""
    if not headers.sender:
        return None
    theirs = Conversation.objects.filter(
        store=store, channel=Conversation.Channel.MAIL, address=headers.sender
    ).order_by("created_at")
    named = Q()
    for model in (ReceivedMail, ReplyMail):
        mails = model.objects.filter(store=store, header_id__in=headers.references)
        named |= Q(pk__in=mails.values("message__conversation"))
    subject = _REPLY_PREFIX.sub("", headers.subject)
    if (thread := theirs.filter(named).last()) or subject in ("", headers.subject):
        return thread
    recent = theirs.filter(status_since__gt=timezone.now() - RECENT)
    return recent.filter(subject__in=map(subject_from, (subject, headers.subject))).last()


def _reason_in_the_mail(
    connection: Connection, entry: Entry, mail: ParsedMail, arrived_at: datetime
) -> str:
    headers = mail.headers
    is_our_own = headers.sender == connection.settings["address"].lower()
    reasons = {
        Left.AUTOMATIC: headers.is_automatic or is_our_own,
        Left.NO_SENDER: not headers.has_one_sender,
        Left.ANSWERED: entry.is_answered,
        Left.OLD: arrived_at < max(_start_of(connection), timezone.now() - ANSWERED_WITHIN),
        Left.INCOMPLETE: mail.is_incomplete,
        Left.NO_TEXT: not mail.own_words,
    }
    return next((reason for reason, applies in reasons.items() if applies), "")


def _reason_in_the_inbox(message: SupportMessage) -> str:
    if len(message.text) > LONGEST_TASK:
        return Left.TOO_LONG
    answered = ReceivedMail.objects.filter(store=message.store_id, left_because="")
    theirs = answered.filter(message__conversation__address=message.conversation.address)
    limits = [(theirs, period, most) for period, most in MOST_FOR_A_SENDER.items()]
    if not message.is_vouched:
        unverified = answered.filter(message__is_vouched=False)
        limits.append((unverified, timedelta(hours=1), MOST_UNVERIFIED_AN_HOUR))
    for mails, period, most in limits:
        if mails.filter(created_at__gt=timezone.now() - period).count() >= most:
            return Left.TOO_MANY
    return ""
