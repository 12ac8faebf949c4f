"""Reads the shop's orders, and finds those that were deleted or changed without a new date."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from orders.connectors.source import KnownOrder, Page, Record
from orders.connectors.woocommerce.client import DECIMALS, MOST_PER_PAGE, Client, Resource
from orders.connectors.woocommerce.failures import Rejected
from orders.connectors.woocommerce.order_rows import line_cells, money, order_cells, refunded
from orders.connectors.woocommerce.paging import Pager
from orders.connectors.woocommerce.products import SalePrices
from orders.connectors.woocommerce.refund_lines import read_refunds
from orders.connectors.woocommerce.statuses import DRAFT, TRASH, shop_statuses, status_of
from orders.connectors.woocommerce.stored_orders import Placing, placings_of
from orders.connectors.woocommerce.values import modified_at, plain
from orders.sales.models import Order
from orders.sales.order_book import StoredOrder, find_orders
from orders.sales.rules import LeftOut
from tenants.base.money import to_decimal

_SUMMARY = "id,status,currency,total,refunds,date_modified_gmt,date_paid_gmt"
_FIELDS = (
    f"{_SUMMARY},number,customer_id,billing,shipping_total,discount_total,total_tax,line_items,"
    "fee_lines,coupon_lines,prices_include_tax,date_created,date_created_gmt,date_paid,"
    "date_completed,date_completed_gmt"
)


class Orders:
    def __init__(self, client: Client) -> None:
        self._client, self._store = client, client.store
        self._pager, self._sale_prices = Pager(client, "orders"), SalePrices(client)
        self._consent_key: str = client.connection.settings.get("consent_key", "")
        self._missed: list[int] = []

    @cached_property
    def _query(self) -> dict[str, object]:
        return {
            "status": [*shop_statuses(self._client), TRASH],
            "dp": DECIMALS,
            "_fields": f"{_FIELDS},meta_data" if self._consent_key else _FIELDS,
        }

    def page(self, since: datetime | None, cursor: str | None) -> Page:
        found = self._pager.read(cursor, since, **self._query)
        return Page(self._records(found.items), found.next_cursor)

    def look_up(self, known: Sequence[KnownOrder]) -> dict[KnownOrder, str]:
        query = self._query | {"_fields": _SUMMARY, "include": [order.id for order in known]}
        shown = {str(o["id"]): o for o in self._client.get("orders", **query, per_page=len(known))}
        found = find_orders(self._store.pk, [order.number for order in known])
        stored = {(order.number, order.placed_on): order for order in found}
        answers = {}
        for order in known:
            ours = stored.get((order.number, order.placed_on))
            if theirs := shown.get(order.id):
                answers[order] = LeftOut.TRASHED.value if theirs["status"] == TRASH else ""
                if ours and not answers[order] and self._has_changed_unseen(theirs, ours):
                    self._missed.append(theirs["id"])
            elif ours and self._is_newly_deleted(order, ours):
                answers[order] = LeftOut.DELETED.value
        return answers

    def missed_changes(self) -> list[Record]:
        """The orders in which `look_up` has seen a change that their date does not show."""
        records = []
        while ids := self._missed[:MOST_PER_PAGE]:
            del self._missed[:MOST_PER_PAGE]
            orders = self._client.get("orders", **self._query, include=ids, per_page=len(ids))
            records += self._records(orders)
        return records

    def _is_newly_deleted(self, order: KnownOrder, stored: StoredOrder) -> bool:
        """A list also leaves out an order whose status came from a plugin that is now off."""
        if Order.objects.filter(pk=stored.id, left_out=LeftOut.DELETED).exists():
            return False
        try:
            self._client.get(f"orders/{order.id}", _fields="id")
        except Rejected as rejected:
            if rejected.code != "woocommerce_rest_shop_order_invalid_id":
                raise
            return True
        return False

    def _has_changed_unseen(self, order: Resource, stored: StoredOrder) -> bool:
        """Deleting a refund leaves the order's date, and so does a second change in one second."""
        if not stored.updated_at or modified_at(order) > stored.updated_at:
            return False
        ours = stored.content
        return (
            money(order, order["total"]) != to_decimal(ours.total_minor, ours.currency)
            or refunded(order) != to_decimal(ours.refunded_minor, ours.currency)
            or status_of(order, self._client.connection) not in (ours.status, None)
        )

    def _records(self, orders: Sequence[Resource]) -> list[Record]:
        self._sale_prices.read_for([item for order in orders for item in order["line_items"]])
        refunds = read_refunds(self._client, orders)
        return [
            replace(self._record(order, placing), refunds=refunds[order["id"]])
            for order, placing in zip(orders, placings_of(self._store, orders), strict=True)
            # A draft is a basket that reached the checkout.
            if order["status"] != DRAFT or placing.stored
        ]

    def _record(self, order: Resource, placing: Placing) -> Record:
        record_id, modified, stored = str(order["id"]), modified_at(order), placing.stored
        cells: dict[str, object] = {
            "order_id": placing.number,
            "placed_at": placing.placed_at.isoformat(),
        }
        if order["status"] == TRASH:
            return Record(record_id, modified, [cells], left_out=LeftOut.TRASHED)

        # The shop was asked just now, so what it says must not be taken for an old export.
        updated_at = max(modified, (stored and stored.updated_at) or modified)
        cells |= {
            "updated_at": updated_at.isoformat(),
            # The import quarantines a status that it does not know.
            "status": status_of(order, self._client.connection) or order["status"],
            **order_cells(order, stored, self._consent_key),
        }
        known = stored.content.lines if stored else ()
        marks = {line.sku or line.product: line.on_sale for line in known}

        def is_on_sale(item: Resource) -> bool:
            """The prices are today's, so an item stays marked after its sale has ended."""
            was_marked = marks.get(item["sku"] or plain(item["name"]))
            return was_marked or self._sale_prices.was_reduced(item, order["prices_include_tax"])

        return Record(record_id, modified, [cells | line for line in line_cells(order, is_on_sale)])
