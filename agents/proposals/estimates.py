"""Says whether a proposal's total is the most that it can cost, or only an estimate."""

from agents.actions.allowances import DiscountWithAllowance
from agents.proposals.models import Proposal
from orders.connectors.capabilities import kinds_capped_in


def estimate_notes(proposal: Proposal) -> list[str]:
    """A few sentences for each offer that the store's shop cannot hold to its allowance."""
    offers = _offers(proposal, capped=False)
    return list(dict.fromkeys(offer.estimate_note(proposal.currency) for offer in offers))


def cap_notes(proposal: Proposal) -> list[str]:
    """What shoppers get, for each offer that the shop does hold to its allowance."""
    return [
        f"The shop caps it, so they get {offer.wording(proposal.currency, capped=True)}."
        for offer in _offers(proposal, capped=True)
    ]


def _offers(proposal: Proposal, *, capped: bool) -> list[DiscountWithAllowance]:
    if proposal.is_return:
        return []
    offers = [arm.offer for arm in proposal.parsed_arms]
    with_allowance = [offer for offer in offers if isinstance(offer, DiscountWithAllowance)]
    kinds = kinds_capped_in(proposal.store) if with_allowance else ()
    return [offer for offer in with_allowance if (offer.kind in kinds) == capped]
