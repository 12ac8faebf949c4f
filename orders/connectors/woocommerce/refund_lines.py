"""Reads the refunds of orders: which are ours, and which pieces the others were for."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

from orders.connectors.woocommerce.client import DECIMALS, MOST_PER_PAGE, Client, Resource
from orders.connectors.woocommerce.order_rows import money
from orders.connectors.woocommerce.values import KEY_META, meta_value, plain, time_of
from orders.files.cells import read_text
from orders.returns.matching import ShopRefund
from tenants.base.money import DIGITS, round_to_minor
from tenants.database.bulk import batches

_FIELDS = "id,date_created_gmt,meta_data,line_items,shipping_lines,fee_lines"


def read_refunds(client: Client, orders: Sequence[Resource]) -> dict[int, list[ShopRefund]]:
    """By the order's id. An order's own list has only each refund's id and amount."""
    details: dict[int, Resource] = {}
    for ids in batches([r["id"] for order in orders for r in order["refunds"]], MOST_PER_PAGE):
        found = client.get("refunds", include=ids, per_page=len(ids), dp=DECIMALS, _fields=_FIELDS)
        details |= {refund["id"]: refund for refund in found}
    return {
        order["id"]: [
            _refund(order, listed | details[listed["id"]])
            for listed in order["refunds"]
            if listed["id"] in details and order["currency"] in DIGITS
        ]
        for order in orders
    }


def _refund(order: Resource, refund: Resource) -> ShopRefund:
    return ShopRefund(
        record_id=str(refund["id"]),
        amount_minor=_minor(order, abs(money(order, refund["total"]))),
        key=str(meta_value(refund, KEY_META) or "")[:100],
        made_at=time_of(refund, "date_created"),
        pieces=_pieces(order, refund),
    )


def _pieces(order: Resource, refund: Resource) -> dict[str, int] | None:
    """None unless whole pieces, shipping and fees account for all of the money."""
    bought = {str(item["id"]): item for item in order["line_items"]}
    pieces = Counter[str]()
    explained = sum(map(_with_tax, refund["shipping_lines"] + refund["fee_lines"]), Decimal(0))
    for line in refund["line_items"]:
        item, count = bought.get(str(meta_value(line, "_refunded_item_id"))), abs(line["quantity"])
        if not item or not item["quantity"] or count % 1 or item["quantity"] % 1:
            return None
        pieces[read_text(item["sku"] or "") or read_text(plain(item["name"]))] += int(count)
        explained += min(_with_tax(line), _with_tax(item) * int(count) / int(item["quantity"]))
    rounding = sum(pieces.values())
    is_explained = _minor(order, abs(money(order, refund["total"])) - explained) <= rounding
    return dict(+pieces) if is_explained else None


def _with_tax(line: Resource) -> Decimal:
    return abs(Decimal(line["total"]) + Decimal(line["total_tax"]))


def _minor(order: Resource, amount: Decimal) -> int:
    return round_to_minor(amount, order["currency"])
