"""Says whether a proposal's total is the most that it can cost, or only an estimate."""

from collections.abc import Sequence

from agents.actions.allowances import DiscountWithAllowance
from agents.proposals.arms import Arm
from agents.proposals.models import Proposal
from orders.connectors.capabilities import kinds_capped_in
from tenants.accounts.models import Store


def estimate_notes(proposal: Proposal) -> list[str]:
    """A few sentences for each offer that the store's shop cannot hold to its allowance."""
    offers = offers_with_allowance(proposal.store, proposal.parsed_arms, capped=False)
    return list(dict.fromkeys(offer.estimate_note(proposal.currency) for offer in offers))


def cap_notes(proposal: Proposal) -> list[str]:
    """What shoppers get, for each offer that the shop does hold to its allowance."""
    return [
        f"The shop caps it, so they get {offer.wording(proposal.currency, capped=True)}."
        for offer in offers_with_allowance(proposal.store, proposal.parsed_arms, capped=True)
    ]


def offers_with_allowance(
    store: Store, arms: Sequence[Arm], *, capped: bool
) -> list[DiscountWithAllowance]:
    """Those that the store's shop holds to their allowance, or those that it does not."""
    offers = [arm.offer for arm in arms if isinstance(arm.offer, DiscountWithAllowance)]
    kinds = kinds_capped_in(store) if offers else ()
    return [offer for offer in offers if (offer.kind in kinds) == capped]
