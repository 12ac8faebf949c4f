"""Who is being held out of a campaign. Until its window closes, no other campaign reaches them."""

from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

from django.db.models import Q

from agents.proposals.models import Proposal, Recipient
from orders.sales.people import with_links_and_addresses
from orders.segments.exports import withholds
from tenants.accounts.models import Store
from tenants.database.bulk import any_of

# An approved proposal counts unless it ended with nothing sent. A small send of a campaign may have
# had nothing to send, because everyone in it was held out.
WENT_AHEAD = Q(execution__isnull=False) & (
    Q(execution__finished_at=None) | Q(execution__committed__gt=0) | Q(recipients=0)
)


def in_running_holdout(
    store: Store, customer_ids: Collection[int], but_for: UUID | None = None
) -> set[int]:
    """Returns the records that are held out, or share a link or an address with one that is.

    `but_for` is a campaign whose own holdout does not count.
    """
    if not (running := _running_tests(store, but_for)):
        return set()
    held_out = Recipient.objects.filter(
        any_of("customer_id", with_links_and_addresses(store, customer_ids)),
        proposal__in=running,
        held_out=True,
    )
    protected = with_links_and_addresses(store, set(held_out.values_list("customer_id", flat=True)))
    return protected.intersection(customer_ids)


withholds(in_running_holdout)


def _running_tests(store: Store, but_for: UUID | None) -> list[UUID]:
    """A test runs from its approval to the end of its window."""
    approved = Proposal.objects.filter(WENT_AHEAD, store=store, held_out__gt=0)
    if but_for:
        approved = approved.exclude(campaign=but_for)
    today = store.today()
    return [
        proposal.pk
        for proposal in approved.select_related("execution")
        if today < (proposal.execution.started_on or today) + timedelta(proposal.window_days)
    ]
