"""Who may not enter a campaign now. Each set includes the people's other records."""

from collections.abc import Collection
from datetime import timedelta

from django.db.models import Q

from agents.campaigns.models import Campaign
from agents.campaigns.queries import sends_of
from agents.controls.models import Policy
from agents.ledger.models import Receipt
from agents.ledger.queries import MAY_STILL_WORK
from agents.proposals.arms import has_offer, window_days_of
from agents.proposals.models import Proposal, Recipient
from agents.proposals.overlap import awaiting_offer
from orders.sales.offers import codes_used
from orders.sales.people import with_links_and_addresses
from tenants.accounts.models import Store
from tenants.database.bulk import any_of


def kept_out(
    campaign: Campaign, policy: Policy, customer_ids: Collection[int], offered: set[int]
) -> dict[str, set[int]]:
    """Whom the next send leaves out, by reason. `offered` are those who had an offer lately."""
    store = campaign.store
    about_to_get_one = with_links_and_addresses(store, awaiting_offer(store))
    return {
        "entered_lately": entered_lately(campaign, policy, customer_ids),
        "holds_code": holding_a_code(store, customer_ids) | about_to_get_one,
        "recently_offered": offered if skips_recently_offered(campaign, policy) else set(),
    }


def skips_recently_offered(campaign: Campaign, policy: Policy) -> bool:
    return has_offer(campaign.parsed_arms) and not policy.allow_overlapping_offers


def days_between_entries(campaign: Campaign, policy: Policy) -> int:
    """`reentry_days`, or longer if the campaign's own coupon would still keep its holder out.

    Otherwise the holdout, and whoever had used their code, would come back before the others,
    and the groups would no longer be alike.
    """
    arms, waits = campaign.parsed_arms, [campaign.reentry_days]
    if has_offer(arms):
        waits.append(window_days_of(arms))
        if not policy.allow_overlapping_offers:
            waits.append(policy.recent_offer_days + 1)
    return max(waits)


def entered_lately(
    campaign: Campaign,
    policy: Policy,
    customer_ids: Collection[int],
    but_for: Proposal | None = None,
) -> set[int]:
    """An entry dates from the day on which its send began, held out or not."""
    store = campaign.store
    since = store.today() - timedelta(days_between_entries(campaign, policy))
    recent = sends_of(campaign).filter(
        Q(execution__started_on=None) | Q(execution__started_on__gt=since)
    )
    if but_for:
        recent = recent.filter(send_number__lt=but_for.send_number)
    if not (sends := list(recent.values_list("pk", flat=True))):
        return set()
    related = with_links_and_addresses(store, customer_ids)
    entered = Recipient.objects.filter(any_of("customer_id", related), proposal__in=sends)
    return with_links_and_addresses(store, set(entered.values_list("customer_id", flat=True)))


def holding_a_code(
    store: Store, customer_ids: Collection[int], but_for: Proposal | None = None
) -> set[int]:
    """A code is valid until it expires, is voided or is used. One that is being sent counts."""
    related = with_links_and_addresses(store, customer_ids)
    receipts = Receipt.objects.filter(
        any_of("customer_id", related), MAY_STILL_WORK, expires_on__gte=store.today()
    ).exclude(code="")
    if but_for:
        receipts = receipts.exclude(execution__proposal=but_for)
    if not (holders := dict(receipts.values_list("code", "customer_id"))):
        return set()
    used = codes_used(store)
    return with_links_and_addresses(store, {pk for code, pk in holders.items() if code not in used})
