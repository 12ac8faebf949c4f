"""Which of our refunds the shop's own figure already holds, so that none is counted twice.

A connected shop lists each refund, and ours are known by their id or key. An export gives one
refunded amount for an order, and no units, so it is matched by amounts. When in doubt a refund is
counted twice: that can hold money back, but never pay too much.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import combinations

from orders.returns.pricing import price_lines
from orders.sales.rules import OrderContent, Status

# With more refunds than this, subsets are not searched. Their whole sum is still tried.
_MOST_SEARCHED = 10


@dataclass(frozen=True)
class Payment:
    """Money that an approved refund or cancellation gives back."""

    id: object
    amount_minor: int
    unexplained_before_minor: int = 0  # what the shop had refunded by itself at the time
    is_made: bool = True  # false while it is only approved
    is_confirmed: bool = False  # a connector or a person has said that the shop made it
    approved_at: datetime | None = None
    key: str = ""  # that of its receipt
    reference: str = ""  # the shop's id for it


@dataclass(frozen=True)
class ShopRefund:
    """A refund as the shop lists it. The amount is the part it has in the order's `refunded`."""

    record_id: str
    amount_minor: int
    key: str = ""  # the key that we sent with it, if it is ours
    made_at: datetime | None = None
    # How many pieces it was for, by SKU or else by product. None if that is not certain.
    pieces: Mapping[str, int] | None = None

    def is_of(self, payment: Payment) -> bool:
        return self.record_id == payment.reference or "" != self.key == payment.key

    def may_be_of(self, payment: Payment) -> bool:
        """Staff may have carried it out by hand, though not before it was approved."""
        if payment.reference:  # The shop gave it another id, and clocks can disagree.
            return False
        if self.made_at is None or payment.approved_at is None:
            return True
        return self.made_at >= payment.approved_at.replace(microsecond=0)


@dataclass(frozen=True)
class Refunded:
    matched: frozenset[object]
    unexplained_minor: int  # refunded in the shop, for units that we do not know
    total_minor: int  # ours, made or only approved, and the shop's own
    pieces: Counter[str] = field(default_factory=Counter)  # that the shop refunded by itself


def refunded_in_shop(content: OrderContent) -> int:
    if content.status == Status.REFUNDED:
        return max(content.refunded_minor, content.total_minor)
    return content.refunded_minor


def reconcile(
    content: OrderContent, payments: Sequence[Payment], listed: Sequence[ShopRefund] = ()
) -> Refunded:
    """`payments` come oldest first. Each counts at its own amount, whatever the shop shows."""
    left = refunded_in_shop(content)
    if sum(refund.amount_minor for refund in listed) > left:
        listed = ()  # The list is ahead of the stored order.
    matched = [p for p in payments if any(refund.is_of(p) for refund in listed)]
    others = [p for p in payments if p not in matched and p.amount_minor]
    pieces, shops_own = Counter[str](), 0
    for refund in listed:
        if any(map(refund.is_of, matched)):
            left -= refund.amount_minor
        elif refund.pieces is not None and not any(map(refund.may_be_of, others)):
            pieces.update(refund.pieces)
            shops_own += refund.amount_minor
    left -= shops_own

    made = [payment for payment in others if payment.is_made]
    for payment in made:
        if payment.is_confirmed and left - payment.amount_minor >= payment.unexplained_before_minor:
            matched.append(payment)
            left -= payment.amount_minor
    for payment in _explaining(left, [p for p in made if p not in matched], content):
        matched.append(payment)
        left -= payment.amount_minor
    total = sum(payment.amount_minor for payment in payments) + shops_own + left
    return Refunded(frozenset(payment.id for payment in matched), left, total, pieces)


def _explaining(left: int, payments: list[Payment], content: OrderContent) -> Sequence[Payment]:
    """The payments that the shop's figure has grown by exactly, with or without the shipping."""
    is_all_refunded = refunded_in_shop(content) >= content.total_minor
    count = len(payments)
    sizes = range(count, 0, -1) if count <= _MOST_SEARCHED else (count, 1)
    # What was paid for the shipping differs from its price by its discount and its tax.
    beside_goods = content.total_minor - sum(price_lines(content).paid_minor.values())
    for extra in dict.fromkeys((0, content.shipping_minor, beside_goods)):
        for size in sizes:
            for some in combinations(payments, size):
                before = max(payment.unexplained_before_minor for payment in some)
                rest = left - before - sum(payment.amount_minor for payment in some)
                if rest == extra or (is_all_refunded and rest >= 0):
                    return some
    return ()
