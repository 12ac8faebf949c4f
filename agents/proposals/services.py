import random
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Annotated

from django.utils import timezone
from pydantic import Field

from agents.actions.base import CampaignAction
from agents.controls.budgets import require_budget
from agents.controls.models import Policy
from agents.controls.policy import current_policy
from agents.proposals.arms import Arm
from agents.proposals.audience import Audience, audience_of
from agents.proposals.models import Group, Proposal, Recipient
from agents.proposals.overlap import among, overlap_refusal, recently_offered
from agents.proposals.queries import DRAW_COLUMNS, compute_digest
from agents.proposals.signals import proposal_made, proposal_moved_on
from orders.connectors.capabilities import require_supported
from orders.experiments.planning import held_out_of, measure_baseline
from orders.segments.models import Snapshot
from orders.segments.queries import require_unarchived, require_unretracted
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict
from tenants.database.bulk import insert_rows

MAX_HOLDOUT_PERCENT = 90
HoldoutPercent = Annotated[int, Field(ge=0, le=MAX_HOLDOUT_PERCENT)]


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
        require_allowed(store, [Arm("", action)], policy)
        require_current(snapshot, policy)

        offered = recently_offered(store, policy)
        audience = audience_of(
            snapshot,
            needs_consent=action.needs_consent,
            excluded={"recently_offered": offered if skip_recently_offered else ()},
        )
        ids = audience.customer_ids
        held_out = set(random.SystemRandom().sample(ids, held_out_of(len(ids), holdout_percent)))
        proposal = Proposal(
            snapshot=snapshot,
            policy=policy,
            action=action.model_dump(),
            holdout_percent=holdout_percent,
            baseline=baseline,
            skip_recently_offered=skip_recently_offered,
        )
        groups = {pk: None if pk in held_out else 0 for pk in ids}
        lifetime = min(expires_in or timedelta.max, policy.proposal_lifetime)
        return save_proposal(actor, proposal, audience, groups, offered, lifetime)


def save_proposal(
    actor: Actor,
    proposal: Proposal,
    audience: Audience,
    groups: Mapping[int, Group],
    offered: set[int],
    lifetime: timedelta,
) -> Proposal:
    """Prices an unsaved proposal by arm, and saves it. Call it under the audit lock.

    `groups` has the draw for each of the audience. `offered` are those who had an offer lately.
    """
    store, arms = proposal.campaign_snapshot.store, proposal.parsed_arms
    # Those held out count too, so that the random draw cannot decide whether it is refused.
    if refusal := overlap_refusal(proposal, among(offered, groups)):
        raise refusal
    sizes = Counter(groups.values())
    total_minor = sum(arm.action.cost_each_minor * sizes[index] for index, arm in enumerate(arms))
    require_budget(proposal.kind.budget, store.currency, total_minor)

    proposal.tenant_id, proposal.store, proposal.currency = store.tenant_id, store, store.currency
    proposal.recipients, proposal.held_out = len(groups) - sizes[None], sizes[None]
    proposal.recipients_by_arm = [sizes[index] for index in range(len(proposal.arms))]
    proposal.overlapping = among(offered, [pk for pk, arm in groups.items() if arm is not None])
    proposal.without_consent, proposal.left_out = audience.without_consent, audience.left_out
    proposal.total_minor, proposal.expires_at = total_minor, timezone.now() + lifetime
    proposal.proposed_by_id, proposal.proposed_via = actor.user_id, actor.via
    recipients = [(pk, arm is None, arm or 0) for pk, arm in groups.items()]
    proposal.digest = compute_digest(proposal, recipients)
    proposal.save()
    insert_rows(Recipient, DRAW_COLUMNS, recipients, proposal_id=proposal.pk, store_id=store.pk)
    record(actor, "proposal.created", proposal, digest=proposal.digest, total=total_minor)
    proposal_made.send(Proposal, proposal=proposal)
    proposal.status = "pending"
    return proposal


def require_allowed(store: Store, arms: Sequence[Arm], policy: Policy) -> None:
    """Refuses an offer that the store's connector cannot make, or that the policy forbids."""
    for arm in arms:
        if arm.offer:
            require_supported(store, arm.offer.kind)
            arm.offer.check_limits(policy, store.currency)


def require_current(snapshot: Snapshot, policy: Policy) -> None:
    if snapshot.created_at + policy.snapshot_lifetime <= timezone.now():
        raise Conflict("stale_snapshot", "This list is too old. Save a new one.")
    require_unretracted(snapshot)
    require_unarchived(snapshot.segment)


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
    proposal_moved_on.send(Proposal, proposal_id=proposal.pk)


def require_undecided(proposal: Proposal) -> None:
    """Reads the proposal afresh, so call it under the audit lock."""
    proposal.refresh_from_db()
    if proposal.decision == Proposal.Decision.APPROVED:
        raise Conflict(
            "already_approved", "This proposal has been approved. See what was carried out."
        )
    if proposal.decision == Proposal.Decision.REJECTED:
        raise Conflict("proposal_rejected", "This proposal has been rejected. Make a new one.")
