"""Makes a campaign's next send, which is an ordinary proposal."""

from datetime import date

from agents.campaigns.draw import groups_for
from agents.campaigns.entry import kept_out, skips_recently_offered
from agents.campaigns.models import Campaign
from agents.campaigns.queries import approved_proposals
from agents.campaigns.services import require_active
from agents.controls.policy import current_policy
from agents.proposals.arms import Send, window_days_of
from agents.proposals.audience import audience_of
from agents.proposals.models import Proposal
from agents.proposals.overlap import recently_offered
from agents.proposals.services import require_allowed, require_current, save_proposal
from orders.experiments.outcomes import Window
from orders.experiments.planning import measure_baseline
from orders.segments.forecasts import forecast_behind
from orders.segments.queries import members_of
from orders.segments.services import take_snapshot
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import audited
from tenants.base.refusals import Conflict


def prepare_send(campaign: Campaign) -> None:
    """Stores the forecasts that `propose_send` will need, for a caller that then takes a lock."""
    store, rules = campaign.store, campaign.segment.rules
    if latest := forecast_behind(store, rules, historical=True):
        baseline = Window.ending(latest.as_of, window_days_of(campaign.parsed_arms))
        forecast_behind(store, rules, baseline.eve, historical=True)


def propose_send(*, actor: Actor, campaign: Campaign, as_of: date | None = None) -> Proposal:
    """Takes a snapshot of the segment, and proposes the campaign for those who may enter now."""
    actor.require(Role.OPERATOR)
    require_active(campaign)
    store, arms, version = campaign.store, campaign.parsed_arms, campaign.version
    require_allowed(store, arms, current_policy())
    snapshot = take_snapshot(actor=actor, segment=campaign.segment, as_of=as_of)
    baseline = measure_baseline(snapshot, window_days_of(arms))
    with audited():
        require_active(campaign)
        if campaign.version != version:
            raise Conflict("campaign_changed", "The campaign has just changed. Propose it again.")
        policy = current_policy()
        require_allowed(store, arms, policy)
        require_current(snapshot, policy)

        members = list(members_of(snapshot).values_list("pk", flat=True))
        offered = recently_offered(store, policy)
        audience = audience_of(
            snapshot,
            needs_consent=True,
            campaign_id=campaign.pk,
            excluded=kept_out(campaign, policy, members, offered),
        )
        proposal = Proposal(
            snapshot=snapshot,
            policy=policy,
            action=Send(name=campaign.name).model_dump(),
            campaign=campaign,
            campaign_version=version,
            send_number=approved_proposals(campaign).count() + 1,
            arms=campaign.arms,
            holdout_percent=campaign.holdout_percent,
            baseline=baseline,
            skip_recently_offered=skips_recently_offered(campaign, policy),
        )
        groups = groups_for(campaign, audience.customer_ids)
        lifetime = policy.campaign_proposal_lifetime
        return save_proposal(actor, proposal, audience, groups, offered, lifetime)
