"""Reads the sales agreements of the few orders that have had a return, or an edit and a refund.

They say whether a piece left by an edit or by a refund, and whether a line was bought or came
with an exchange. Unlike the order's returns, they need no scope but `read_orders`.
"""

from typing import NamedTuple

from orders.connectors.shopify.client import Client, Node

_AGREEMENTS = """
query Agreements($id: ID!, $first: Int!, $previous: String, $after: String) {
  order(id: $id) {
    agreements(first: $first, after: $previous) {
      pageInfo { hasNextPage endCursor }
      nodes {
        reason
        sales(first: 30, after: $after) {
          pageInfo { hasNextPage endCursor }
          nodes {
            quantity totalAmount { shopMoney { amount } }
            ... on ProductSale { lineItem { id } }
            ... on GiftCardSale { lineItem { id } }
            ... on TipSale { lineItem { id } }
          }
        }
      }
    }
  }
}"""
_AGREEMENTS_A_PAGE = 4


class History(NamedTuple):
    after_sales: list[Node]  # the sales of refunds and returns, negative for what went back
    replacement_ids: set[str]  # the lines that exchanges added


def history_of(client: Client, order: Node) -> History:
    has_refund = order["cancelledAt"] or any(t["kind"] == "REFUND" for t in order["transactions"])
    if order["returnStatus"] == "NO_RETURN" and not (order["edited"] and has_refund):
        return History([], set())
    sales = _sales(client, order["id"])

    def lines_sold_by(*reasons: str) -> set[str]:
        sold = (sale for reason, sale in sales if reason in reasons and (sale["quantity"] or 0) > 0)
        return {sale["lineItem"]["id"] for sale in sold if "lineItem" in sale}

    # A return that is cancelled sells its pieces again, and those are no replacements.
    return History(
        [sale for reason, sale in sales if reason in ("REFUND", "RETURN")],
        lines_sold_by("RETURN") - lines_sold_by("ORDER", "ORDER_EDIT"),
    )


def _sales(client: Client, order_id: str) -> list[tuple[str, Node]]:
    """Each sale, with the reason of its agreement."""
    sales: list[tuple[str, Node]] = []
    asked: Node = {"id": order_id, "first": _AGREEMENTS_A_PAGE, "previous": None}
    while found := client.query(_AGREEMENTS, **asked)["order"]:
        agreements, info = found["agreements"]["nodes"], found["agreements"]["pageInfo"]
        if asked["first"] > 1 and any(a["sales"]["pageInfo"]["hasNextPage"] for a in agreements):
            asked["first"] = 1  # A cursor of sales belongs to one agreement.
            continue
        for agreement in agreements:
            path = ("order", "agreements", "nodes", 0, "sales")
            own = client.all_nodes(agreement["sales"], _AGREEMENTS, path, **asked)
            sales += [(agreement["reason"], sale) for sale in own]
        if not info["hasNextPage"]:
            break
        asked["previous"] = info["endCursor"]
    return sales
