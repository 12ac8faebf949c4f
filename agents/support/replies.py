"""Writes the replies that report no action: an order's status, a choice, and a public quote."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agents.knowledge.search import Passage
from agents.proposals.models import Proposal
from agents.support.actions import action_of
from agents.support.briefing import Briefing
from orders.returns.facts import Facts
from orders.returns.matching import refunded_in_shop
from orders.returns.units import Unit
from orders.sales.models import Order
from orders.sales.rules import Status

# A run that asks one of these questions has it as its code.
WHICH_ITEM, WHICH_VARIANT = "which_item", "which_variant"
_MOST_CHOICES = 12
_UNPAID = (Status.PENDING, "failed", "partially_paid")


@dataclass(frozen=True)
class Reply:
    text: str
    is_public: bool = False  # It says nothing about an order, so anyone may read it.


@dataclass(frozen=True)
class HandOver:
    """Why a person must answer. The shopper is never shown the reason."""

    code: str
    reason: str
    kind: str = "escalation"
    order_number: str = ""


def order_status(
    order: Order, facts: Facts, live: Sequence[Proposal], message: str
) -> Reply | HandOver:
    """`live` are the shopper's proposals that wait or are approved."""
    requests = [
        action_of(each).reply
        for each in live
        # What staff are only thinking of giving is not the shopper's to know yet.
        if each.order_number == order.number and (each.messages or each.decision)
        if not each.is_coupon
    ]
    progress = list(_progress(order, facts))
    if facts.is_removed or not (progress or requests):
        reason = f"The shop's data does not say what has become of order {order.number}."
        return HandOver("status_unknown", reason, order_number=order.number)
    if facts.has_shipped and not order.tracking and re.search(r"\btrack(ing)?\b", message, re.I):
        reason = f"The shop's data has no tracking number for order {order.number}."
        return HandOver("status_unknown", reason, order_number=order.number)
    paragraphs = [" ".join([f"Order {order.number} was placed on {order.placed_on}.", *progress])]
    if refunded := refunded_in_shop(facts.content):
        paragraphs.append(f"The shop has recorded refunds of {facts.money(refunded)} on it.")
    return Reply("\n\n".join([*paragraphs, *requests]))


def _progress(order: Order, facts: Facts) -> Iterator[str]:
    content = facts.content
    if content.status == Status.CANCELLED:
        yield "It has been cancelled."
        return
    if content.status in _UNPAID:
        yield "Our records do not show it as paid in full."
    if content.shipped_at:
        yield f"It was shipped on {content.shipped_at.astimezone(order.store.zone).date()}."
    if facts.delivered_on:
        yield f"It was delivered on {facts.delivered_on}."
    elif content.shipped_at and facts.source_has_deliveries:
        yield "Our records show no delivery yet."
    elif not content.shipped_at and facts.source_has_shipping and not facts.is_cancelled_by_us:
        yield "Our records show no shipment yet."
    if order.tracking:
        yield f"Tracking: {order.tracking}"


def which_item(choices: Sequence[tuple[Order, Unit | None]]) -> Reply | HandOver:
    """A choice without a unit is a whole order."""
    lines = [
        f"{f'{unit.label}, in order' if unit else 'Order'} {order.number} of {order.placed_on}"
        for order, unit in choices
    ]
    return _choice("Which of these do you mean? Please give its order number too.", lines)


def which_variant(briefing: Briefing) -> Reply | HandOver:
    lines = [
        f"{each.product}, {each.variant or each.sku}"
        for _, unit in briefing.candidates()
        for each in briefing.variants.get(unit.line.sku, ())
        if each.sku != unit.line.sku and (each.available is None or each.available > 0)
    ]
    return _choice("Which of these would you like in exchange?", lines)


def _choice(question: str, lines: Sequence[str]) -> Reply | HandOver:
    lines = list(dict.fromkeys(lines))
    if not 0 < len(lines) <= _MOST_CHOICES:
        return HandOver("needs_a_person", "It is not clear which item the customer means.")
    return Reply("\n- ".join([question, *lines]))


def quote(passage: Passage) -> Reply:
    """A passage goes out whole, so that no choice of words can turn its meaning."""
    source = f"“{passage.document}”" + f", under “{passage.heading}”" * bool(passage.heading)
    more = "If that does not answer your question, please write again."
    return Reply(f"This is from {source}:\n\n{passage.text}\n\n{more}", is_public=True)
