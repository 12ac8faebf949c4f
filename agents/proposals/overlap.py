"""Whether a campaign would reach people who have just had an offer, or are held out."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from django.db.models import Q

from agents.actions.registry import offer_names
from agents.controls.models import Policy
from agents.proposals.holdouts import in_running_holdout
from agents.proposals.models import Proposal, Recipient
from orders.sales.people import with_links_and_addresses
from tenants.accounts.models import Store
from tenants.base.refusals import Conflict


def recent_since(store: Store, policy: Policy) -> datetime:
    first_day = store.today() - timedelta(policy.recent_offer_days)
    return datetime.combine(first_day, time.min, store.zone)


def recently_offered(store: Store, policy: Policy, but_for: Proposal | None = None) -> set[int]:
    """Every record of the people who had an offer lately, or are approved to get one."""
    since = recent_since(store, policy)
    sent = Proposal.objects.filter(
        Q(execution__finished_at=None) | Q(execution__finished_at__gte=since),
        store=store,
        execution__receipts__kind__in=offer_names(),
        execution__receipts__status="committed",
        execution__receipts__created_at__gte=since,
    )
    # In this order, an execution that ends between the two reads is seen by the second.
    ids = awaiting_offer(store, but_for)
    ids.update(sent.values_list("execution__receipts__customer_id", flat=True))
    return with_links_and_addresses(store, ids)


def awaiting_offer(store: Store, but_for: Proposal | None = None) -> set[int]:
    """The recipients of an offer that is approved, and has not finished going out."""
    under_way = Proposal.objects.filter(
        store=store, execution__isnull=False, execution__finished_at=None
    ).exclude(pk__in=[but_for.pk] if but_for else [])
    ids: set[int] = set()
    for proposal in under_way:
        if arms := [i for i, arm in enumerate(proposal.parsed_arms) if arm.action.is_offer]:
            rows = Recipient.objects.filter(proposal=proposal, held_out=False, arm__in=arms)
            ids.update(rows.values_list("customer_id", flat=True))
    return ids


@dataclass(frozen=True)
class Overlap:
    in_holdout: int  # Another campaign holds these recipients out, so they will be skipped.
    recipients: int  # These other recipients had an offer lately.
    held_out: int  # These members of its own holdout had one.


def overlap_now(proposal: Proposal) -> Overlap:
    """Counts again for a waiting proposal, since another may have been approved meanwhile."""
    offered = recently_offered(proposal.store, proposal.policy, proposal)
    drawn = Recipient.objects.filter(proposal=proposal).values_list("customer_id", flat=True)
    recipients = set(drawn.filter(held_out=False))
    skipped = in_running_holdout(proposal.store, recipients)
    return Overlap(
        in_holdout=len(skipped),
        recipients=among(offered, recipients - skipped),
        held_out=among(offered, drawn.filter(held_out=True)),
    )


def among(offered: set[int], customer_ids: Collection[int]) -> int:
    return len(offered.intersection(customer_ids))


def overlap_refusal(proposal: Proposal, overlapping: int) -> Conflict | None:
    policy = proposal.policy
    if not proposal.is_offer or policy.allow_overlapping_offers or not overlapping:
        return None
    days = policy.recent_offer_days
    return Conflict(
        "overlapping_offer",
        f"{overlapping:,} of these customers had a coupon in the last {days} days, or are about to "
        "get one, and the policy forbids another. Propose it again, and choose to leave out "
        "those who had a coupon lately (skip_recently_offered).",
    )
