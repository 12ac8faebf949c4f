"""The written policy approves small, certain requests. Everything else waits for a person."""

import logging

from django.db.models import Sum

from agents.execution.approval import approve_here
from agents.execution.executor import execute_here
from agents.ledger.models import Execution
from agents.proposals.models import THE_POLICY, Proposal
from agents.proposals.returns import reason_it_cannot_go_ahead
from agents.proposals.services import reject_proposal
from agents.proposals.signals import proposal_judged
from agents.support.actions import (
    FOR_SHOPPERS,
    SENDER_NOT_VERIFIED,
    SupportAction,
    action_of,
    refused,
)
from agents.support.models import SupportMessage
from orders.returns.models import Claim
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited
from tenants.base.refusals import Conflict, Refusal

logger = logging.getLogger(__name__)

POLICY = Actor(THE_POLICY, Role.APPROVER)


def decide_if_allowed(proposal: Proposal, message: SupportMessage) -> SupportAction:
    """Call outside any transaction. `message` is the one that asks for it."""
    with audited():
        outcome = _judge(proposal, message)
        proposal_judged.send(Proposal, proposal_id=proposal.pk)
    if isinstance(outcome, SupportAction):
        return outcome
    try:
        execute_here(outcome)
    except Exception:
        # The approval stands and a worker goes on with it, which the reply must not hide.
        logger.exception("Execution %s is left to a worker", outcome.pk)
    return action_of(proposal)


def _judge(proposal: Proposal, message: SupportMessage) -> Execution | SupportAction:
    """Returns the execution if the policy approves, and otherwise what to tell the shopper."""
    kind = proposal.action["kind"]
    proposal.refresh_from_db()
    if proposal.decision == Proposal.Decision.APPROVED:
        # The same request came twice at once, and the other one got here first.
        return refused(kind, Conflict("already_processed", "This has just been approved."))
    if proposal.decision:
        return action_of(proposal)
    message.refresh_from_db()
    if not message.is_vouched:
        return action_of(proposal, SENDER_NOT_VERIFIED)
    # Only a person decides what staff proposed, or what they have answered in the meantime.
    if not (proposal.messages and message.needs_answer):
        return action_of(proposal, "approval_required")
    objection = reason_it_cannot_go_ahead(proposal)
    if objection and objection.code in FOR_SHOPPERS:
        reject_proposal(actor=POLICY, proposal=proposal, reason=objection.detail[:500])
        return refused(kind, Conflict(objection.code, objection.detail))
    if reason := objection.code if objection else _reason_to_wait(proposal):
        return action_of(proposal, reason)
    try:
        return approve_here(actor=POLICY, proposal=proposal)
    except Refusal as refusal:  # the budget, the write-stop, or a second person
        return action_of(proposal, refusal.code)


def _reason_to_wait(proposal: Proposal) -> str | None:
    terms, store = proposal.parsed_terms, Store.objects.get(pk=proposal.store_id)
    if notes := terms.doubts + terms.waived:
        return notes[0].code
    if not proposal.kind.policy_may_approve:
        return "approval_required"
    if not store.auto_approve_up_to_minor or proposal.currency != store.currency:
        return "approval_required"
    of_the_order = {"store": store, "order_number": proposal.order_number}
    rejected = Proposal.objects.filter(decision=Proposal.Decision.REJECTED, **of_the_order)
    if rejected.exclude(decided_as=THE_POLICY).exists():
        return "rejected_before"  # Asking again must not overrule a person.
    claims = Claim.objects.filter(**of_the_order)
    earlier = claims.aggregate(total=Sum("amount_minor", default=0))["total"]
    if earlier + proposal.total_minor > store.auto_approve_up_to_minor:
        return "over_auto_approval"
    return None
