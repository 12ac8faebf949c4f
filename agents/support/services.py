"""Answers a shopper. A model reads the message, and our code decides and writes the reply."""

import logging
from dataclasses import dataclass
from typing import Any

from agents.escalations.services import escalate
from agents.harness.limits import Limits
from agents.harness.types import Ending, Exchange, Model
from agents.proposals.models import Proposal
from agents.providers.registry import configured_model
from agents.runs.driving import Assignment
from agents.runs.models import Run
from agents.runs.prompting import Prompt, load_prompt
from agents.runs.services import LONGEST_TASK, run_here
from agents.support.actions import Status, SupportAction, action_of, escalated
from agents.support.auto_approval import decide_if_allowed
from agents.support.conversations import (
    add_reply,
    attach_proposal,
    checked,
    set_draft,
    take_in,
    update_status,
)
from agents.support.models import Conversation, ConversationRequest, SupportMessage
from agents.support.outcomes import state_of
from agents.support.queries import recent_messages
from agents.support.tools import SupportTools
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited
from tenants.base.refusals import Refusal

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Answer:
    reply: str
    actions: list[dict[str, Any]]
    message: SupportMessage  # the shopper's


def answer_message(
    *,
    actor: Actor,
    store: Store,
    customer: str,
    message: str,
    ticket: str = "",
    model: Model | None = None,
    prompt: Prompt | None = None,
    limits: Limits | None = None,
) -> Answer:
    """`customer` is an id or an e-mail address that the caller vouches for."""
    actor.require(Role.OPERATOR)
    text = checked("message", message, LONGEST_TASK)
    stored = take_in(
        actor=actor, store=store, sender=customer, text=text, ticket=ticket, is_vouched=True
    )
    return answer(actor=actor, message=stored, model=model, prompt=prompt, limits=limits)


def answer(
    *,
    actor: Actor,
    message: SupportMessage,
    model: Model | None = None,
    prompt: Prompt | None = None,
    limits: Limits | None = None,
) -> Answer:
    """Call outside any transaction. A message is answered once, however often this is called."""
    actor.require(Role.OPERATOR)
    message.refresh_from_db()
    if not message.needs_answer:
        return Answer(message.reply, message.answered_with, message)
    conversation, history = message.conversation, recent_messages(message)
    tools = SupportTools(message.store, conversation.customer, message.text, history, conversation)
    try:
        run = run_here(
            actor=actor,
            store=message.store,
            task=message.text,
            limits=limits,
            assignment=Assignment(
                model or configured_model(),
                lambda run, agent: tools.acting_as(agent),
                prompt or load_prompt("support"),
                earlier=tuple(Exchange(past.text, past.reply) for past in history),
            ),
        )
    except Refusal as refusal:
        return _finish(message, _hand_over(actor, message, "no_model", refusal.detail))
    SupportMessage.objects.filter(pk=message.pk).update(run=run)
    Run.objects.filter(pk=run.pk).update(inputs={"customer": conversation.customer_id})
    if isinstance(outcome := tools.outcome, Proposal):
        told = ConversationRequest.NOT_YET
        attach_proposal(actor=actor, conversation=conversation, proposal=outcome, told=told)
        return _finish(message, decide_if_allowed(outcome, is_vouched=message.is_vouched))
    if not outcome and run.status in (Ending.COMPLETED, Ending.NEEDS_CLARIFICATION):
        set_draft(conversation, run.answer, is_models=True)
    return _finish(message, outcome or _hand_over(actor, message, "needs_a_person", run.answer))


def _hand_over(actor: Actor, message: SupportMessage, code: str, reason: str) -> SupportAction:
    escalation = escalate(
        actor=actor,
        store=message.store,
        code=code,
        reason=reason,
        customer=message.conversation.customer,
        message=message.text,
        source=f"message:{message.pk}",
        conversation_id=message.conversation_id,
    )
    return escalated("escalation", code, str(escalation.pk))


def _finish(message: SupportMessage, action: SupportAction) -> Answer:
    conversation = message.conversation
    try:
        with audited():
            message.refresh_from_db()
            if action.proposal:
                if action.status == Status.PENDING_APPROVAL:  # It may have been decided since.
                    action = action_of(Proposal.objects.get(pk=action.proposal), action.code)
                conversation.requests.filter(proposal=action.proposal).update(told=state_of(action))
            if not message.answer:
                add_reply(
                    conversation, action.reply, actions=[action.as_json()], in_answer_to=message
                )
            update_status(conversation, Conversation.Status.DONE)
    except Exception:
        # Money may have moved by now, so the caller must get the receipt whatever happens here.
        logger.exception("The reply to message %s was not stored", message.pk)
    return Answer(action.reply, [action.as_json()], message)
