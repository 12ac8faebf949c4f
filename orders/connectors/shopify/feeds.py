"""The queries that read a shop's customers, products and orders, oldest change first."""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import ClassVar, NamedTuple

from orders.connectors.failures import Failure
from orders.connectors.shopify import bulk, rows
from orders.connectors.shopify.client import Client, Node
from orders.connectors.shopify.marks import key_in
from orders.connectors.shopify.order_history import history_of
from orders.connectors.shopify.sale import sale_of
from orders.connectors.source import Page, Record, Row
from orders.files.cells import read_text
from orders.returns.matching import ShopRefund
from orders.sales.order_book import StoredOrder, find_orders
from orders.sales.rules import LeftOut
from tenants.base.money import DIGITS, round_to_minor

_PAGE = """
query %(name)s($first: Int!, $after: String, $search: String) {
  page: %(kind)s(first: $first, after: $after, query: $search, sortKey: UPDATED_AT) {
    pageInfo { hasNextPage endCursor }
    nodes { id updatedAt %(fields)s }
  }
}"""
_CUSTOMER = """
legacyResourceId createdAt firstName lastName tags
defaultEmailAddress { emailAddress marketingState marketingUpdatedAt }
defaultPhoneNumber { phoneNumber }
defaultAddress { address1 address2 city zip provinceCode countryCodeV2 }"""
_VARIANT = "id sku title price inventoryQuantity inventoryItem { tracked }"
_LINE = """
id sku name quantity currentQuantity taxable variant { compareAtPrice }
originalUnitPriceSet { shopMoney { amount } }
totalDiscountSet { shopMoney { amount } }
discountAllocations { allocatedAmountSet { shopMoney { amount } } }
taxLines { priceSet { shopMoney { amount } } }"""
_ORDER = """
name createdAt processedAt cancelledAt email phone customer { legacyResourceId } test edited
displayFinancialStatus displayFulfillmentStatus returnStatus currencyCode discountCodes
taxesIncluded
totalPriceSet { shopMoney { amount } }
currentTotalPriceSet { shopMoney { amount } }
totalReceivedSet { shopMoney { amount } }
totalRefundedSet { shopMoney { amount } }
totalShippingPriceSet { shopMoney { amount } }
totalDiscountsSet { shopMoney { amount } }
totalTaxSet { shopMoney { amount } }
fulfillments { status displayStatus createdAt updatedAt deliveredAt trackingInfo { number url } }
transactions { kind }
refunds { id note totalRefundedSet { shopMoney { amount } } }"""
# After one of these failures, a page of half the size is tried.
_TOO_LARGE = ("query_too_costly", "no_reply", "reply_too_large", "shop_error")
_MOST_HALVINGS = 5


class Nested(NamedTuple):
    """A list inside each record that has pages of its own."""

    parent: str  # the query for one record
    name: str
    fields: str
    first_size: int
    later_size: int

    def selection(self, paging: str) -> str:
        info = "pageInfo { hasNextPage endCursor }"
        return f"{self.name}({paging}) {{ {info} nodes {{ {self.fields} }} }}"

    def all_of(self, client: Client, node: Node) -> list[Node]:
        later = self.selection(f"first: {self.later_size}, after: $after")
        more = f"query More($id: ID!, $after: String) {{ {self.parent}(id: $id) {{ {later} }} }}"
        return client.all_nodes(node[self.name], more, (self.parent, self.name), id=node["id"])


class Feed(ABC):
    kind: ClassVar[str]  # both Shopify's field and our kind of import
    fields: ClassVar[str]
    nested: ClassVar[Nested | None] = None
    page_size: int

    def __init__(self, client: Client) -> None:
        self.client = client

    def page(self, since: datetime | None, cursor: str | None) -> Page:
        """A whole history that is longer than one page is read by a bulk operation."""
        if cursor and bulk.is_bulk(cursor):
            with suppress(bulk.BulkFailed):
                return bulk.page(self.client, self._bulk_query(), cursor, self.records_of)
            return self._as_page(self._ask(since, None))
        found = self._ask(since, cursor)
        if found["pageInfo"]["hasNextPage"] and not (since or cursor):
            return bulk.begin()
        return self._as_page(found)

    def _bulk_query(self) -> str:
        def every(name: str, fields: str) -> str:
            return f"{name} {{ edges {{ node {{ {fields} }} }} }}"

        children = every(self.nested.name, self.nested.fields) if self.nested else ""
        return f"{{ {every(self.kind, f'id updatedAt {self.fields} {children}')} }}"

    def _ask(self, since: datetime | None, after: str | None) -> Node:
        children = self.nested.selection(f"first: {self.nested.first_size}") if self.nested else ""
        names = {"name": f"Read{self.kind.title()}", "kind": self.kind}
        document = _PAGE % (names | {"fields": f"{self.fields} {children}"})
        search = since and f"updated_at:>='{since:%Y-%m-%dT%H:%M:%SZ}'"
        while True:
            try:
                data = self.client.query(document, first=self.page_size, after=after, search=search)
                return dict(data["page"])
            except Failure as failure:
                is_smallest = self.page_size <= max(1, type(self).page_size >> _MOST_HALVINGS)
                if failure.reason not in _TOO_LARGE or is_smallest:
                    raise
                self.page_size //= 2

    def _as_page(self, found: Node) -> Page:
        nodes, info = found["nodes"], found["pageInfo"]
        if self.nested:
            nodes = [node | {"children": self.nested.all_of(self.client, node)} for node in nodes]
        return Page(self.records_of(nodes), info["endCursor"] if info["hasNextPage"] else None)

    @abstractmethod
    def records_of(self, nodes: list[Node]) -> list[Record]:
        """Each node has the whole of its nested list under `children`."""


def _record(node: Node, own: list[Row]) -> Record:
    return Record(node["id"], datetime.fromisoformat(node["updatedAt"]), own)


class Customers(Feed):
    kind = "customers"
    fields = _CUSTOMER
    page_size = 240

    def records_of(self, nodes: list[Node]) -> list[Record]:
        return [_record(node, [rows.customer_row(node)]) for node in nodes]


class Products(Feed):
    """Products rather than variants, because a change of stock counts as a product's change."""

    kind = "products"
    fields = "handle title productType category { fullName }"
    nested = Nested("product", "variants", _VARIANT, 15, 250)
    page_size = 100

    def records_of(self, nodes: list[Node]) -> list[Record]:
        return [_record(node, rows.product_rows(node, node["children"])) for node in nodes]


class Orders(Feed):
    kind = "orders"
    fields = _ORDER
    nested = Nested("order", "lineItems", _LINE, 10, 100)
    page_size = 80

    def records_of(self, nodes: list[Node]) -> list[Record]:
        found = find_orders(self.client.store.pk, [read_text(node["name"]) for node in nodes])
        stored = {order.number: order for order in found}
        return [self._order(node, stored.get(read_text(node["name"]))) for node in nodes]

    def _order(self, node: Node, stored: StoredOrder | None) -> Record:
        store = self.client.store
        sale = sale_of(node, node["children"], history_of(self.client, node))
        # An order in a currency that is not known is quarantined.
        currency = node["currencyCode"] if node["currencyCode"] in DIGITS else store.currency
        refunds = [
            ShopRefund(refund["id"], round_to_minor(paid, currency), key_in(refund["note"]))
            for refund, paid in sale.refunds
        ]
        record = _record(node, rows.order_rows(node, sale, stored, store.zone))
        return replace(record, left_out=LeftOut.TEST if node["test"] else "", refunds=refunds)


# Customers come first, so that records from files have their ids before an order names one.
FEEDS: tuple[type[Feed], ...] = (Customers, Products, Orders)
