"""Whether a campaign would reach people who have just had a coupon."""

from collections.abc import Collection
from datetime import datetime, time, timedelta

from agents.controls.models import Policy
from agents.proposals.models import Proposal, Recipient
from orders.sales.models import Coupon
from orders.sales.people import linked_in_store
from tenants.accounts.models import Store
from tenants.base.refusals import Conflict


def recently_offered(store: Store, policy: Policy, but_for: Proposal | None = None) -> set[int]:
    """Every record of the people who had a coupon lately, or are approved to get one."""
    first_day = store.today() - timedelta(policy.recent_offer_days)
    issued = Coupon.objects.filter(
        store=store, issued_at__gte=datetime.combine(first_day, time.min, store.zone)
    )
    under_way = Proposal.objects.filter(
        store=store,
        action__kind="issue_coupon",
        execution__isnull=False,
        execution__finished_at=None,
    ).exclude(pk__in=[but_for.pk] if but_for else [])
    awaiting = Recipient.objects.filter(proposal__in=list(under_way), held_out=False)
    # In this order, an execution that ends between the two reads is seen by the second.
    ids = set(awaiting.values_list("customer_id", flat=True))
    ids.update(issued.values_list("customer_id", flat=True))
    return ids | linked_in_store(ids)


def overlap_now(proposal: Proposal) -> int:
    """For a waiting proposal: another may have been approved since it was made."""
    offered = recently_offered(proposal.store, proposal.policy, proposal)
    recipients = Recipient.objects.filter(proposal=proposal, held_out=False)
    return among(offered, recipients.values_list("customer_id", flat=True)) if offered else 0


def among(offered: set[int], customer_ids: Collection[int]) -> int:
    return len(offered.intersection(customer_ids))


def overlap_refusal(overlapping: int, policy: Policy) -> Conflict | None:
    """For a coupon. A tag is no offer, so the policy never forbids one."""
    if policy.allow_overlapping_offers or not overlapping:
        return None
    days = policy.recent_offer_days
    return Conflict(
        "overlapping_offer",
        f"{overlapping:,} of these customers had a coupon in the last {days} days, or are about to "
        "get one, and the policy forbids another. Take a snapshot as of today, of a segment with "
        f"the rule that the last coupon was more than {days} days ago.",
    )
