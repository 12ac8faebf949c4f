"""Works out what was paid for each line of an order, after discounts and with its tax.

A line's own discount and tax are used where the source states them. Otherwise they are worked out
from the order's figures, and where those leave a choice the result says why it is an estimate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from orders.returns.tax_rates import TaxedOrder, is_at_one_rate, was_shipping_taxed
from orders.sales.rules import Line, OrderContent
from tenants.base.money import format_money


@dataclass(frozen=True)
class Pricing:
    paid_minor: dict[Line, int]  # for each line of goods
    sum_doubt: str = ""  # This says why even the sum of all lines is an estimate.
    split_doubt: str = ""  # This says why the division among the lines is an estimate.


class _Charges(NamedTuple):
    """One way to read how the order's figures make its total."""

    discount_minor: int  # on top of the lines' own
    added_tax_minor: int  # 0 where the prices hold their tax already
    missing_minor: int  # the total, less what the parts come to


class _Amounts(NamedTuple):
    """The result of one step: an amount for each line of goods, and what is in doubt."""

    each: list[int]
    sum_doubt: str = ""
    split_doubt: str = ""


def price_lines(order: OrderContent, nearby: Sequence[TaxedOrder] = ()) -> Pricing:
    """`nearby` are other orders of the store, which show how it charges tax."""
    if not (goods := _goods(order)):
        return Pricing({})
    first, *others = (_priced(order, goods, way, nearby) for way in _closest_charges(order))
    if all(other.each == first.each for other in others):
        return Pricing(dict(zip(goods, first.each, strict=True)), *first[1:])
    why = "The order's discounts and tax add up to its total in more than one way."
    is_same_sum = all(sum(other.each) == sum(first.each) for other in others)
    sum_doubt = first.sum_doubt or ("" if is_same_sum else why)
    return Pricing(dict(zip(goods, first.each, strict=True)), sum_doubt, why)


def as_taxed(order: OrderContent) -> TaxedOrder | None:
    """Returns the amounts that tax was added to, or None if there is none or it is unclear."""
    charges, *others = _closest_charges(order)
    if others or charges.missing_minor or charges.added_tax_minor <= 0:
        return None
    goods = _goods(order)
    off_shipping, doubt = _shipping_discount(order, charges.discount_minor)
    net = _after_discounts(order, goods, charges.discount_minor - off_shipping)
    if doubt or not any(taxed := _taxed(goods, net.each)):
        return None
    return _taxed_order(goods, taxed, charges.added_tax_minor, order.shipping_minor - off_shipping)


def pieces_of(line: Line) -> int:
    """Goods sold by weight or length are one piece. A line that takes money off has none."""
    if line.quantity <= 0 or line.gross_minor < 0:
        return 0
    return 1 if line.quantity % 1 else int(line.quantity)


def spread(amount_minor: int, weights: Sequence[int]) -> list[int]:
    """Divides an amount in proportion. The earlier parts take the remainder, and a 0 stays 0."""
    if not (whole := sum(weights)):
        return [0] * len(weights)
    parts = [amount_minor * weight // whole for weight in weights]
    inexact = [at for at, weight in enumerate(weights) if amount_minor * weight % whole]
    for at in inexact[: amount_minor - sum(parts)]:
        parts[at] += 1
    return parts


def _goods(order: OrderContent) -> list[Line]:
    return [line for line in order.lines if pieces_of(line)]


def _closest_charges(order: OrderContent) -> list[_Charges]:
    """Finds the reading that best explains the total.

    Shops differ on whether prices include tax, and on whether the order's discount includes those
    of its lines.
    """
    own = sum(line.discount_minor for line in order.lines)
    discounts = [order.discount_minor, order.discount_minor - own]
    if allocated := _stated([line.allocated_discount_minor for line in order.lines]):
        least = sum(allocated) - own
        discounts = [each for each in discounts if each >= least] + [least]
    taxes = [order.tax_minor, 0, sum(line.tax_minor or 0 for line in order.lines)]
    listed = sum(line.gross_minor for line in order.lines) - own + order.shipping_minor
    ways = [
        _Charges(discount, tax, order.total_minor - (listed - discount + tax))
        for discount in dict.fromkeys(each for each in discounts if each >= 0) or [0]
        for tax in dict.fromkeys(taxes)
    ]
    closest = min(abs(way.missing_minor) for way in ways)
    return [way for way in ways if abs(way.missing_minor) == closest]


def _priced(
    order: OrderContent, goods: list[Line], charges: _Charges, nearby: Sequence[TaxedOrder]
) -> _Amounts:
    off_shipping, shipping_doubt = _shipping_discount(order, charges.discount_minor)
    shipping = order.shipping_minor - off_shipping
    net = _after_discounts(order, goods, charges.discount_minor - off_shipping)
    tax = _tax(order, goods, net.each, charges.added_tax_minor, shipping, nearby)
    paid = [max(0, price + added) for price, added in zip(net.each, tax.each, strict=True)]
    rounding = len(order.lines)  # Each line may be off by one minor unit.
    # A larger surplus, such as a tip or gift wrap, was not paid for the goods.
    if charges.missing_minor <= rounding:
        paid = spread(max(0, sum(paid) + charges.missing_minor), paid)
    sum_doubt = shipping_doubt or tax.sum_doubt
    if abs(charges.missing_minor) > rounding:
        parts = format_money(order.total_minor - charges.missing_minor, order.currency)
        sum_doubt = (
            f"The order's items, discounts, shipping and tax come to {parts}, "
            f"but its total is {format_money(order.total_minor, order.currency)}."
        )
    return _Amounts(paid, sum_doubt, net.split_doubt or tax.split_doubt)


def _shipping_discount(order: OrderContent, discount: int) -> tuple[int, str]:
    """How much of the order's discount was on its shipping, and why that is in doubt."""
    if not discount or order.shipping_minor <= 0:
        return 0, ""
    stated = order.subtotal_minor
    if allocated := _stated([line.allocated_discount_minor for line in order.lines]):
        stated = sum(line.gross_minor for line in order.lines) - sum(allocated)
    if stated is not None:
        listed = sum(line.gross_minor - line.discount_minor for line in order.lines)
        if 0 <= (rest := discount - (listed - stated)) <= min(discount, order.shipping_minor):
            return rest, ""
    why = "The shop's data does not say whether the order's discount was on its goods or shipping."
    if discount == order.shipping_minor:
        return discount, why
    has_several_codes = "," in order.discount_code
    return 0, why if has_several_codes and discount > order.shipping_minor else ""


def _after_discounts(order: OrderContent, goods: list[Line], discount: int) -> _Amounts:
    """`discount` is the part of the order's that was on its goods."""
    due = max(0, sum(line.gross_minor - line.discount_minor for line in order.lines) - discount)
    offs = _stated([line.allocated_discount_minor for line in goods])
    offs = offs or [line.discount_minor for line in goods]
    net = [max(0, line.gross_minor - off) for line, off in zip(goods, offs, strict=True)]
    if (unallocated := sum(net) - due) <= 0:
        return _Amounts(net)
    why = (
        "The shop's data does not say which items the discount of "
        f"{format_money(unallocated, order.currency)} was for, so it is spread by price."
    )
    return _Amounts(spread(due, net), split_doubt=why if due and _differ(goods, net) else "")


def _tax(
    order: OrderContent,
    goods: list[Line],
    net: list[int],
    tax: int,
    shipping: int,
    nearby: Sequence[TaxedOrder],
) -> _Amounts:
    """Each line's part of the `tax` that was added to the prices and to the `shipping`."""
    stated = _stated([line.tax_minor for line in order.lines])
    if not tax:
        is_left_out = any(stated) and not order.tax_minor
        why = "The order's lines show tax, but its total may not include it."
        return _Amounts([0] * len(goods), why if is_left_out else "")
    if stated and (sum(stated) == tax or (shipping and 0 < sum(stated) < tax)):
        return _Amounts(spread(sum(stated), [max(0, line.tax_minor or 0) for line in goods]))

    if not any(taxed := _taxed(goods, net)):
        why = "The order has tax, but the shop's data shows nothing that was taxed."
        return _Amounts(taxed, "" if shipping else why)
    whole = _taxed_order(goods, taxed, tax, shipping)
    with_shipping, is_sure = was_shipping_taxed(whole, nearby)
    without = round(Fraction(tax * sum(taxed), sum(taxed) + whole.shipping))
    why = "The shop's data does not say how much of the order's tax was on its shipping."
    sum_doubt = "" if is_sure or without == tax else why
    is_even = whole.is_one_item or (
        all(line.taxable is not None for line in goods)
        and is_at_one_rate(whole, nearby, with_shipping)
    )
    why = "The shop's data does not give each item's tax, so the order's is spread by price."
    each = spread(without if with_shipping else tax, taxed)
    return _Amounts(each, sum_doubt, "" if is_even else why)


def _taxed(goods: list[Line], net: list[int]) -> list[int]:
    return [0 if line.taxable is False else price for line, price in zip(goods, net, strict=True)]


def _taxed_order(goods: list[Line], taxed: list[int], tax: int, shipping: int) -> TaxedOrder:
    return TaxedOrder(tax, tuple(filter(None, taxed)), max(0, shipping), not _differ(goods, taxed))


def _differ(goods: list[Line], amounts: list[int]) -> bool:
    """Whether the lines that have an amount are of more than one item or price."""
    kinds = {
        (line.sku or (line.product, line.variant), Fraction(amount, pieces_of(line)))
        for line, amount in zip(goods, amounts, strict=True)
        if amount
    }
    return len(kinds) > 1


def _stated(amounts: list[int | None]) -> list[int]:
    """Returns the amounts if the source states every one of them, and otherwise none."""
    known = [amount for amount in amounts if amount is not None]
    return known if len(known) == len(amounts) else []
