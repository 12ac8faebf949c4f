"""Which members of a snapshot a campaign is for, before its holdout is drawn from them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from uuid import UUID

from agents.proposals.holdouts import in_running_holdout
from agents.proposals.models import describe_left_out
from orders.sales.people import may_be_contacted, one_for_each_address, one_for_each_person
from orders.segments.models import Snapshot
from orders.segments.queries import members_of
from tenants.accounts.models import Store
from tenants.base.refusals import Conflict


@dataclass(frozen=True)
class Audience:
    customer_ids: list[int]
    without_consent: int
    left_out: dict[str, int]  # by reason, as `models.describe_left_out` reads them


def audience_of(
    snapshot: Snapshot,
    *,
    needs_consent: bool,
    excluded: Mapping[str, Collection[int]],
    campaign_id: UUID | None = None,
) -> Audience:
    """Applies consent, links, addresses and holdouts as they are now. Refuses if nobody is left.

    `excluded` names others to leave out, by reason. The holdout of the campaign that is sending is
    not left out: it enters again on the same terms as the arms, and is held out again.
    """
    members = members_of(snapshot)
    if needs_consent:
        members = members.filter(may_be_contacted())
    willing = sorted(members.values_list("pk", flat=True))
    chosen, left_out = reachable(snapshot.store, willing, campaign_id)
    for reason, customer_ids in excluded.items():
        kept = [pk for pk in chosen if pk not in customer_ids]
        left_out[reason], chosen = len(chosen) - len(kept), kept
    if not chosen:
        raise Conflict("no_recipients", _why_nobody(snapshot, left_out))
    return Audience(chosen, snapshot.count - len(willing), left_out)


def reachable(
    store: Store, customer_ids: list[int], campaign_id: UUID | None = None
) -> tuple[list[int], dict[str, int]]:
    """One record for each person and address outside a holdout, and the others by reason."""
    people = one_for_each_person(customer_ids)
    held_out = in_running_holdout(store, people, but_for=campaign_id)
    free = [pk for pk in people if pk not in held_out]
    chosen = one_for_each_address(free)
    return chosen, {
        "same_person": len(customer_ids) - len(people),
        "in_holdout": len(held_out),
        "same_address": len(free) - len(chosen),
    }


def _why_nobody(snapshot: Snapshot, left_out: dict[str, int]) -> str:
    if reasons := "; ".join(f"{count:,} {why}" for count, why in describe_left_out(left_out)):
        return f"Everyone is left out: {reasons}. Try again later, or widen the segment's rules."
    if snapshot.count or snapshot.excluded["no_consent"]:
        return "Nobody on this list has agreed to marketing. Import your customers' consent."
    return "This list is empty. Widen the segment's rules."
