"""Adds a customer's receipts and holdouts to their timeline."""

from collections.abc import Collection, Iterator

from agents.ledger.models import Receipt
from agents.proposals.models import Proposal, Recipient
from orders.metrics.timeline import Event, source


@source
def _receipts(ids: Collection[int], most: int) -> Iterator[Event]:
    receipts = Receipt.objects.filter(customer__in=ids).select_related("execution__proposal")
    for receipt in receipts.order_by("-created_at")[:most]:
        assert receipt.customer_id
        what = receipt.execution.proposal.description_of(receipt.arm)
        status = "voided" if receipt.voided_at else receipt.status
        text = what[:1].upper() + what[1:]
        yield Event(receipt.created_at, "action", text, receipt.customer_id, status, receipt)


@source
def _holdouts(ids: Collection[int], most: int) -> Iterator[Event]:
    held_out = Recipient.objects.filter(
        customer__in=ids, held_out=True, proposal__decision=Proposal.Decision.APPROVED
    )
    for row in held_out.select_related("proposal").order_by("-proposal__decided_at")[:most]:
        text = f"Held out at random from {row.proposal.description}"
        yield Event(row.proposal.decided_at, "holdout", text, row.customer_id, record=row.proposal)
