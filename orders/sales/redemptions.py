"""What our codes really cost, going by the orders that used them.

An order states one discount, however many codes it lists. So each of our codes is first valued by
its own terms, and the order's discount is then shared out: fixed amounts first, then shipping, and
then percentages. Where an order states no discount, the cost is an estimate.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet

from orders.sales.models import Coupon, Order
from orders.sales.offers import codes_in
from orders.sales.rules import Status
from tenants.accounts.models import Store
from tenants.database.bulk import any_of, batches

Kind = Coupon.Kind

_SHARED_IN_ORDER = (Kind.AMOUNT, Kind.FREE_SHIPPING, Kind.PERCENT)
_ORDERS_AT_ONCE = 5000
_ROUNDING_MINOR = 5  # A shop may round a percentage for each line.


class Redemption(NamedTuple):
    code: str
    order_id: int
    cost_minor: int  # in the store's currency
    is_estimate: bool


def redemptions_in(store: Store, orders: QuerySet[Order]) -> list[Redemption]:
    """One for each of our codes on each of these orders, whoever used it. Call it unmasked."""
    coded = orders.filter(store=store, is_credit_note=False, left_out="").exclude(discount_code="")
    rows = coded.exclude(status=Status.CANCELLED).values_list(
        *("id", "discount_code", "currency", "total_minor", "subtotal_minor"),
        *("discount_minor", "shipping_minor", "tax_minor"),
        named=True,
    )
    found: list[Redemption] = []
    for batch in batches(rows.iterator(), _ORDERS_AT_ONCE):
        listed = [set(filter(None, codes_in(order.discount_code))) for order in batch]
        coupons = Coupon.objects.filter(any_of("code", set().union(*listed)), store=store)
        by_code = {coupon.code: coupon for coupon in coupons}
        for order, codes in zip(batch, listed, strict=True):
            if ours := [by_code[code] for code in sorted(codes) if code in by_code]:
                found += _costs(order, ours, has_other_codes=len(codes) > len(ours))
    return found


def _costs(order: Any, coupons: Sequence[Coupon], *, has_other_codes: bool) -> Iterator[Redemption]:
    if order.currency != coupons[0].currency:
        yield from (Redemption(each.code, order.id, each.amount_minor, True) for each in coupons)
        return
    if order.discount_minor <= 0:
        yield from (Redemption(c.code, order.id, _unstated(order, c), True) for c in coupons)
        return
    left = order.discount_minor
    in_order = sorted(coupons, key=lambda coupon: _SHARED_IN_ORDER.index(Kind(coupon.kind)))
    for coupon in in_order:
        takes_the_rest = coupon is in_order[-1] and not has_other_codes
        if coupon.kind == Kind.AMOUNT:
            worth, is_estimate = coupon.amount_minor, False
        elif coupon.kind == Kind.FREE_SHIPPING and order.shipping_minor > 0:
            worth, is_estimate = order.shipping_minor, False
        elif takes_the_rest and left and _could_give(coupon, order, left):
            worth, is_estimate = left, False
        elif coupon.kind == Kind.FREE_SHIPPING:
            # The shop charged no shipping, and its discount does not include what it waived.
            yield Redemption(coupon.code, order.id, coupon.amount_minor, True)
            continue
        else:
            before = _goods_paid(order) + order.discount_minor
            worth, is_estimate = round(before * (coupon.percent or 0) / 100), True
        cost = min(worth, left)
        left -= cost
        yield Redemption(coupon.code, order.id, cost, is_estimate)


def _could_give(coupon: Coupon, order: Any, discount_minor: int) -> bool:
    """More than a percentage can give holds another discount, such as an automatic one."""
    # The tax is left in, since the percentage may have been taken off prices that include it.
    most = max(_goods_paid(order), order.total_minor - order.shipping_minor) + order.discount_minor
    return bool(discount_minor <= most * (coupon.percent or 100) / 100 + _ROUNDING_MINOR)


def _unstated(order: Any, coupon: Coupon) -> int:
    """What was reserved, unless the amount paid shows that a percentage must have cost more."""
    if not coupon.percent or coupon.percent == 100:
        return coupon.amount_minor
    implied: int = round(_goods_paid(order) * coupon.percent / (100 - coupon.percent))
    return max(coupon.amount_minor, implied)


def _goods_paid(order: Any) -> int:
    if order.subtotal_minor is not None:
        return int(order.subtotal_minor)
    return int(max(0, order.total_minor - order.shipping_minor - order.tax_minor))
