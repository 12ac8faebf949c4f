import random
from datetime import timedelta
from typing import Annotated

from django.utils import timezone
from pydantic import Field

from agents.actions.base import CampaignAction
from agents.controls.budgets import require_budget
from agents.controls.policy import current_policy
from agents.proposals.audience import audience_of
from agents.proposals.models import Proposal, Recipient
from agents.proposals.overlap import among, overlap_refusal, recently_offered
from agents.proposals.queries import compute_digest
from orders.connectors.capabilities import require_supported
from orders.experiments.planning import held_out_of, measure_baseline
from orders.segments.models import Snapshot
from orders.segments.queries import is_retracted
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict
from tenants.database.bulk import insert_rows

HoldoutPercent = Annotated[int, Field(ge=0, le=90)]


def propose_campaign(
    *,
    actor: Actor,
    snapshot: Snapshot,
    action: CampaignAction,
    holdout_percent: int = 0,
    skip_recently_offered: bool = False,
    expires_in: timedelta | None = None,
) -> Proposal:
    """`expires_in` can shorten the policy's lifetime for proposals, but never lengthen it."""
    actor.require(Role.OPERATOR)
    store = snapshot.store
    baseline = measure_baseline(snapshot, action.window_days)
    with audited():
        policy = current_policy()
        require_supported(store, action.kind)
        action.check_limits(policy, store.currency)
        if snapshot.created_at + policy.snapshot_lifetime <= timezone.now():
            raise Conflict("stale_snapshot", "This snapshot is too old. Take a new one.")
        require_unretracted(snapshot)

        offered = recently_offered(store, policy)
        chosen = audience_of(
            snapshot,
            needs_consent=action.needs_consent,
            recently_offered=offered if skip_recently_offered else (),
        )
        audience = chosen.customer_ids
        held_out = set(
            random.SystemRandom().sample(audience, held_out_of(len(audience), holdout_percent))
        )
        # Those held out count too, so that the random draw cannot decide whether it is refused.
        if refusal := overlap_refusal(action, among(offered, audience), policy):
            raise refusal
        total_minor = action.cost_each_minor * (len(audience) - len(held_out))
        require_budget(action.budget, store.currency, total_minor)

        proposal = Proposal(
            tenant_id=store.tenant_id,
            store=store,
            snapshot=snapshot,
            policy=policy,
            action=action.model_dump(),
            recipients=len(audience) - len(held_out),
            holdout_percent=holdout_percent,
            held_out=len(held_out),
            baseline=baseline,
            overlapping=among(offered - held_out, audience),
            without_consent=chosen.without_consent,
            left_out=chosen.left_out,
            skip_recently_offered=skip_recently_offered,
            total_minor=total_minor,
            currency=store.currency,
            expires_at=timezone.now() + min(expires_in or timedelta.max, policy.proposal_lifetime),
            proposed_by_id=actor.user_id,
            proposed_via=actor.via,
        )
        recipients = [(pk, pk in held_out) for pk in audience]
        proposal.digest = compute_digest(proposal, recipients)
        proposal.save()
        insert_rows(
            Recipient,
            ("customer_id", "held_out"),
            recipients,
            proposal_id=proposal.pk,
            store_id=store.pk,
        )
        record(actor, "proposal.created", proposal, digest=proposal.digest, total=total_minor)
    proposal.status = "pending"
    return proposal


def reject_proposal(*, actor: Actor, proposal: Proposal, reason: str) -> None:
    """Approvers may reject any proposal. An operator may withdraw their own."""
    is_own = actor.user_id is not None and actor.user_id == proposal.proposed_by_id
    actor.require(Role.OPERATOR if is_own else Role.APPROVER)
    with audited():
        require_undecided(proposal)
        record_decision(actor, proposal, Proposal.Decision.REJECTED, rejection_reason=reason)
        record(actor, "proposal.rejected", proposal, digest=proposal.digest)


def record_decision(actor: Actor, proposal: Proposal, decision: str, **more: str) -> None:
    Proposal.objects.filter(pk=proposal.pk).update(
        decision=decision,
        decided_by=actor.user_id,
        decided_as=actor.name,
        decided_at=timezone.now(),
        **more,
    )


def require_undecided(proposal: Proposal) -> None:
    """Reads the proposal afresh, so call it under the audit lock."""
    proposal.refresh_from_db()
    if proposal.decision == Proposal.Decision.APPROVED:
        raise Conflict("already_approved", "This proposal has been approved. See its execution.")
    if proposal.decision == Proposal.Decision.REJECTED:
        raise Conflict("proposal_rejected", "This proposal has been rejected. Make a new one.")


def require_unretracted(snapshot: Snapshot) -> None:
    if is_retracted(snapshot):
        raise Conflict(
            "stale_snapshot", "An import under this snapshot has been reverted. Take a new one."
        )
