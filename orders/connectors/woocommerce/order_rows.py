"""An order as the rows of a file, one for each line."""

from collections.abc import Callable
from decimal import Decimal

from orders.connectors.source import Row
from orders.connectors.woocommerce.client import Resource
from orders.connectors.woocommerce.customers import address_cells, read_answer
from orders.connectors.woocommerce.statuses import has_shipped
from orders.connectors.woocommerce.values import meta_value, modified_at, plain, time_of
from orders.sales.order_book import StoredOrder
from tenants.base.money import DIGITS

_NO_LINE: Row = {
    **dict.fromkeys(("sku", "product", "quantity", "on_sale", "taxable")),
    **dict.fromkeys(("line_total", "line_discount", "allocated_discount", "line_tax")),
}


def money(order: Resource, amount: str) -> Decimal:
    """A shop can keep more decimals than its currency has, but nobody is charged them."""
    unit = Decimal(1).scaleb(-DIGITS.get(order["currency"], 2))
    return Decimal(amount or 0).quantize(unit, "ROUND_HALF_UP")


def refunded(order: Resource) -> Decimal:
    return sum((abs(money(order, refund["total"])) for refund in order["refunds"]), Decimal(0))


def order_cells(order: Resource, stored: StoredOrder | None, consent_key: str) -> Row:
    """The cells that each of the order's rows repeats, but for its number, times and status."""
    # A fee counts as shipping, as gift wrap does in a file. It was not paid for any of the goods.
    fees = sum(max(Decimal(0), money(order, fee["total"])) for fee in order["fee_lines"])
    shipped_at = time_of(order, "date_completed")
    if not shipped_at and has_shipped(order["status"]):
        shipped_at = (stored and stored.content.shipped_at) or modified_at(order)
    cells: Row = {
        "customer_id": order["customer_id"] or None,
        **address_cells(order["billing"]),
        "currency": order["currency"],
        "total": money(order, order["total"]),
        "refunded": refunded(order),
        "shipping": money(order, order["shipping_total"]) + fees,
        "discount": money(order, order["discount_total"]),
        "tax": money(order, order["total_tax"]),
        "discount_code": ", ".join(plain(coupon["code"]) for coupon in order["coupon_lines"]),
        "shipped_at": shipped_at and shipped_at.isoformat(),
    }
    if consent_key:
        cells["consent"] = "yes" if read_answer(meta_value(order, consent_key)) else None
    return cells


def line_cells(order: Resource, is_on_sale: Callable[[Resource], bool]) -> list[Row]:
    """A discount by hand is a negative fee, which becomes a line that takes money off."""
    lines = [
        _line(order, item) | {"on_sale": "yes" if is_on_sale(item) else "no"}
        for item in order["line_items"]
    ]
    for fee in order["fee_lines"]:
        if money(order, fee["total"]) < 0:
            lines.append(_line(order, fee | {"sku": "", "quantity": 1, "subtotal": fee["total"]}))
    return lines or [_NO_LINE]


def _line(order: Resource, item: Resource) -> Row:
    # Staff can raise a line's total above its subtotal.
    net = money(order, item["total"])
    gross = max(net, money(order, item["subtotal"]))
    return _NO_LINE | {
        "sku": item["sku"],
        "product": plain(item["name"]),
        "quantity": item["quantity"],
        "line_total": gross,
        "line_discount": gross - net,
        "allocated_discount": gross - net,
        "line_tax": money(order, item["total_tax"]),
        "taxable": "yes" if money(order, item["total_tax"]) else "no",
    }
