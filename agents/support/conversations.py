"""Every change to a conversation. All replies pass through `add_reply`."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.text import Truncator

from agents.escalations.models import Escalation
from agents.escalations.services import mark_resolved
from agents.proposals.lookup import find_customer
from agents.proposals.models import Proposal
from agents.support.models import Conversation, ConversationRequest, SupportMessage
from agents.support.queries import RECENT, is_being_carried_out, needs_a_person, work_left
from agents.support.signals import reply_written, status_changed
from orders.sales.models import Customer
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store, User
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict, invalid

Author, Channel, Status = SupportMessage.Author, Conversation.Channel, Conversation.Status

LONGEST_MESSAGE = 100_000


def take_in(
    *,
    actor: Actor,
    store: Store,
    sender: str,
    text: str,
    is_vouched: bool,
    channel: str = Channel.DIRECT,
    subject: str = "",
    ticket: str = "",
    conversation: Conversation | None = None,
) -> SupportMessage:
    """Stores a shopper's message and opens its conversation. It answers nothing.

    `sender` is the shop's id or an e-mail address. Nobody joins another sender's conversation.
    """
    actor.require(Role.OPERATOR)
    sender, text = checked("customer", sender, 255), checked("message", text)
    ticket = ticket and checked("ticket", ticket, 255)
    address = sender.lower() if "@" in sender else sender
    with audited():
        customer = _sender_of_mail(store, address) if channel == Channel.MAIL else None
        if channel != Channel.MAIL and (customer := find_customer(store, sender)):
            address = customer.email
        theirs = Conversation.objects.filter(store=store, customer=customer, channel=channel)
        if channel == Channel.MAIL:
            theirs = theirs.filter(
                address=address, pk__in=[conversation.pk] if conversation else []
            )
        else:
            is_recent = Q(status_since__gt=timezone.now() - RECENT) | Q(status=Status.OPEN)
            theirs = theirs.filter(Q() if ticket else is_recent, ticket=ticket)
            theirs = theirs if customer else theirs.filter(address=address)
        thread = theirs.order_by("created_at").last() or Conversation.objects.create(
            store=store,
            customer=customer,
            address=address,
            channel=channel,
            subject=subject_from(subject or text),
            ticket=ticket,
        )
        message = SupportMessage.objects.create(
            store=store, conversation=thread, text=text, is_vouched=is_vouched, needs_answer=True
        )
        set_status(thread, Status.OPEN)
    return message


def _sender_of_mail(store: Store, address: str) -> Customer | None:
    """Replies go to this address, so only the one record that has it can be meant."""
    found = list(Customer.objects.filter(store=store, email=address)[:2])
    return found[0] if len(found) == 1 else None


def subject_from(text: str) -> str:
    return Truncator(" ".join(text[:1000].split())).chars(120)


def checked(name: str, text: str, longest: int = LONGEST_MESSAGE) -> str:
    is_storable = "\0" not in text and text.encode(errors="replace").decode() == text
    if not (is_storable and 0 < len(text.strip()) <= longest):
        raise invalid(f"Give the {name} as 1 to {longest:,} characters of text.")
    return text.strip()


def add_reply(
    conversation: Conversation,
    text: str,
    *,
    actions: Sequence[dict[str, Any]] = (),
    in_answer_to: SupportMessage | None = None,
    sent_by: Actor | None = None,
) -> SupportMessage:
    """Call under the audit lock. Unless a person sends it, our code must have written `text`."""
    reply = SupportMessage.objects.create(
        store_id=conversation.store_id,
        conversation=conversation,
        author=Author.STAFF if sent_by else Author.AUTOMATIC,
        user_id=sent_by.user_id if sent_by else None,
        text=text,
        actions=list(actions),
    )
    if in_answer_to:
        in_answer_to.answer, in_answer_to.needs_answer = reply, False
        in_answer_to.save(update_fields=["answer", "needs_answer"])
    reply_written.send(SupportMessage, message=reply, in_answer_to=in_answer_to)
    return reply


def send_reply(*, actor: Actor, conversation: Conversation, text: str) -> SupportMessage:
    """A person's reply. It answers what was handed over, but not what the executor raised."""
    actor.require(Role.OPERATOR)
    text = checked("reply", text)
    if not (conversation.customer_id or conversation.address):
        raise Conflict("nobody_to_reply_to", "This is not about a shopper. Close it instead.")
    with audited():
        reply = add_reply(conversation, text, sent_by=actor)
        set_draft(conversation, "")
        handed_over = conversation.escalations.exclude(source__startswith="execution:")
        _mark_dealt_with(actor, conversation, handed_over, "They wrote to the customer.")
        update_status(conversation, Status.WAITING)
        record(actor, "conversation.replied", conversation)
    return reply


def save_draft(*, actor: Actor, conversation: Conversation, text: str) -> None:
    actor.require(Role.OPERATOR)
    with audited():
        set_draft(conversation, text.strip() and checked("draft", text))
        record(actor, "conversation.drafted", conversation)


def set_draft(conversation: Conversation, text: str, *, is_models: bool = False) -> None:
    conversation.draft, conversation.draft_is_models = text, is_models
    conversation.save(update_fields=["draft", "draft_is_models"])


def assign(*, actor: Actor, conversation: Conversation, user: User | None) -> None:
    """The caller offers only the members who may work in the conversation's store."""
    actor.require(Role.OPERATOR)
    with audited():
        conversation.assignee = user
        conversation.save(update_fields=["assignee"])
        record(actor, "conversation.assigned", conversation, user=user and user.pk)


def close(*, actor: Actor, conversation: Conversation, note: str = "") -> None:
    """Also resolves its escalations."""
    actor.require(Role.OPERATOR)
    with audited():
        if work := work_left(conversation):
            raise Conflict("work_remains", work)
        _mark_dealt_with(actor, conversation, conversation.escalations.all(), note)
        set_status(conversation, Status.DONE)
        record(actor, "conversation.closed", conversation)


def reopen(*, actor: Actor, conversation: Conversation) -> None:
    actor.require(Role.OPERATOR)
    with audited():
        set_status(conversation, Status.OPEN)
        record(actor, "conversation.reopened", conversation)


def _mark_dealt_with(
    actor: Actor, conversation: Conversation, escalations: QuerySet[Escalation], note: str
) -> None:
    for escalation in escalations.filter(status=Escalation.Status.OPEN):
        mark_resolved(actor, escalation, note)
    conversation.messages.update(needs_answer=False)


def attach_proposal(
    *,
    actor: Actor,
    conversation: Conversation,
    proposal: Proposal,
    told: str = ConversationRequest.PENDING,
) -> None:
    """The proposal's outcome will be told in this conversation."""
    actor.require(Role.OPERATOR)
    if proposal.customer_id is None or proposal.customer_id != conversation.customer_id:
        raise Conflict("unknown_order", "This proposal is about another customer's order.")
    with audited():
        ConversationRequest.objects.update_or_create(
            store_id=conversation.store_id,
            conversation=conversation,
            proposal=proposal,
            defaults={"told": told, "asked_at": timezone.now()},
        )
        set_status(conversation, Status.OPEN)


def update_status(conversation: Conversation, otherwise: str = Status.DONE) -> None:
    """Call under the audit lock. `otherwise` is the status if nothing is left to do."""
    if needs_a_person(conversation):
        set_status(conversation, Status.OPEN)
    else:
        set_status(
            conversation, Status.WAITING if is_being_carried_out(conversation) else otherwise
        )


def set_status(conversation: Conversation, status: str) -> None:
    now, stored = timezone.now(), Conversation.objects.filter(pk=conversation.pk)
    conversation.status = status
    if stored.exclude(status=status).update(status=status, status_since=now):
        conversation.status_since = now
        status_changed.send(Conversation, conversation=conversation)
