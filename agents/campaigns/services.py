from collections.abc import Sequence
from dataclasses import replace

from django.utils import timezone

from agents.campaigns.models import DEFAULT_HOLDOUT_PERCENT, DEFAULT_REENTRY_DAYS, Campaign
from agents.campaigns.queries import approved_proposals
from agents.controls.policy import current_policy
from agents.proposals.arms import Arm
from agents.proposals.services import MAX_HOLDOUT_PERCENT, require_allowed
from orders.segments.models import Segment
from orders.segments.queries import require_unarchived
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict, invalid

MAX_ARMS, MAX_WEIGHT, MAX_REENTRY_DAYS = 8, 1000, 3650
_CHANGEABLE = ("name", "segment_id", "arms", "holdout_percent", "reentry_days")


def create_campaign(
    *,
    actor: Actor,
    name: str,
    segment: Segment,
    arms: Sequence[Arm],
    holdout_percent: int = DEFAULT_HOLDOUT_PERCENT,
    reentry_days: int = DEFAULT_REENTRY_DAYS,
) -> Campaign:
    actor.require(Role.OPERATOR)
    campaign = Campaign(
        store=segment.store,
        name=name,
        segment=segment,
        arms=[arm.to_stored() for arm in arms],
        holdout_percent=holdout_percent,
        reentry_days=reentry_days,
        created_by_id=actor.user_id,
    )
    with audited():
        _check(campaign)
        campaign.save()
        record(actor, "campaign.created", campaign, arms=len(arms))
    return campaign


def change_campaign(
    *,
    actor: Actor,
    campaign: Campaign,
    name: str | None = None,
    segment: Segment | None = None,
    arms: Sequence[Arm] | None = None,
    holdout_percent: int | None = None,
    reentry_days: int | None = None,
) -> Campaign:
    """What is not given stays. A change ends waiting proposals and any standing approval."""
    actor.require(Role.OPERATOR)
    given = {
        "name": name,
        "segment": segment,
        "arms": None if arms is None else [arm.to_stored() for arm in arms],
        "holdout_percent": holdout_percent,
        "reentry_days": reentry_days,
    }
    with audited():
        require_active(campaign)
        new = Campaign.objects.get(pk=campaign.pk)
        for field, value in given.items():
            if value is not None:
                setattr(new, field, value)
        if changed := [f for f in _CHANGEABLE if getattr(new, f) != getattr(campaign, f)]:
            _check(new)
            if _experiment(new) != _experiment(campaign) and approved_proposals(campaign).exists():
                raise Conflict(
                    "campaign_has_sent",
                    "This campaign has sent, and its results pool every send. So its holdout, "
                    "and its variations apart from their wording, must stay. Make a new campaign.",
                )
            new.version += 1
            new.save()
            record(actor, "campaign.changed", new, version=new.version, changed=changed)
    campaign.refresh_from_db()
    return campaign


def archive_campaign(*, actor: Actor, campaign: Campaign) -> None:
    """Ends its waiting proposals and its schedule. What was approved goes on, and results stay."""
    actor.require(Role.OPERATOR)
    with audited():
        campaign.refresh_from_db()
        if not campaign.archived_at:
            campaign.archived_at = timezone.now()
            campaign.version += 1
            campaign.save()
            campaign.schedules.filter(stopped_at=None).update(
                stopped_at=campaign.archived_at, stop_reason="Its campaign was archived."
            )
            record(actor, "campaign.archived", campaign)


def require_active(campaign: Campaign) -> None:
    """Reads the campaign afresh."""
    campaign.refresh_from_db()
    if campaign.archived_at:
        raise Conflict("campaign_archived", "This campaign is archived. Make a new one.")


def require_no_campaign(segment: Segment, **signal: object) -> None:
    """Archiving a segment must neither stop a campaign unseen nor seem to have stopped it."""
    if campaigns := Campaign.objects.filter(segment=segment, archived_at=None).order_by("name")[:5]:
        names = ", ".join(f"“{campaign}”" for campaign in campaigns)
        raise Conflict(
            "segment_in_use",
            f"This segment is the audience of {names}. Archive each such campaign first, or give "
            "it another audience.",
        )


def _experiment(campaign: Campaign) -> object:
    """All that must stay the same for sends to be pooled."""
    arms = [(replace(arm, message=None), bool(arm.message)) for arm in campaign.parsed_arms]
    return campaign.holdout_percent, arms


def _check(campaign: Campaign) -> None:
    arms = campaign.parsed_arms
    if campaign.segment.store_id != campaign.store_id:
        raise invalid("segment: it belongs to another store. Choose one of this campaign's store.")
    require_unarchived(campaign.segment)
    if not 0 <= campaign.holdout_percent <= MAX_HOLDOUT_PERCENT:
        raise invalid(f"holdout_percent: give a number from 0 to {MAX_HOLDOUT_PERCENT}.")
    if not 1 <= campaign.reentry_days <= MAX_REENTRY_DAYS:
        raise invalid(f"reentry_days: give a number from 1 to {MAX_REENTRY_DAYS}.")
    if not 1 <= len(arms) <= MAX_ARMS:
        raise invalid(f"arms: a campaign has 1 to {MAX_ARMS} arms.")
    if len({"holdout", *(arm.name.casefold() for arm in arms)}) <= len(arms):
        raise invalid("arms: give each arm a name of its own, and name none “holdout”.")
    for arm in arms:
        if fault := _fault_in(arm):
            raise invalid(f"arms: “{arm.name}” {fault}")
    require_allowed(campaign.store, arms, current_policy())


def _fault_in(arm: Arm) -> str:
    if not (arm.offer or arm.message):
        return "needs an offer, a message or both. The holdout is the group that gets nothing."
    if arm.offer and not arm.has_codes:
        return f"has {arm.offer.noun}, which is not an offer. Give it a kind that has a code."
    if arm.message and arm.message.needs_an_offer and not arm.offer:
        return "has no offer, so its message cannot use {{code}}, {{offer}} or {{expires_on}}."
    if not 1 <= arm.weight <= MAX_WEIGHT:
        return f"needs a weight from 1 to {MAX_WEIGHT}."
    return ""
