"""Copies a campaign to another of a person's stores, which may be in another tenant.

The copy is a draft: it has no send, schedule or standing approval, and a draw of its own. No
customer, code or result crosses over, and neither audit log names the other tenant.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from agents.campaigns.models import Campaign
from agents.campaigns.services import create_campaign
from agents.proposals.arms import Arm
from orders.segments.services import create_segment
from tenants.access.entering import entered_as, lacks_second_factor
from tenants.access.models import Member
from tenants.access.queries import memberships_of
from tenants.accounts.actors import Role
from tenants.accounts.models import Store, User
from tenants.audit.services import audited, record


@dataclass(frozen=True)
class Destination:
    member: Member
    store: Store

    @property
    def key(self) -> str:
        return f"{self.member.tenant.slug}/{self.store.code}"


def destinations_of(user: User) -> list[Destination]:
    """The stores in which this person may build a campaign."""
    found = []
    for member in memberships_of(user):
        if not lacks_second_factor(member, user):
            with entered_as(member):
                if member.actor.has(Role.OPERATOR):
                    found += [Destination(member, store) for store in Store.objects.all()]
    return found


def copy_campaign(
    *,
    member: Member,
    campaign: Campaign,
    to: Destination,
    name: str,
    segment_name: str,
    rules: Any,
    arms: Sequence[Arm],
) -> Campaign:
    """`rules` and `arms` are the campaign's own, as a person adapted them to the other store."""
    with entered_as(member):
        member.actor.require(Role.OPERATOR)
        segment = campaign.segment
    actor, is_elsewhere = to.member.actor, to.member.tenant_id != member.tenant_id
    with transaction.atomic():
        # Both locks are taken in one order, or two copies in opposite directions could deadlock.
        for each in sorted((member, to.member), key=lambda one: one.tenant_id):
            with entered_as(each), audited():
                pass
        with entered_as(to.member):
            copy = create_campaign(
                actor=actor,
                name=name,
                segment=create_segment(
                    actor=actor,
                    store=to.store,
                    name=segment_name,
                    rules=rules,
                    require_consent=segment.require_consent,
                ),
                arms=arms,
                holdout_percent=campaign.holdout_percent,
                reentry_days=campaign.reentry_days,
            )
            facts = {"original": str(campaign.pk), "other_tenant": is_elsewhere}
            record(actor, "campaign.copied_in", copy, **facts)
        with entered_as(member):
            facts = {"copy": str(copy.pk), "other_tenant": is_elsewhere}
            record(member.actor, "campaign.copied_out", campaign, **facts)
    return copy
