"""Divides a refund among an order's lines and their tax rates, as the shop's reports need."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from orders.connectors.failures import Declined
from orders.connectors.instructions import Instruction, Unit
from orders.connectors.shipping import require_shipping_left
from orders.connectors.woocommerce.client import Resource
from orders.connectors.woocommerce.shop_order import ShopOrder
from orders.connectors.woocommerce.values import meta_value
from orders.returns.pricing import spread
from orders.returns.queries import partly_refunded_minor
from tenants.base.money import to_decimal

_KINDS = ("line_items", "shipping_lines", "fee_lines")


@dataclass(frozen=True)
class _Share:
    """A part of one line."""

    line_id: int
    quantity: Decimal
    net: Decimal
    taxes: dict[int, Decimal]  # by the id of the rate

    @property
    def gross(self) -> Decimal:
        return self.net + sum(self.taxes.values())

    def as_request(self) -> Resource:
        return {
            "id": self.line_id,
            "quantity": float(self.quantity) if self.quantity % 1 else int(self.quantity),
            "refund_total": float(self.net),
            "refund_tax": [
                {"id": rate, "refund_total": float(tax)} for rate, tax in self.taxes.items()
            ],
        }


def lines_for_units(order: ShopOrder, units: Sequence[Unit]) -> list[Resource]:
    """Declines unless the shop still has these units, at the amounts that were approved."""
    by_line = defaultdict(list)
    for unit in units:
        by_line[unit.line].append(unit)
    may_lack = partly_refunded_minor(order.client.store, order.stored.number)
    return [_share_for(order, alike, may_lack).as_request() for alike in by_line.values()]


def lines_for_shipping(order: ShopOrder, refund: Instruction) -> list[Resource]:
    lines = [_left_of(order, line) for line in order.state["shipping_lines"]]
    left = [max(0, order.minor(line.gross)) for line in lines]
    require_shipping_left(refund, sum(left), rounding=len(lines))
    parts = zip(lines, spread(refund.total_minor, left), strict=True)
    return [_part_of(order, line, Decimal(0), part).as_request() for line, part in parts if part]


def lines_for_the_rest(order: ShopOrder) -> list[Resource]:
    """Gives no lines if an earlier refund named none, since what is left of each is not known."""
    shares = [_left_of(order, line) for kind in _KINDS for line in order.state[kind]]
    gross = order.minor(sum((share.gross for share in shares), Decimal(0)))
    if abs(gross - order.left_minor) > len(shares):
        return []
    return [share.as_request() for share in shares if share.quantity or share.gross]


def _share_for(order: ShopOrder, units: Sequence[Unit], may_lack_minor: int) -> _Share:
    line = order.line_of(units[0])
    left, bought = _left_of(order, line), _quantity(line)
    # A fee has no quantity, and goods that are sold by weight or length are one piece.
    is_one_piece = not bought or bought % 1
    quantity = bought if is_one_piece else Decimal(len(units))
    paid = Decimal(line["total"]) + Decimal(line["total_tax"])
    theirs = order.minor(paid if is_one_piece else paid * quantity / bought)
    approved = sum(unit.amount_minor for unit in units)
    rounding = len(units) + 1  # Each piece, and the order's total, may be rounded by a minor unit.
    if quantity > left.quantity or (
        left.gross < paid and approved > order.minor(left.gross) + rounding
    ):
        raise Declined("already_returned", "The shop has already refunded or removed it.")
    if not theirs - may_lack_minor - rounding <= approved <= theirs + rounding:
        raise Declined(
            "amount_differs",
            f"The shop says that {order.money(theirs)} was paid for "
            f"{', '.join(unit.name for unit in units)}, not {order.money(approved)}.",
        )
    return _part_of(order, left, quantity, approved)


def _part_of(order: ShopOrder, left: _Share, quantity: Decimal, amount_minor: int) -> _Share:
    """Taxes are shares of what is left, so the line's last piece leaves nothing over."""
    currency = order.stored.content.currency
    gross = to_decimal(amount_minor, currency)
    taxes = {
        rate: to_decimal(order.minor(gross * tax / left.gross), currency)
        for rate, tax in left.taxes.items()
        if left.gross
    }
    return _Share(left.line_id, quantity, gross - sum(taxes.values()), taxes)


def _left_of(order: ShopOrder, line: Resource) -> _Share:
    """A refund's lines have negative amounts and quantities, so they are added."""
    refunded = [
        part
        for refund in order.refunds
        for kind in _KINDS
        for part in refund[kind]
        if str(meta_value(part, "_refunded_item_id")) == str(line["id"])
    ]
    quantity, net, taxes = Decimal(0), Decimal(0), defaultdict[int, Decimal](Decimal)
    for part in (line, *refunded):
        quantity += _quantity(part)
        net += Decimal(part["total"])
        for tax in part["taxes"]:
            taxes[tax["id"]] += Decimal(tax["total"] or 0)  # A rate that does not apply is blank.
    return _Share(line["id"], quantity, net, {rate: tax for rate, tax in taxes.items() if tax})


def _quantity(line: Resource) -> Decimal:
    return Decimal(str(line.get("quantity", 0)))
