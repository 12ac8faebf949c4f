"""The half of loading orders that reads: groups their rows, and settles repeats in the file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any

from orders.files.cells import BadCell
from orders.files.records import Record
from orders.imports.loading import order_changes
from orders.imports.loading.base import Batch, Group, Loader, Tally
from orders.imports.loading.order_rows import IncomingOrder, OrderBuilder
from orders.imports.loading.plain_orders import PlainOrders
from orders.imports.reading.fields import as_written
from orders.imports.reading.packed import PackedGroups
from orders.imports.reading.rows import Values
from orders.imports.reading.spool import natural, natural_keys
from orders.sales.models import Order
from tenants.accounts.models import Store
from tenants.base.digests import digest_of


class OrderReader(Loader):
    # Set while quarantined rows are replayed, one by one, after the rest of their file.
    is_replaying = False

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.builder = OrderBuilder(self.reader)
        self.plain = PlainOrders(self.reader)
        self.keys_need_conventions = "order_id" not in self.reading.columns

    def key_of(self, cells: list[str]) -> str:
        if not self.keys_need_conventions:
            return natural(self.reader.raw_id(cells, "order_id"))
        try:
            order = self.builder.build([], [self.builder.row(cells)])
        except BadCell:
            return ""
        # With no id, an order is known by what no later export of it would change.
        who = next(filter(None, order.contact), "")
        items = [(line.get("sku"), line.get("product")) for line in order.lines or ()]
        facts = [
            order.store.code,
            order.placed_at.isoformat(timespec="minutes"),  # Excel saves no seconds.
            who,
            order.content.total_minor,
            items,
        ]
        return f"{order.placed_on:%Y%m%d}-{digest_of([*facts, order.content.currency])[:14]}"

    def keys_of(self, rows: Sequence[list[str]]) -> Iterable[str]:
        if not self.keys_need_conventions:
            numbers = list(map(itemgetter(self.reading.columns["order_id"]), rows))
            if as_written("order_id", numbers, self.reading):
                return natural_keys(numbers)
        return super().keys_of(rows)

    def read(self, groups: Sequence[Group]) -> Batch:
        if not self.plain.suits_file:
            return super().read(groups)
        batch = self._read_plain([key for key, _ in groups], [records for _, records in groups])
        batch.by_store.update({store: list(orders) for store, orders in batch.by_store.items()})
        return batch

    def read_packed(self, groups: PackedGroups) -> Batch:
        if not self.plain.suits_file:
            return super().read_packed(groups)
        return self._read_plain(groups.keys, groups)

    def _read_plain(self, keys: Sequence[str], groups: Sequence[list[Record]]) -> Batch:
        batch, orders = Batch(), self.plain.read_columns(groups)
        read = {
            at: list(self.read_group(keys[at], groups[at], batch.tally))
            for at, source in enumerate(orders.columns["source"])
            if source is None
        }
        batch.by_store.update(orders.with_read(read).by_store())
        return batch

    def read_group(self, key: str, records: list[Record], tally: Tally) -> Iterator[IncomingOrder]:
        if self.keys_need_conventions:
            yield from self._numbered(key, records, tally)
            return
        for same_store in self._by_store(records) if len(records) > 1 else [records]:
            parts = [same_store] if self.builder.has_lines else self._one_a_sale(same_store)
            versions = [order for part in parts for order in self._read(part, tally)]
            if len(versions) > 1:
                yield self._newest(versions, tally)
            else:
                yield from versions

    def _numbered(self, key: str, records: list[Record], tally: Tally) -> Iterator[IncomingOrder]:
        """Identical rows are separate orders, so each is numbered within its group."""
        first = 1
        if self.is_replaying:
            twins = Order.objects.filter(import_id=self.import_id, number__startswith=f"{key}-")
            first += twins.count()
        for count, record in enumerate(records, first):
            for order in self._read([record], tally):
                order.number = f"{key}-{count}"
                yield order

    def _one_a_sale(self, records: list[Record]) -> list[list[Record]]:
        """Each row alone, but refunds go with the first sale."""
        if (at := self.reading.columns.get("event")) is None:
            return [[record] for record in records]
        is_refund = self.reader.parsers["event"]
        refunds = [record for record in records if is_refund(record[1][at])]
        sales = [record for record in records if not is_refund(record[1][at])]
        return [sales[:1] + refunds, *([sale] for sale in sales[1:])]

    def _by_store(self, records: list[Record]) -> list[list[Record]]:
        """Two stores may use one order id. A line with a blank store goes with the line before."""
        if "store" not in self.reading.columns:
            return [records]
        cells = [self.reader.raw_id(row, "store").casefold() for _, row in records]
        current = next(filter(None, cells), "")
        stores: dict[Store | str, list[Record]] = {}
        for cell, record in zip(cells, records, strict=True):
            current = cell or (current if self.builder.has_lines else "")
            try:
                stores.setdefault(self.reader.stores.named(current), []).append(record)
            except BadCell:
                if self.builder.has_lines:
                    return [records]  # The line could belong to any of them.
                stores.setdefault(current, []).append(record)
        return list(stores.values())

    def _read(self, records: list[Record], tally: Tally) -> list[IncomingOrder]:
        """Usually one order. None when a row is bad; several when the rows hold its versions."""
        rows: list[Values] = []
        try:
            for _, cells in records:
                row = self.builder.row(cells)
                if "store" in row:
                    self.reader.stores.named(row["store"])
                rows.append(row)
        except BadCell as bad:
            self.reject(tally, records, bad, culprit=records[len(rows)][0])
            return []
        try:
            return [self.builder.build(*version) for version in _versions(records, rows)]
        except BadCell as bad:
            self.reject(tally, records, bad)
            return []

    def _newest(self, versions: list[IncomingOrder], tally: Tally) -> IncomingOrder:
        dated = [order for order in versions if order.updated_at]
        winner = max(dated, key=lambda order: order.updated_at or 0) if dated else versions[0]
        for order in versions:
            if order is winner:
                continue
            is_older = order.updated_at and order.updated_at != winner.updated_at
            if is_older or order.says_the_same_as(winner):
                tally.duplicates += len(order.records)
            else:
                why = f"It is on line {winner.records[0][0]}, with other content."
                self.reject(tally, order.records, order_changes.conflict(why))
        return winner


def _versions(records: list[Record], rows: list[Values]) -> list[tuple[list[Record], list[Values]]]:
    """Rows with different `updated_at` are versions if they repeat an item, and otherwise lines."""
    if len(rows) == 1 or len({row["updated_at"] for row in rows if "updated_at" in row}) < 2:
        return [(records, rows)]
    versions: dict[Any, tuple[list[Record], list[Values]]] = {}
    stamp = next(row["updated_at"] for row in rows if "updated_at" in row)
    for record, row in zip(records, rows, strict=True):
        stamp = row.get("updated_at", stamp)
        own_records, own_rows = versions.setdefault(stamp, ([], []))
        own_records.append(record)
        own_rows.append(row)
    items = Counter(
        item
        for _, own_rows in versions.values()
        for item in {(row.get("sku"), row.get("product")) for row in own_rows}
    )
    return list(versions.values()) if max(items.values()) > 1 else [(records, rows)]
