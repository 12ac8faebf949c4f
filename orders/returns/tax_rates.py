"""Tells from an order's tax which rate it was charged, where its lines do not state their own.

One order can mislead: 5.50 is 5.5% of 100.00, and also 5% of 100.00 with 10.00 of shipping. The
store's other orders then decide, and if they do not, the answer is left open.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil, floor
from typing import NamedTuple

# Tax rates are multiples of these, from the roundest to the finest.
_RATE_STEPS = tuple(Fraction(step) / 100 for step in ("5", "1", "0.25", "0.125", "0.05"))
_HALF = Fraction(1, 2)
_WHOLE_PERCENT = Fraction(1, 100)
# Any tax on a small amount lies near a round rate. It counts as evidence only if it would match by
# chance at most once in this many orders.
_ODDS = 20


class TaxedOrder(NamedTuple):
    """What an order's tax may have been charged on, after discounts and in minor units."""

    tax: int
    lines: tuple[int, ...]  # those that were taxed
    shipping: int
    is_one_item: bool  # so that all its goods have one rate

    def amounts(self, with_shipping: bool) -> tuple[int, ...]:
        return (*self.lines, self.shipping) if with_shipping and self.shipping else self.lines

    def rates(self, with_shipping: bool) -> tuple[Fraction, Fraction]:
        """Returns the lowest and highest rates that could give this tax, allowing for rounding."""
        amounts = self.amounts(with_shipping)
        slack = len(amounts) * _HALF
        return (self.tax - slack) / sum(amounts), (self.tax + slack) / sum(amounts)

    def step(self, with_shipping: bool) -> Fraction:
        """The roundest step of which some multiple gives this tax, or 0 if none does."""
        amounts = self.amounts(with_shipping)
        for step in _RATE_STEPS:
            rate = round(Fraction(self.tax, sum(amounts)) / step) * step
            # Shops round each amount's tax, or only their sum.
            if _gives(rate, amounts, self.tax) or _gives(rate, [sum(amounts)], self.tax):
                return step
        return Fraction(0)

    def is_telling(self, with_shipping: bool) -> bool:
        return self.step(with_shipping) * sum(self.amounts(with_shipping)) >= _ODDS * len(
            self.lines
        )


def was_shipping_taxed(order: TaxedOrder, nearby: Sequence[TaxedOrder]) -> tuple[bool, bool]:
    """Returns the likelier answer, and whether it is sure. Shipping has the goods' rate or none."""
    fitting = [answer for answer in (True, False) if _share_a_rate([order, *nearby], answer)]
    if len(fitting) == 1:
        return fitting[0], True
    likelier = max(True, False, key=order.step)
    return likelier, order.is_telling(likelier) and not order.step(not likelier)


def is_at_one_rate(order: TaxedOrder, nearby: Sequence[TaxedOrder], with_shipping: bool) -> bool:
    """Mixed rates can average to a plausible one, so single-item orders are the evidence."""
    if singles := [each for each in nearby if each.is_one_item]:
        return any(_share_a_rate([order, single], with_shipping) for single in singles)
    return order.step(with_shipping) >= _WHOLE_PERCENT and order.is_telling(with_shipping)


def _gives(rate: Fraction, amounts: Sequence[int], tax: int) -> bool:
    """Half a minor unit may be rounded either way."""
    least = sum(ceil(rate * amount - _HALF) for amount in amounts)
    return least <= tax <= sum(floor(rate * amount + _HALF) for amount in amounts)


def _share_a_rate(orders: Sequence[TaxedOrder], with_shipping: bool) -> bool:
    lows, highs = zip(*(order.rates(with_shipping) for order in orders), strict=True)
    return bool(max(lows) <= min(highs))
