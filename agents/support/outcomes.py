"""Keeps conversations in step with their proposals and escalations, and tells each outcome once."""

import logging
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from agents.escalations.models import Escalation
from agents.ledger.models import Execution
from agents.proposals.models import THE_POLICY, Proposal
from agents.proposals.queries import waiting_proposals
from agents.proposals.returns import latest_replacement
from agents.support.actions import Status, SupportAction, action_of
from agents.support.conversations import add_reply, set_status, subject_from, update_status
from agents.support.models import Conversation, ConversationRequest
from orders.returns.models import Claim
from tenants.audit.services import audited
from tenants.base.scope import all_tenants, tenant_scope

logger = logging.getLogger(__name__)

NOT_YET, PENDING = ConversationRequest.NOT_YET, ConversationRequest.PENDING
_EXPIRED = "proposal_expired"
# After this long, whoever was answering the message is taken to have died.
_ABANDONED_AFTER = timedelta(minutes=30)


def follow_proposal(*, proposal_id: UUID, **signal: Any) -> None:
    """A failure here must not undo a decision or a receipt. The outcome is then told later."""
    try:
        with audited():
            _follow(Proposal.objects.get(pk=proposal_id))
    except Exception:
        logger.exception("The outcome of proposal %s was not told", proposal_id)


def tell_overdue_outcomes() -> None:
    """Runs on a schedule, since nothing happens at the moment when a proposal expires."""
    with all_tenants():
        abandoned = Q(told=NOT_YET, asked_at__lt=timezone.now() - _ABANDONED_AFTER)
        ConversationRequest.objects.filter(abandoned).update(told=PENDING)
        under_way = Execution.objects.filter(finished_at=None).values("proposal")
        untold = ConversationRequest.objects.filter(told=PENDING).exclude(proposal__in=under_way)
        untold = untold.exclude(proposal__in=waiting_proposals().values("pk"))
        due = set(untold.values_list("tenant", "proposal"))
    for tenant_id, proposal_id in due:
        with tenant_scope(tenant_id):
            follow_proposal(proposal_id=proposal_id)


def state_of(action: SupportAction) -> str:
    """Names an outcome. The shopper hears from us whenever this changes."""
    to_do = Claim.objects.filter(status=Claim.Status.TO_DO)
    if action.proposal and to_do.filter(pk=action.proposal).exists():
        return Claim.Status.TO_DO.value
    return _EXPIRED if action.code == _EXPIRED else action.status.value


def _follow(proposal: Proposal) -> None:
    if not proposal.is_return:
        return
    current = latest_replacement(proposal)
    for request in ConversationRequest.objects.filter(proposal=proposal).exclude(proposal=current):
        request.delete()
        ConversationRequest.objects.get_or_create(
            store_id=request.store_id,
            conversation=request.conversation,
            proposal=current,
            defaults={"told": request.told and PENDING},
        )
    action = action_of(current)
    state, requests = state_of(action), ConversationRequest.objects.filter(proposal=current)
    if state == Claim.Status.TO_DO:
        _thread_of(current)
    for request in requests.exclude(told=NOT_YET).select_related("conversation"):
        conversation = request.conversation
        if state == request.told != PENDING:
            continue
        is_news = state != PENDING and conversation.channel != Conversation.Channel.INTERNAL
        is_withheld = is_news and not _may_be_told(conversation, current, action)
        if is_news and not is_withheld:
            add_reply(conversation, action.reply, actions=[action.as_json()])
        requests.filter(pk=request.pk).update(told=state)
        if state == _EXPIRED or is_withheld:  # The shopper still needs a person's reply.
            set_status(conversation, Conversation.Status.OPEN)
        else:
            update_status(conversation)


def _may_be_told(conversation: Conversation, proposal: Proposal, action: SupportAction) -> bool:
    """A sender who is not proven hears about an order only when a person has decided on it."""
    if action.status != Status.EXECUTED and not _was_asked_for(proposal):
        return False
    is_a_persons_decision = proposal.decision and proposal.decided_as != THE_POLICY
    return bool(is_a_persons_decision) or conversation.messages.filter(is_vouched=True).exists()


def _was_asked_for(proposal: Proposal) -> bool:
    """Staff may propose and then drop something that the shopper never heard of."""
    terms = proposal.parsed_terms
    earlier = Proposal.objects.filter(pk__in=filter(None, (terms.replaces, *terms.supersedes)))
    return bool(proposal.messages) or any(map(_was_asked_for, earlier))


def follow_escalation(*, escalation: Escalation, **signal: Any) -> None:
    if escalation.conversation is None:
        kind, _, identifier = escalation.source.partition(":")
        execution = Execution.objects.filter(pk=identifier).first() if kind == "execution" else None
        if execution and execution.proposal.is_return:
            escalation.conversation = _thread_of(execution.proposal)
        else:
            escalation.conversation = _internal_thread(escalation, escalation.reason)
        escalation.save(update_fields=["conversation"])
    update_status(escalation.conversation)


def _thread_of(proposal: Proposal) -> Conversation:
    """The conversation that asked for it last. Work that none asked for gets one of its own."""
    requests = ConversationRequest.objects.filter(proposal=proposal).order_by("asked_at")
    request = requests.last() or ConversationRequest.objects.create(
        store_id=proposal.store_id,
        conversation=_internal_thread(proposal, str(proposal)),
        proposal=proposal,
        told=PENDING,
    )
    return request.conversation


def _internal_thread(about: Escalation | Proposal, subject: str) -> Conversation:
    return Conversation.objects.create(
        store_id=about.store_id,
        customer_id=about.customer_id,
        channel=Conversation.Channel.INTERNAL,
        subject=subject_from(subject),
    )
