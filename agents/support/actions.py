"""Describes what became of a request, and writes the reply from its receipt or refusal."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from agents.ledger.models import Execution, Receipt
from agents.proposals.lookup import LookupFailed
from agents.proposals.models import Proposal
from agents.proposals.queries import waiting_proposals
from agents.proposals.returns import latest_replacement
from orders.returns.models import NO_MONEY_MOVED, NOTHING_WAS_PAID, Claim, ClaimedUnit
from orders.returns.requests import Discretionary
from tenants.base.money import format_money
from tenants.base.refusals import Refusal

FURTHER_UNIT_UNCLEAR = "further_unit_unclear"
SENDER_NOT_VERIFIED = "sender_not_verified"
NO_MODEL = "no_model"  # The shop uses none, so every message is for a person.

HANDED_OVER = "I have passed your message to a colleague, who will get back to you."
_NOTHING_DONE = "Nothing has been refunded, exchanged or cancelled for this request."
# A shopper may be told these refusals. Any other is addressed to staff, and goes to a person.
FOR_SHOPPERS = {
    *("unknown_order", "order_changed", "order_cancelled", "already_processed", "exceeds_paid"),
    *("outside_window", "not_delivered", "already_shipped", "sale_item", "defect_not_stated"),
    *("out_of_stock", "different_product", FURTHER_UNIT_UNCLEAR),
}
_REWORDED = {
    "unknown_order": (
        "I cannot find that order among yours. "
        "Please check its number, or write from the address that you ordered with."
    ),
    "order_changed": "Your order has changed in the meantime. Please ask again.",
}


class Status(StrEnum):
    EXECUTED = "executed"
    PENDING_APPROVAL = "pending_approval"
    DENIED = "denied"
    ALREADY_PROCESSED = "already_processed"
    ESCALATED = "escalated"


@dataclass(frozen=True)
class SupportAction:
    kind: str
    status: Status
    reply: str
    code: str | None = None
    amount_minor: int = 0
    amount_is_estimate: bool = False  # no person has confirmed it, so it must not be promised
    currency: str | None = None
    price_difference_minor: int | None = None
    proposal: str | None = None
    receipt: str | None = None
    escalation: str | None = None
    simulated: bool = True  # no outside system was changed

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "reply"}


def refused(kind: str, refusal: Refusal) -> SupportAction:
    code = refusal.code
    why = _REWORDED.get(code, refusal.detail)
    if code == "already_processed":
        reply = f"{why} It will not be done a second time."
        return SupportAction(kind, Status.ALREADY_PROCESSED, reply, code)
    reply = why if code == FURTHER_UNIT_UNCLEAR else f"I am sorry, I cannot do that. {why}"
    return SupportAction(kind, Status.DENIED, reply, code)


def escalated(kind: str, code: str, escalation: str | None = None) -> SupportAction:
    cause = "I could not look up your order just now. " * (code == LookupFailed.code)
    reply = f"{cause}{HANDED_OVER}"
    return SupportAction(kind, Status.ESCALATED, reply, code, escalation=escalation)


def action_of(proposal: Proposal, waits_for: str | None = None) -> SupportAction:
    """Describes the request's current state. `waits_for` says why the policy did not approve."""
    proposal = latest_replacement(proposal)
    kind, terms = proposal.action["kind"], proposal.parsed_terms
    known: dict[str, Any] = {"proposal": str(proposal.pk), "currency": proposal.currency}
    priced = {
        **known,
        "amount_minor": proposal.total_minor,
        "price_difference_minor": terms.price_difference_minor,
    }
    asked = _opening(proposal)
    if proposal.decision != Proposal.Decision.APPROVED and _is_covered_by_another(proposal):
        reply = f"{asked} is covered by another request, which has been approved."
        return SupportAction(kind, Status.ALREADY_PROCESSED, reply, "already_processed", **known)
    if proposal.decision == Proposal.Decision.REJECTED:
        reply = f"I am sorry. {asked} could not be accepted."
        return SupportAction(kind, Status.DENIED, reply, "proposal_rejected", **known)
    execution = Execution.objects.filter(proposal=proposal).first()
    if execution is None and not waiting_proposals().filter(pk=proposal.pk).exists():
        reply = f"I am sorry. {asked} was not decided in time. Please ask again."
        return SupportAction(kind, Status.DENIED, reply, "proposal_expired", **known)
    if execution is None:
        reply = f"{asked} is with a colleague, who will look at it and get back to you."
        if terms.is_estimate:
            reply += " They will confirm the amount."
            priced["amount_is_estimate"] = True
        return SupportAction(kind, Status.PENDING_APPROVAL, reply, waits_for, **priced)

    receipt = Receipt.objects.filter(execution=execution).first()
    if receipt and receipt.status == Receipt.Status.COMMITTED:
        done: dict[str, Any] = {"receipt": str(receipt.pk), "simulated": receipt.simulated}
        priced["amount_minor"] = receipt.amount_minor
        if receipt.reason in (NO_MONEY_MOVED, NOTHING_WAS_PAID):
            done["code"] = receipt.reason
        return SupportAction(kind, Status.EXECUTED, _done(proposal, receipt), **priced, **done)
    if not execution.finished_at:
        reply = f"{asked} is approved, but the shop has not confirmed it yet."
        return SupportAction(kind, Status.PENDING_APPROVAL, reply, "in_progress", **priced)
    code = receipt.reason if receipt else "cancelled"
    if code == LookupFailed.code:
        return SupportAction(kind, Status.ESCALATED, escalated(kind, code).reply, code, **known)
    reply = f"I am sorry. {asked} could not be carried out. {_NOTHING_DONE}"
    return SupportAction(kind, Status.DENIED, reply, code, **known)


def _is_covered_by_another(proposal: Proposal) -> bool:
    """Such a request must not be called refused, since the shopper has what they asked for."""
    kind, units = proposal.action["kind"], proposal.request.unit_names
    claims = Claim.objects.filter(store=proposal.store_id, order_number=proposal.order_number)
    claims = claims.filter(kind=kind).exclude(pk=proposal.pk)
    if not units:
        return kind == "cancellation" and claims.exists()
    return ClaimedUnit.objects.filter(claim__in=claims, name__in=units).count() == len(units)


def _opening(proposal: Proposal) -> str:
    subject = _subject(proposal)
    if isinstance(proposal.request, Discretionary):  # Staff chose to give it.
        return f"{subject[0].upper()}{subject[1:]}"
    return f"Your request for {subject}"


def _subject(proposal: Proposal) -> str:
    kind, order = proposal.action["kind"], f"order {proposal.order_number}"
    if kind == "cancellation":
        return f"the cancellation of {order}"
    if not (pieces := proposal.parsed_terms.units):
        return f"{proposal.kind.noun} on {order}"
    if kind == "exchange":
        swaps = "; ".join(f"{piece.item} for {piece.replacement_sku}" for piece in pieces)
        return f"an exchange on {order} ({swaps})"
    return f"a refund on {order} ({'; '.join(piece.item for piece in pieces)})"


def _done(proposal: Proposal, receipt: Receipt) -> str:
    to_do = Claim.objects.filter(pk=proposal.pk, status=Claim.Status.TO_DO).first()
    if to_do is None:
        state = "has been carried out."
    elif to_do.is_paid_by_hand:
        state = "is recorded, but no money has moved yet. The shop will send it to you separately."
    else:
        state = "is approved and recorded. The shop has yet to carry it out."
    if proposal.action["kind"] == "exchange":
        money = proposal.price_note
    elif receipt.code and not to_do:  # Until the shop has the code, it would not work.
        money = (
            f"Your code for {format_money(receipt.amount_minor, receipt.currency)} off is "
            f"{receipt.code}. It can be used once, until {receipt.expires_on}."
        )
    elif receipt.reason == NOTHING_WAS_PAID:
        money = "The shop had received no payment, so there is nothing to pay back."
    else:
        money = f"The amount is {format_money(receipt.amount_minor, receipt.currency)}."
    return f"{_opening(proposal)} {state} {money} Receipt: {receipt.pk}."
