"""Finds one of our orders in the shop, and reads it as it is now."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from orders.connectors.failures import Declined, Unavailable
from orders.connectors.instructions import Unit
from orders.connectors.shopify.client import Client, Node, quoted
from orders.connectors.shopify.marks import is_ours
from orders.connectors.shopify.rows import days_of
from orders.connectors.shopify.sale import amount, overpaid
from orders.sales.order_book import StoredOrder, find_orders
from orders.sales.rules import Line
from tenants.base.money import round_to_minor, to_decimal

_FIND = """
query FindOrder($search: String!) {
  orders(first: 50, query: $search) { nodes { id name createdAt processedAt currencyCode } }
}"""
_LINES = """
query OrderLines($id: ID!, $after: String) {
  order(id: $id) {
    lineItems(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes {
        id sku name quantity refundableQuantity
        originalUnitPriceSet { shopMoney { amount } }
        discountedUnitPriceAfterAllDiscountsSet { shopMoney { amount } }
      }
    }
  }
}"""
_STATE = """
query OrderState($id: ID!) {
  order(id: $id) {
    edited cancelledAt cancellation { staffNote }
    currencyCode presentmentCurrencyCode
    totalPriceSet { shopMoney { amount } presentmentMoney { amount } }
    totalReceivedSet { shopMoney { amount } }
    netPaymentSet { shopMoney { amount } presentmentMoney { amount } }
    fulfillments { status }
    transactions {
      id kind status gateway parentTransaction { id } amountSet { presentmentMoney { amount } }
    }
    refunds {
      id note createdAt totalRefundedSet { shopMoney { amount } }
      transactions(first: 20) { nodes { status } }
    }
  }
}"""
FAILED = ("FAILURE", "ERROR")


@dataclass(frozen=True)
class ShopOrder:
    client: Client
    id: str
    stored: StoredOrder

    @classmethod
    def find(cls, client: Client, number: str) -> "ShopOrder":
        """Matches by name, day and currency: names repeat, and a file may be another shop's."""
        stored = find_orders(client.store.pk, [number])
        found = client.query(_FIND, search=f"name:{quoted(number)}")["orders"]["nodes"]
        same = [
            node
            for node in found
            for order in stored
            if node["name"] == number
            and node["currencyCode"] == order.content.currency
            and order.placed_on in days_of(node, client.store.zone)
        ]
        if len(same) > 1:
            raise Declined("ambiguous_order", "The shop has several orders of this name and day.")
        if not same:
            raise Declined(
                "order_not_in_shop",
                "The shop shows no order of this name and day. Without the scope read_all_orders "
                "it shows only the last 60 days.",
            )
        return cls(client, same[0]["id"], stored[0])

    def read(self, document: str = _STATE, **variables: object) -> Node:
        """By default, reads the order's payments, refunds and cancellation in one request."""
        order: Node | None = self.client.query(document, id=self.id, **variables)["order"]
        if order is None:
            raise Unavailable("order_not_in_shop")
        return order

    def lines(self) -> list[Node]:
        first = self.read(_LINES)["lineItems"]
        return self.client.all_nodes(first, _LINES, ("order", "lineItems"), id=self.id)

    def line_of(self, unit: Unit, lines: list[Node]) -> Node:
        """Finds the unit's line in the shop: by SKU or name, then by price and position."""
        stored = self.stored.content.lines
        own = next((line for line in stored if line.number == unit.line), None)
        if own is None:
            raise _no_line(unit)
        twins = [line for line in stored if _label(line) == _label(own)]
        field, label = _label(own)
        found = [node for node in lines if (node[field] or "").strip() == label]
        # A file may have listed the lines in another order than the shop does.
        is_in_step = len(found) >= len(twins) and all(
            self._gross(node, twin.quantity) == twin.gross_minor
            for node, twin in zip(found, twins, strict=False)
        )
        if len(found) > 1 and not is_in_step:
            twins = [line for line in twins if line.gross_minor == own.gross_minor]
            found = [
                node for node in found if self._gross(node, node["quantity"]) == own.gross_minor
            ]
        if len(found) <= twins.index(own):
            raise _no_line(unit)
        return found[twins.index(own)]

    def quantities(self, units: Iterable[Unit], lines: list[Node]) -> Counter[str]:
        """Counts the units by the shop's line id. Declines any that it has already refunded."""
        wanted = Counter(self.line_of(unit, lines)["id"] for unit in units)
        if any(wanted[line["id"]] > line["refundableQuantity"] for line in lines):
            raise Declined("already_returned", "The shop has already refunded or removed it.")
        return wanted

    def require_no_unseen_refund(self, state: Node) -> None:
        """Declines if the shop has a refund that the approver cannot have seen."""
        others = [refund for refund in state["refunds"] if not is_ours(refund["note"])]
        if any(is_pending(refund["transactions"]["nodes"]) for refund in others):
            raise Declined("order_changed", "A refund made in the shop is still pending.")
        content = self.stored.content
        total = sum((amount(refund["totalRefundedSet"]) for refund in others), Decimal(0))
        total -= overpaid(state, to_decimal(content.total_minor, content.currency))
        read_at = self.stored.updated_at
        is_newer = read_at and any(
            datetime.fromisoformat(refund["createdAt"]) > read_at
            for refund in others
            if refund["createdAt"]
        )
        if is_newer or self.minor(total) > content.refunded_minor:
            raise Declined(
                "order_changed", "The shop has a refund that was not imported. Sync, and ask again."
            )

    def minor(self, value: Decimal) -> int:
        return round_to_minor(value, self.stored.content.currency)

    def _gross(self, line: Node, quantity: Decimal) -> int:
        return self.minor(amount(line["originalUnitPriceSet"]) * quantity)


def is_pending(transactions: Iterable[Node]) -> bool:
    return any(each["status"] not in ("SUCCESS", *FAILED) for each in transactions)


def _label(line: Line) -> tuple[str, str]:
    return ("sku", line.sku) if line.sku else ("name", line.product)


def _no_line(unit: Unit) -> Declined:
    return Declined("line_not_in_shop", f"The shop's order has no line like {unit.name}.")
