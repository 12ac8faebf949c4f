"""Invented conversations for the apparel shop. C001's orders are left alone, for people to try."""

from contextlib import suppress
from datetime import timedelta

from django.db.models import F

from agents.escalations.services import escalate
from agents.execution.approval import approve_here
from agents.execution.executor import execute_here
from agents.inbox.services import assign
from agents.proposals.models import Proposal
from agents.proposals.queries import waiting_proposals
from agents.proposals.returns import propose_return
from agents.support.actions import SupportAction, action_of, escalated
from agents.support.conversations import (
    add_reply,
    attach_proposal,
    close,
    save_draft,
    send_reply,
    take_in,
)
from agents.support.models import Conversation, SupportMessage
from orders.returns.requests import Refund
from orders.sales.models import Order
from tenants.accounts.actors import Actor
from tenants.accounts.models import Store, User
from tenants.audit.services import audited
from tenants.base.refusals import Conflict

_UNCLEAR_DEFECT = "I think the zip on the hoodie might be faulty."


def fill_inbox(operator: Actor, approver: Actor) -> None:
    """Leaves a conversation with each need, one that is waiting and one that is done."""
    if not Proposal.objects.exists():
        _questions(operator)
        _lost_parcel(operator)
        text = "The tee in O601 is too small. Please refund it."
        refund = Refund(kind="refund", order="O601", units=["O601-1-1"])
        proposal = _request(operator, text, refund, ticket="4711")
        execute_here(approve_here(actor=approver, proposal=proposal))
        _move_back(Conversation.objects.get(ticket="4711"), hours=5)
    if not waiting_proposals().exists():
        text = f"{_UNCLEAR_DEFECT} Could I have my money back?"
        refund = Refund(
            kind="refund", order="O600", units=["O600-1-1"], defect_quote=_UNCLEAR_DEFECT
        )
        with suppress(Conflict):  # Someone has refunded it, or its window has closed.
            _request(operator, text, refund, ticket="4718")


def _questions(operator: Actor) -> None:
    done = _receive(operator, "noor@example.test", "Do you ship to Norway?").conversation
    send_reply(actor=operator, conversation=done, text="We do. It takes about a week.")
    close(actor=operator, conversation=done)
    _move_back(done, hours=70)
    waiting = _receive(operator, "tariq@example.test", "My order has not come.").conversation
    text = "I am sorry to hear that. Under which address did you order?"
    send_reply(actor=operator, conversation=waiting, text=text)
    _move_back(waiting, hours=20)


def _lost_parcel(operator: Actor) -> None:
    text = "Tracking says delivered, but there is nothing at my door. Can you help?"
    message = _receive(operator, "C002", text)
    thread = message.conversation
    escalation = escalate(
        actor=operator,
        store=thread.store,
        reason="The parcel is marked as delivered, but the customer says that it never came.",
        customer=thread.customer,
        order_number="O200",
        message=text,
        conversation_id=thread.pk,
    )
    _answer(message, escalated("escalation", escalation.code, str(escalation.pk)))
    draft = "Hello Jonas,\n\nI am sorry about your parcel. Could a neighbour have taken it in?"
    save_draft(actor=operator, conversation=thread, text=draft)
    assign(
        actor=operator, conversation=thread, email=User.objects.get(pk=operator.user_id or 0).email
    )
    _move_back(thread, hours=27)


def _request(operator: Actor, text: str, refund: Refund, ticket: str) -> Proposal:
    order = Order.objects.get(number=refund.order)
    proposal = propose_return(actor=operator, order=order, request=refund, messages=[text])
    message = _receive(operator, "C003", text, ticket)
    attach_proposal(actor=operator, conversation=message.conversation, proposal=proposal)
    _answer(message, action_of(proposal))
    return proposal


def _receive(operator: Actor, sender: str, text: str, ticket: str = "") -> SupportMessage:
    store = Store.objects.earliest("pk")
    return take_in(
        actor=operator, store=store, sender=sender, text=text, ticket=ticket, is_vouched=True
    )


def _answer(message: SupportMessage, action: SupportAction) -> None:
    with audited():
        actions = [action.as_json()]
        add_reply(message.conversation, action.reply, actions=actions, in_answer_to=message)


def _move_back(thread: Conversation, hours: int) -> None:
    ago = timedelta(hours=hours)
    own = Conversation.objects.filter(pk=thread.pk)
    own.update(status_since=F("status_since") - ago)
    for rows in (own, thread.messages, thread.escalations):
        rows.update(created_at=F("created_at") - ago)
