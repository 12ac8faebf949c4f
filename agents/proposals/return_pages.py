"""What the page of a refund, exchange or cancellation shows its approver."""

from typing import Any

from agents.controls import budgets
from agents.controls.models import Purpose
from agents.proposals.models import Proposal
from agents.proposals.returns import reason_it_cannot_go_ahead
from orders.sales.models import Order
from orders.sales.queries import data_runs_to, synced_at


def return_context(proposal: Proposal) -> dict[str, Any]:
    terms, store = proposal.parsed_terms, proposal.store
    difference = terms.price_difference_minor
    return {
        "template": "agents/return_proposal.html",
        "terms": terms,
        "difference": abs(difference) if difference else difference,
        "order": Order.objects.filter(store=store, number=proposal.order_number).first(),
        "budget": budgets.standing(Purpose.REFUNDS, proposal.currency),
        "runs_to": data_runs_to(store),
        "synced_at": synced_at(store),
        "objection": reason_it_cannot_go_ahead(proposal) if proposal.status == "pending" else None,
    }
