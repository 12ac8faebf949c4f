"""Which of our refunds the shop's own figure already holds, so that none is counted twice.

A shop's export gives one refunded amount for an order, and no units. When in doubt a refund is
counted twice: that can hold money back, but never pay too much.
"""

from collections.abc import Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Refunded:
    matched: frozenset[object]
    unexplained_minor: int  # refunded in the shop, for units that we do not know
    total_minor: int  # ours, made or only approved, and the unexplained


def refunded_in_shop(content: OrderContent) -> int:
    if content.status == Status.REFUNDED:
        return max(content.refunded_minor, content.total_minor)
    return content.refunded_minor


def reconcile(content: OrderContent, payments: Sequence[Payment]) -> Refunded:
    """`payments` come oldest first."""
    left = refunded_in_shop(content)
    made = [payment for payment in payments if payment.is_made and payment.amount_minor]
    matched = []
    for payment in made:
        if payment.is_confirmed and left - payment.amount_minor >= payment.unexplained_before_minor:
            matched.append(payment)
            left -= payment.amount_minor
    for payment in _explaining(left, [p for p in made if p not in matched], content):
        matched.append(payment)
        left -= payment.amount_minor
    ours = sum(payment.amount_minor for payment in payments)
    return Refunded(frozenset(payment.id for payment in matched), left, ours + left)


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
