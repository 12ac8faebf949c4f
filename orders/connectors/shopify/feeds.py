"""The queries that read a shop's customers, products and orders, oldest change first."""

from abc import ABC, abstractmethod
from datetime import datetime
from typing import ClassVar

from orders.connectors.shopify import rows
from orders.connectors.shopify.client import Client, Node
from orders.connectors.shopify.failures import Failure
from orders.connectors.shopify.installation import Installation
from orders.connectors.source import Page, Record, Row
from orders.files.cells import read_text
from orders.sales.order_book import find_orders

_PAGE = """
query %(name)s($first: Int!, $after: String, $search: String) {
  page: %(kind)s(first: $first, after: $after, query: $search, sortKey: UPDATED_AT) {
    pageInfo { hasNextPage endCursor }
    nodes { id updatedAt %(fields)s }
  }
}"""
_CUSTOMER = """
legacyResourceId createdAt firstName lastName
defaultEmailAddress { emailAddress marketingState marketingUpdatedAt }
defaultPhoneNumber { phoneNumber }
defaultAddress { address1 address2 city zip provinceCode countryCodeV2 }"""
_VARIANTS = """{
  pageInfo { hasNextPage endCursor }
  nodes { sku title price inventoryQuantity inventoryItem { tracked } }
}"""
_MORE_VARIANTS = f"""
query MoreVariants($id: ID!, $after: String) {{
  product(id: $id) {{ variants(first: 250, after: $after) {_VARIANTS} }}
}}"""
_LINES = """{
  pageInfo { hasNextPage endCursor }
  nodes {
    id sku name quantity taxable variant { compareAtPrice }
    originalUnitPriceSet { shopMoney { amount } }
    totalDiscountSet { shopMoney { amount } }
    discountAllocations { allocatedAmountSet { shopMoney { amount } } }
    taxLines { priceSet { shopMoney { amount } } }
  }
}"""
_MORE_LINES = f"""
query MoreLines($id: ID!, $after: String) {{
  order(id: $id) {{ lineItems(first: 100, after: $after) {_LINES} }}
}}"""
_ORDER = f"""
name createdAt processedAt cancelledAt email phone customer {{ legacyResourceId }}
displayFinancialStatus displayFulfillmentStatus returnStatus currencyCode discountCodes
totalPriceSet {{ shopMoney {{ amount }} }}
totalReceivedSet {{ shopMoney {{ amount }} }}
totalRefundedSet {{ shopMoney {{ amount }} }}
totalShippingPriceSet {{ shopMoney {{ amount }} }}
totalDiscountsSet {{ shopMoney {{ amount }} }}
totalTaxSet {{ shopMoney {{ amount }} }}
fulfillments {{ status displayStatus createdAt deliveredAt }}
lineItems(first: 10) {_LINES}"""
_REPLACEMENTS = """
query Replacements($id: ID!, $after: String) {
  order(id: $id) {
    returns(first: 5, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { exchangeLineItems(first: 50) { nodes { lineItems { id } } } }
    }
  }
}"""
# After one of these failures, a page of half the size is tried.
_TOO_LARGE = ("query_too_costly", "no_reply", "reply_too_large", "shop_error")
_MOST_HALVINGS = 5


class Feed(ABC):
    kind: ClassVar[str]  # both Shopify's field and our kind of import
    fields: ClassVar[str]
    page_size: int

    def __init__(self, client: Client, installation: Installation) -> None:
        self.client, self.installation = client, installation

    def page(self, since: datetime | None, after: str | None) -> Page:
        names = {"name": f"Read{self.kind.title()}", "kind": self.kind, "fields": self.fields}
        search = since and f"updated_at:>='{since:%Y-%m-%dT%H:%M:%SZ}'"
        while True:
            try:
                data = self.client.query(
                    _PAGE % names, first=self.page_size, after=after, search=search
                )
                break
            except Failure as failure:
                is_smallest = self.page_size <= max(1, type(self).page_size >> _MOST_HALVINGS)
                if failure.reason not in _TOO_LARGE or is_smallest:
                    raise
                self.page_size //= 2
        info = data["page"]["pageInfo"]
        nodes = [self.completed(node) for node in data["page"]["nodes"]]
        records = [
            Record(node["id"], datetime.fromisoformat(node["updatedAt"]), own)
            for node, own in zip(nodes, self.rows_of(nodes), strict=True)
        ]
        return Page(records, info["endCursor"] if info["hasNextPage"] else None)

    def completed(self, node: Node) -> Node:
        """Returns the node with the remaining pages of its nested lists filled in."""
        return node

    @abstractmethod
    def rows_of(self, nodes: list[Node]) -> list[list[Row]]:
        """The rows of each node, in the same order."""


class Customers(Feed):
    kind = "customers"
    fields = _CUSTOMER
    page_size = 240

    def rows_of(self, nodes: list[Node]) -> list[list[Row]]:
        return [[rows.customer_row(node)] for node in nodes]


class Products(Feed):
    """Products rather than variants, because a change of stock counts as a product's change."""

    kind = "products"
    fields = f"handle title variants(first: 15) {_VARIANTS}"
    page_size = 100

    def completed(self, node: Node) -> Node:
        path = ("product", "variants")
        variants = self.client.all_nodes(node["variants"], _MORE_VARIANTS, path, id=node["id"])
        return node | {"variants": variants}

    def rows_of(self, nodes: list[Node]) -> list[list[Row]]:
        return [rows.product_rows(node) for node in nodes]


class Orders(Feed):
    kind = "orders"
    fields = _ORDER
    page_size = 80

    def completed(self, node: Node) -> Node:
        path = ("order", "lineItems")
        lines = self.client.all_nodes(node["lineItems"], _MORE_LINES, path, id=node["id"])
        return node | {"lineItems": lines, "replacements": self._replacements(node)}

    def rows_of(self, nodes: list[Node]) -> list[list[Row]]:
        store = self.client.store
        found = find_orders(store.pk, [read_text(node["name"]) for node in nodes])
        stored = {order.number: order for order in found}
        return [
            rows.order_rows(node, stored.get(read_text(node["name"])), store.zone) for node in nodes
        ]

    def _replacements(self, order: Node) -> list[str]:
        """The ids of the lines that exchanges added."""
        if order["returnStatus"] == "NO_RETURN" or "read_returns" not in self.installation.scopes:
            return []
        found = self.client.query(_REPLACEMENTS, id=order["id"])["order"]
        path = ("order", "returns")
        returns = found and self.client.all_nodes(
            found["returns"], _REPLACEMENTS, path, id=order["id"]
        )
        return [
            line["id"]
            for made in returns or ()
            for exchanged in made["exchangeLineItems"]["nodes"]
            for line in exchanged["lineItems"] or ()
        ]


# Customers come first, so that records from files have their ids before an order names one.
FEEDS: tuple[type[Feed], ...] = (Customers, Products, Orders)
