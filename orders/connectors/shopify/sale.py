"""Works out what an order sold: what was ordered and added by edits, less what edits removed.

Shopify's plain figures still hold removed pieces and an exchange's replacements. Its `current`
figures leave out refunded pieces too, which for us stay part of the sale.
"""

from collections import Counter
from decimal import Decimal
from typing import NamedTuple

from orders.connectors.shopify.client import Node
from orders.connectors.shopify.marks import is_ours
from orders.connectors.shopify.order_history import History

_PAID = ("PAID", "PARTIALLY_REFUNDED", "REFUNDED")


class SoldLine(NamedTuple):
    """A line that an edit removed stays with no pieces, so that the others keep their places."""

    node: Node
    quantity: int
    own_discount: Decimal
    allocated_discount: Decimal  # Only this holds its part of a code or an order-level discount.
    tax: Decimal


class Sale(NamedTuple):
    lines: list[SoldLine]
    status: str
    total: Decimal
    refunded: Decimal
    refunds: list[tuple[Node, Decimal]]  # each with its part of `refunded`
    discount: Decimal
    tax: Decimal


def amount(bag: Node | None, side: str = "shopMoney") -> Decimal:
    return Decimal(bag[side]["amount"]) if bag else Decimal(0)


def sale_of(order: Node, items: list[Node], history: History) -> Sale:
    given_back: Counter[str] = Counter()
    for sale in history.after_sales:
        if "lineItem" in sale:
            given_back[sale["lineItem"]["id"]] -= sale["quantity"] or 0
    lines, replacements, whole = [], [], []
    for node in items:
        whole.append(_share(node, node["quantity"]))
        if node["id"] in history.replacement_ids:
            replacements.append(whole[-1])
        elif order["edited"]:
            kept = node["currentQuantity"] + max(0, given_back[node["id"]])
            lines.append(_share(node, min(kept, node["quantity"])))
        else:
            lines.append(whole[-1])

    def without_the_rest(total: str, part: str) -> Decimal:
        kept, listed = (sum(getattr(line, part) for line in some) for some in (lines, whole))
        return max(amount(order[total]) - listed + kept, Decimal(0))

    total = _total(order, replacements, history.after_sales)
    owed, settled, refunds = overpaid(order, total), Decimal(0), []
    for refund in order["refunds"]:
        paid = amount(refund["totalRefundedSet"])
        settles = 0 if is_ours(refund["note"]) else min(paid, owed - settled)
        settled += settles
        if paid > settles:
            refunds.append((refund, paid - settles))
    refunded = amount(order["totalRefundedSet"]) - settled
    status = (order["displayFinancialStatus"] or "PENDING").lower()
    return Sale(
        lines,
        "paid" if settled and not refunded and status == "partially_refunded" else status,
        total,
        refunded,
        refunds,
        without_the_rest("totalDiscountsSet", "allocated_discount"),
        without_the_rest("totalTaxSet", "tax"),
    )


def overpaid(order: Node, total: Decimal) -> Decimal:
    """What an edit took off after it was paid. Repaying it refunds nothing that was sold."""
    surplus = amount(order["totalReceivedSet"]) - total
    return surplus if order["edited"] and surplus > 0 else Decimal(0)


def _share(node: Node, quantity: int) -> SoldLine:
    parts = (
        [node["totalDiscountSet"]],
        [each["allocatedAmountSet"] for each in node["discountAllocations"]],
        [each["priceSet"] for each in node["taxLines"]],
    )
    wholes = (sum(map(amount, bags), Decimal(0)) for bags in parts)
    if quantity != node["quantity"]:
        wholes = (round(whole * quantity / node["quantity"], 4) for whole in wholes)
    return SoldLine(node, quantity, *wholes)


def _total(order: Node, replacements: list[SoldLine], after_sales: list[Node]) -> Decimal:
    if order["edited"]:
        change = sum(amount(sale["totalAmount"]) for sale in after_sales)
        return amount(order["currentTotalPriceSet"]) - change
    # An exchange adds its replacement to the order's total, though nobody pays for it again.
    total, received = amount(order["totalPriceSet"]), amount(order["totalReceivedSet"])
    if order["returnStatus"] != "NO_RETURN" and order["displayFinancialStatus"] in _PAID:
        return min(total, received or total)
    for line in replacements:
        total -= amount(line.node["originalUnitPriceSet"]) * line.quantity
        total += line.allocated_discount - (0 if order["taxesIncluded"] else line.tax)
    return total
