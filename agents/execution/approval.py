from uuid import UUID

from django.utils import timezone

from agents.controls import budgets
from agents.controls.models import Purpose
from agents.controls.policy import current_policy
from agents.controls.write_stop import require_writes
from agents.execution.executor import EXECUTION_JOB
from agents.ledger.models import Execution
from agents.proposals.models import Proposal
from agents.proposals.queries import digest_as_stored
from agents.proposals.services import record_decision, require_undecided, require_unretracted
from orders.connectors.registry import connector_for
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import record
from tenants.base.refusals import Conflict, Forbidden
from tenants.idempotency.services import once
from tenants.jobs.services import enqueue


def approve_proposal(
    *, actor: Actor, proposal: Proposal, digest: str, idempotency_key: str
) -> tuple[Execution, bool]:
    """Reserves the budget and queues the work. Also says whether this was a replay.

    A replay returns the first execution, even after expiry or during a write-stop.
    """
    actor.require(Role.APPROVER)
    execution_id, replayed = once(
        key=idempotency_key,
        request=["approve", str(proposal.pk), digest],
        act=lambda: _approve(actor, proposal, digest),
    )
    return Execution.objects.select_related("proposal").get(pk=execution_id), replayed


def _approve(actor: Actor, proposal: Proposal, digest: str) -> UUID:
    require_undecided(proposal)
    if digest != proposal.digest:
        raise _digest_mismatch()
    if proposal.expires_at <= timezone.now():
        raise Conflict("proposal_expired", "This proposal has expired. Make a new one.")
    if current_policy().pk != proposal.policy_id:
        raise Conflict(
            "policy_changed", "The policy has changed since this was proposed. Make a new proposal."
        )
    require_unretracted(proposal.snapshot)
    if digest_as_stored(proposal) != digest:
        raise _digest_mismatch()
    if proposal.needs_second_person and actor.user_id in (None, proposal.proposed_by_id):
        raise Forbidden(
            "second_person_required",
            "The policy needs a second person for this amount. Ask another approver.",
        )
    require_writes()

    month = None
    if proposal.total_minor:
        month = budgets.reserve(Purpose.OFFERS, proposal.currency, proposal.total_minor)
    record_decision(actor, proposal, Proposal.Decision.APPROVED)
    execution = Execution.objects.create(
        store=proposal.store,
        proposal=proposal,
        simulated=connector_for(proposal.store).simulated,
        budget_month=month,
        reserved_minor=proposal.total_minor,
    )
    enqueue(EXECUTION_JOB, execution.pk)
    record(
        actor,
        "proposal.approved",
        proposal,
        digest=digest,
        execution=str(execution.pk),
        reserved=proposal.total_minor,
    )
    return execution.pk


def _digest_mismatch() -> Conflict:
    return Conflict(
        "digest_mismatch", "The digest does not match this proposal. Read the proposal again."
    )
