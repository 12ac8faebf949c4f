"""Puts each person in an arm or the holdout, and keeps them there for the campaign's life.

The recipients of earlier proposals are the record of who was drawn. Rejected and expired proposals
count too, so proposing again never draws anyone again.
"""

import hashlib
import hmac
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate

from scipy.cluster.hierarchy import DisjointSet

from agents.campaigns.models import Campaign
from agents.proposals.models import Group, Proposal, Recipient
from orders.sales.models import Customer
from orders.sales.people import leads_of, with_links_and_addresses
from tenants.database.bulk import any_of


def groups_for(campaign: Campaign, audience: Sequence[int]) -> dict[int, Group]:
    """Records that share a link or an address are one person, and get one group."""
    related = with_links_and_addresses(campaign.store, audience)
    records = Customer.objects.filter(any_of("id", related))
    details = list(records.values_list("pk", "email", "external_id", "phone"))
    person_of = _people({pk: email for pk, email, *_ in details})

    groups: dict[int, Group] = {}
    for pk, group in _earlier_draws(campaign, related):
        groups.setdefault(person_of[pk], group)

    # A record that is deleted with its import, and imported again, has a new id but the same name.
    names = {pk: next(filter(None, known), str(pk)) for pk, *known in details}
    newcomers = {person_of[pk]: names[pk] for pk in audience if person_of[pk] not in groups}
    weights = [arm.weight for arm in campaign.parsed_arms]
    groups |= draw(campaign.draw_seed.bytes, newcomers, campaign.holdout_percent, weights)
    return {pk: groups[person_of[pk]] for pk in audience}


def draw(
    seed: bytes, names: Mapping[int, str], holdout_percent: int, weights: Sequence[int]
) -> dict[int, Group]:
    """Systematic sampling: a shuffle, then evenly spaced points from a random start.

    Each group gets its share of the people to within one. Because the start is random, everyone
    has exactly their share's chance even among three, where rounding would never hold anyone out.
    """
    shares = [holdout_percent * sum(weights), *((100 - holdout_percent) * w for w in weights)]
    bounds, groups = list(accumulate(shares)), [None, *range(len(weights))]
    shuffled = sorted((hmac.digest(seed, n.encode(), "sha256"), pk) for pk, n in names.items())
    of_everyone = hashlib.sha256(b"".join(ticket for ticket, _ in shuffled)).digest()
    start = int.from_bytes(of_everyone) % bounds[-1]
    return {
        pk: groups[bisect_right(bounds, (place * bounds[-1] + start) // len(shuffled))]
        for place, (_, pk) in enumerate(shuffled)
    }


def _people(addresses: Mapping[int, str]) -> dict[int, int]:
    """Maps each record to the one that stands for all those joined to it."""
    people = DisjointSet(addresses)
    for pk, lead in leads_of(addresses).items():
        people.add(lead)
        people.merge(pk, lead)
    first_with: dict[str, int] = {}
    for pk, address in addresses.items():
        if address:
            people.merge(pk, first_with.setdefault(address, pk))
    return {pk: people[pk] for pk in addresses}


def _earlier_draws(campaign: Campaign, customer_ids: set[int]) -> list[tuple[int, Group]]:
    """Lists first the draw that counts, for records that were drawn apart and linked since.

    That is the first approved one, and then the oldest record's. Neither depends on the group.
    Until the first send the shares can change, and a draw under other shares does not count.
    """
    proposals = Proposal.objects.filter(campaign=campaign, holdout_percent=campaign.holdout_percent)
    weights = [arm["weight"] for arm in campaign.arms]
    ranks = {
        pk: (decision != Proposal.Decision.APPROVED, number, created_at)
        for pk, arms, decision, number, created_at in proposals.values_list(
            "pk", "arms", "decision", "send_number", "created_at"
        )
        if [arm["weight"] for arm in arms] == weights
    }
    drawn = Recipient.objects.filter(any_of("customer_id", customer_ids), proposal__in=list(ranks))
    rows = drawn.values_list("proposal_id", "customer_id", "held_out", "arm")
    return [
        (pk, None if held_out else arm)
        for _, pk, held_out, arm in sorted(rows, key=lambda row: (ranks[row[0]], row[1]))
    ]
