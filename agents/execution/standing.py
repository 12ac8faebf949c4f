"""Approves a scheduled send that a standing approval covers. Any other waits for a person.

This is a job of its own, so that no run has a way to approve. Each proposal is judged once.
"""

from typing import Any
from uuid import UUID

from agents.campaigns.standing import standing_approval_of, why_not_covered
from agents.execution.approval import approve_here
from agents.execution.executor import EXECUTION_JOB
from agents.proposals.models import THE_STANDING_APPROVAL, Proposal
from agents.proposals.queries import waiting_proposals
from agents.proposals.signals import proposal_judged
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import audited, record
from tenants.base.refusals import Refusal
from tenants.jobs.leases import Lease
from tenants.jobs.services import JobKind, enqueue


def queue_standing_approval(proposal_id: UUID, **_: Any) -> None:
    enqueue(STANDING_APPROVAL_JOB, proposal_id)


def _approve_if_covered(lease: Lease) -> None:
    with audited():
        lease.confirm()
        proposal = waiting_proposals().filter(pk=lease.target, standing_approval=None).first()
        if proposal:
            _judge(proposal)
        proposal_judged.send(Proposal, proposal_id=lease.target)


def _judge(proposal: Proposal) -> None:
    if not (approval := proposal.campaign and standing_approval_of(proposal.campaign)):
        return
    actor = Actor(THE_STANDING_APPROVAL, Role.APPROVER, via=f"standing:{approval.pk}")
    reason = why_not_covered(approval, proposal) or _approve(actor, proposal)
    stored = Proposal.objects.filter(pk=proposal.pk)
    stored.update(standing_approval=approval, not_covered_because=reason[:500])
    if reason:
        record(actor, "proposal.left_to_a_person", proposal)


def _approve(actor: Actor, proposal: Proposal) -> str:
    """Returns why it was refused, for example by the budget or the write-stop."""
    try:
        execution = approve_here(actor=actor, proposal=proposal)
    except Refusal as refusal:
        return refusal.detail
    enqueue(EXECUTION_JOB, execution.pk)
    return ""


STANDING_APPROVAL_JOB = JobKind("agents.approve_if_covered", "executions", _approve_if_covered)
