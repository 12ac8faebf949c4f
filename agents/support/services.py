"""Answers a shopper. A model reads the message, and our code decides and writes the reply."""

import logging
from dataclasses import dataclass, replace
from typing import Any

from django.conf import settings

from agents.escalations.services import escalate
from agents.harness.limits import Limits
from agents.harness.types import Ending, Exchange, Model
from agents.harness.verifier import WITHHELD
from agents.proposals.lookup import LookupFailed
from agents.proposals.models import Proposal
from agents.proposals.returns import latest_replacement
from agents.providers.registry import configured_model
from agents.runs.driving import Assignment
from agents.runs.models import Run
from agents.runs.prompting import Prompt, load_prompt
from agents.runs.services import LONGEST_TASK, run_here
from agents.support.actions import (
    HANDED_OVER,
    NO_MODEL,
    SENDER_NOT_VERIFIED,
    Status,
    SupportAction,
    action_of,
    escalated,
)
from agents.support.auto_approval import decide_if_allowed
from agents.support.briefing import read_briefing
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
from agents.support.queries import (
    as_written,
    is_shared_address,
    names_several_orders,
    recent_messages,
)
from agents.support.replies import HandOver, Reply
from agents.support.tools import DRAFT, Outcome, SupportTools
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited
from tenants.base.refusals import Refusal

logger = logging.getLogger(__name__)

_UNPROVEN = HandOver(
    SENDER_NOT_VERIFIED,
    "Nothing shows that this mail is from the customer, so it was not answered by itself.",
)
_UNSEEN_FILES = HandOver(
    "needs_a_person",
    "The words report no defect, but a file that came with them may show one. "
    "The refusal is the draft.",
)
_FOR_WANT_OF_A_DEFECT = ("sale_item", "defect_not_stated")
_NO_REPLY = "(A person has this message.)"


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
    has_files: bool = False,
    model: Model | None = None,
    prompt: Prompt | None = None,
    limits: Limits | None = None,
) -> Answer:
    """Call outside any transaction. A message is answered once, however often this is called."""
    actor.require(Role.OPERATOR)
    message.refresh_from_db()
    if message.answer or not message.needs_answer:
        return Answer(message.reply, message.answered_with, message)
    outcome, draft = _read(actor, message, model, prompt, limits)
    if isinstance(outcome, Proposal):
        return _decide(actor, message, outcome)
    with audited():
        message.refresh_from_db()
        if _is_dealt_with(message):
            return Answer(message.reply, message.answered_with, message)
        if isinstance(outcome, HandOver):
            return _reply(message, _hand_over(actor, message, outcome, draft))
        if why := _reason_to_withhold(message, outcome, has_files=has_files):
            draft = outcome.text if isinstance(outcome, Reply) else outcome.reply
            return _reply(message, _hand_over(actor, message, why, draft, is_models=False))
        return _reply(message, outcome)


def _is_dealt_with(message: SupportMessage) -> bool:
    """Someone may have got there while the model read it. A direct caller still needs a reply."""
    is_mail = message.conversation.channel == Conversation.Channel.MAIL
    return bool(message.answer) or (is_mail and not message.needs_answer)


def _reason_to_withhold(
    message: SupportMessage, reply: Reply | SupportAction, *, has_files: bool
) -> HandOver | None:
    if not (message.is_vouched or (isinstance(reply, Reply) and reply.is_public)):
        return _UNPROVEN
    if has_files and isinstance(reply, SupportAction) and reply.code in _FOR_WANT_OF_A_DEFECT:
        return _UNSEEN_FILES
    return None


def _read(
    actor: Actor,
    message: SupportMessage,
    model: Model | None,
    prompt: Prompt | None,
    limits: Limits | None,
) -> tuple[Outcome, str]:
    """Runs the model. Returns what its tools made of the message, and any draft that it wrote."""
    conversation, text = message.conversation, as_written(message)
    if len(text) > LONGEST_TASK:
        return HandOver("needs_a_person", "The message is too long for the model."), ""
    if is_shared_address(conversation):
        return HandOver("ambiguous_customer", "Several customers have this address."), ""
    if not (model or settings.MODEL_PROVIDER.strip()):
        return HandOver(NO_MODEL, "The message waits for a person's reply."), ""
    history, briefing = recent_messages(message), read_briefing(conversation.customer, text)
    tools = SupportTools(message, history, briefing)
    try:
        run = run_here(
            actor=actor,
            store=message.store,
            task=text,
            limits=limits,
            # An erasure finds the run by this, even if it is under way or gives no reply.
            inputs={"conversation": str(conversation.pk)},
            assignment=Assignment(
                model or configured_model(),
                lambda run, agent: tools.acting_as(agent),
                prompt or load_prompt("support"),
                earlier=tuple(
                    Exchange(as_written(past), past.reply or _NO_REPLY) for past in history
                ),
                facts=briefing.facts(),
                checks=(tools.as_draft,),
            ),
        )
    except Refusal as refusal:
        return HandOver("model_failed", refusal.detail), ""
    SupportMessage.objects.filter(pk=message.pk).update(run=run)
    outcome = tools.outcome or _why_unanswered(run)
    if briefing.has_failed and isinstance(outcome, HandOver):
        outcome = replace(outcome, code=LookupFailed.code, reason=LookupFailed.detail)
    return outcome, run.answer if run.code == DRAFT else ""


def _why_unanswered(run: Run) -> HandOver:
    if run.code == DRAFT:
        return HandOver("needs_a_person", "The model wrote a reply of its own, which is the draft.")
    if run.status in (Ending.ABSTAINED, Ending.REFUSED) or run.code in WITHHELD:
        return HandOver("needs_a_person", run.answer)
    return HandOver("model_failed", run.answer)


def _hand_over(
    actor: Actor, message: SupportMessage, why: HandOver, draft: str, *, is_models: bool = True
) -> SupportAction:
    conversation = message.conversation
    escalation = escalate(
        actor=actor,
        store=message.store,
        code=why.code,
        reason=why.reason,
        customer=conversation.customer,
        order_number=why.order_number,
        message=message.text,
        source=f"run:{message.run_id}" if message.run_id else f"message:{message.pk}",
        conversation_id=conversation.pk,
    )
    conversation.refresh_from_db()
    if draft and (conversation.draft_is_models or not conversation.draft):
        set_draft(conversation, draft, is_models=is_models)
    return escalated(why.kind, why.code, str(escalation.pk))


def _decide(actor: Actor, message: SupportMessage, proposal: Proposal) -> Answer:
    conversation, told = message.conversation, ConversationRequest.NOT_YET
    attach_proposal(actor=actor, conversation=conversation, proposal=proposal, told=told)
    action = decide_if_allowed(proposal, message)
    if not message.is_vouched:
        action = replace(action, reply=HANDED_OVER)
    try:
        with audited():
            message.refresh_from_db()
            proposal.refresh_from_db()
            current = action_of(proposal, action.code)  # It may have been decided since.
            if message.is_vouched and action.status == Status.PENDING_APPROVAL:
                action = current
            # What this reply does not tell is told when the proposal next moves, or on a schedule.
            is_told = message.is_vouched and (message.answer or not _is_dealt_with(message))
            told = state_of(current) if is_told else ConversationRequest.PENDING
            conversation.requests.filter(proposal=latest_replacement(proposal)).update(told=told)
            _reply(message, action)
    except Exception:
        # Money may have moved by now, so the caller must get the receipt whatever happens here.
        logger.exception("The reply to message %s was not stored", message.pk)
    return Answer(action.reply, [action.as_json()], message)


def _reply(message: SupportMessage, reply: Reply | SupportAction) -> Answer:
    """Call under the audit lock. Only our code makes either kind of reply."""
    text, actions = (
        (reply.text, []) if isinstance(reply, Reply) else (reply.reply, [reply.as_json()])
    )
    is_question = bool(message.run and message.run.status == Ending.NEEDS_CLARIFICATION)
    is_handed_over = isinstance(reply, SupportAction) and reply.status == Status.ESCALATED
    if not _is_dealt_with(message):
        add_reply(message.conversation, text, actions=actions, in_answer_to=message)
        # A reply is about one order, so a person must see what was asked about the others.
        if not (is_question or is_handed_over) and names_several_orders(message):
            message.needs_answer = True
            message.save(update_fields=["needs_answer"])
    otherwise = Conversation.Status.WAITING if is_question else Conversation.Status.DONE
    update_status(message.conversation, otherwise)
    return Answer(text, actions, message)
