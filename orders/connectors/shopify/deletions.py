"""Asks the shop whether it still has orders. It answers alike for a deleted and a hidden one."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from orders.connectors.shopify.client import Client, quoted
from orders.connectors.source import KnownOrder
from orders.files.cells import read_text
from orders.sales.rules import LeftOut
from tenants.database.bulk import batches

_BY_ID = "query OrdersById($ids: [ID!]!) { nodes(ids: $ids) { ... on Order { test } } }"
_BY_NAME = """
query OrdersByName($search: String!) {
  orders(first: 250, query: $search) { pageInfo { hasNextPage } nodes { name } }
}"""
_OLDEST = "query OldestOrder { orders(first: 1, sortKey: CREATED_AT) { nodes { createdAt } } }"
# Without read_all_orders, Shopify shows 60 days. These leave room for time zones and rounding.
_SURELY_SHOWN, _SURELY_HIDDEN = timedelta(days=58), timedelta(days=62)
_NAMES_A_SEARCH = 25


def look_up_orders(client: Client, orders: Sequence[KnownOrder]) -> dict[KnownOrder, str]:
    shown_from = (client.shop_time - _SURELY_SHOWN).date()
    if any(order.placed_on < shown_from for order in orders) and not _shows_old_orders(client):
        orders = [order for order in orders if order.placed_on >= shown_from]
    missing = _missing_by_name(client, [order for order in orders if not order.id])
    answers: dict[KnownOrder, str] = dict.fromkeys(missing, LeftOut.DELETED)
    if with_ids := [order for order in orders if order.id]:
        nodes = client.query(_BY_ID, ids=[order.id for order in with_ids])["nodes"]
        for order, node in zip(with_ids, nodes, strict=True):
            if node is None:
                answers[order] = LeftOut.DELETED
            else:
                answers[order] = LeftOut.TEST if node["test"] else ""
    return answers


def _shows_old_orders(client: Client) -> bool:
    """The list of scopes is no proof, since a token can be older than a change to them."""
    return any(
        client.shop_time - datetime.fromisoformat(order["createdAt"]) > _SURELY_HIDDEN
        for order in client.query(_OLDEST)["orders"]["nodes"]
    )


def _missing_by_name(client: Client, orders: list[KnownOrder]) -> Iterator[KnownOrder]:
    """For orders that were synced before ids were kept, and that the shop has not given since."""
    for some in batches(orders, _NAMES_A_SEARCH):
        search = " OR ".join(f"name:{quoted(order.number)}" for order in some)
        found = client.query(_BY_NAME, search=search)["orders"]
        if not found["pageInfo"]["hasNextPage"]:
            names = {read_text(node["name"]) for node in found["nodes"]}
            yield from (order for order in some if order.number not in names)
