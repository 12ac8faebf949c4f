"""Checks a batch of order rows: which rows make up each order, and which version of it counts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from orders.files.cells import BadCell
from orders.files.records import Record
from orders.imports.checking.base import Batch, Checker
from orders.imports.checking.order_builder import IncomingOrder, OrderBuilder
from orders.imports.reading.columns import Columns
from orders.imports.reading.fields import event_in
from orders.imports.reading.rows import RowReader
from orders.imports.staging import Groups, natural
from tenants.accounts.models import Store
from tenants.base.digests import digest_of

Positions = list[int]

# This allows for an export whose times are in another zone than the store's.
GRACE = timedelta(days=1)


class IncomingRefund(NamedTuple):
    order: IncomingOrder  # This is a credit note with the id of its sale.
    key: str  # See RefundEntry.
    amount_minor: int
    needs_sale: bool | None  # Only its sign says that it is a refund.


class OrderChecker(Checker):
    def __init__(self, reader: RowReader, imported_at: datetime) -> None:
        super().__init__(reader, imported_at)
        self.builder = OrderBuilder(reader)
        self.keys_need_conventions = "order_id" not in self.plan.columns
        # For a key, how many identical orders without an id this import has stored before.
        self.stored_twins: Callable[[str], int] = lambda key: 0

    def keys_of(self, records: Sequence[Record]) -> Iterable[str]:
        if not self.keys_need_conventions:
            at = self.plan.columns["order_id"]
            column = [cells[at] for _, cells in records]
            if (of := self.plan.columns.get("refund_of")) is not None:
                column = [(self._says_refund(c) and c[of]) or c[at] for _, c in records]
            ids = {cell: natural(self.reader.read_key("order_id", cell)) for cell in set(column)}
            return map(ids.__getitem__, column)
        rows, keys = self._parse(records), {}
        sound = [[at] for at in range(rows.size) if at not in rows.faults]
        for order in self.builder.build(rows, sound):
            if not isinstance(order, BadCell):
                keys[order.rows[0]] = _key_without_id(order)
        return [keys.get(at, "") for at in range(rows.size)]

    def check(self, groups: Groups) -> Batch:
        batch, rows = Batch(self.reader, groups), self._parse(groups.records)
        positions = groups.positions()
        parts, refunds = self._parts(positions, groups, rows)
        orders = self._build(list(_without_faulty(parts, rows, batch)), rows, batch)
        if self.keys_need_conventions:
            orders = self._numbered(orders, positions, groups)
        latest = self.imported_at + GRACE
        for order in _one_version_each(orders, batch):
            if order.placed_at <= latest:
                batch.by_store[order.store.id].append(order)
            else:
                batch.reject(order.rows, _future_date(order))
        for part in _without_faulty(refunds, rows, batch):
            try:
                for refund in self._refunds(part, rows, latest):
                    batch.by_store.setdefault(refund.order.store.id, [])
                    batch.refunds[refund.order.store.id].append(refund)
            except BadCell as bad:
                batch.reject(part, bad)
        return batch

    def _parse(self, records: Sequence[Record]) -> Columns:
        rows = self.reader.parse(records)
        self.builder.check_rows(rows)
        return rows

    def _parts(
        self, positions: list[Positions], groups: Groups, rows: Columns
    ) -> tuple[list[Positions], list[Positions]]:
        """Divides the groups into the rows that stand or fall together: sales, and refunds."""
        if self.keys_need_conventions or not (self.plan.has_lines or "event" in rows):
            return [[at] for at in range(rows.size)], []
        if "store" in rows:
            positions = [part for own in positions for part in self._by_store(own, groups.records)]
        if "event" not in rows:
            return positions, []
        is_refund = [
            self._says_refund(cells) if at in rows.faults else bool(rows["event"][at])
            for at, (_, cells) in enumerate(groups.records)
        ]
        sales = [[at for at in own if not is_refund[at]] for own in positions]
        refunds = [[at for at in own if is_refund[at]] for own in positions]
        if not self.plan.has_lines:
            sales = [[at] for own in sales for at in own]
        return list(filter(None, sales)), list(filter(None, refunds))

    def _says_refund(self, cells: list[str]) -> bool:
        at = self.plan.columns.get("event")
        return at is not None and event_in(self.plan, cells[at]) == "refund"

    def _by_store(self, rows: Positions, records: Sequence[Record]) -> list[Positions]:
        """Two stores may use one order id. A line with a blank store goes with the line before."""
        cells = [self.reader.raw_id(records[at][1], "store").casefold() for at in rows]
        current = next(filter(None, cells), "")
        stores: defaultdict[Store | str, Positions] = defaultdict(list)
        for cell, at in zip(cells, rows, strict=True):
            current = cell or (current if self.plan.has_lines else "")
            try:
                stores[self.reader.stores.named(current)].append(at)
            except BadCell:
                if self.plan.has_lines:
                    return [rows]  # The line could belong to any of the stores.
                stores[current].append(at)
        return list(stores.values())

    def _refunds(self, part: Positions, rows: Columns, latest: datetime) -> list[IncomingRefund]:
        """Of one sale. Rows of one minute add up, unless they have ids or give the sum so far."""
        pieces: defaultdict[object, Positions] = defaultdict(list)
        for at in part:
            of_lines = rows["refund_id"][at] or rows["placed_at"][at]
            pieces[of_lines if self.plan.has_lines else at].append(at)
        refunds: dict[str, IncomingRefund] = {}
        for order in self.builder.build(rows, list(pieces.values())):
            if isinstance(order, BadCell):
                raise order
            if order.placed_at > latest:
                raise _future_date(order)
            first, minute = order.rows[0], order.placed_at.isoformat(timespec="minutes")
            is_sum = "net_sales" in rows and rows["refunded"][first]
            key = "" if is_sum else rows["refund_id"][first] or minute
            amount = 0 if order.content.status == "failed" else -order.content.total_minor
            if same := refunds.get(key):
                order = same.order._replace(rows=[*same.order.rows, *order.rows])
                amount = (sum if key == minute else max)([amount, same.amount_minor])
            refunds[key] = IncomingRefund(order, key, amount, rows["needs_sale"][first])
        return list(refunds.values())

    def _build(self, parts: list[Positions], rows: Columns, batch: Batch) -> list[IncomingOrder]:
        """A part may hold several versions of its order. One bad version quarantines them all."""
        versions, part_of = parts, parts
        if "updated_at" in rows:
            divided = [(version, part) for part in parts for version in _versions(part, rows)]
            versions, part_of = [pair[0] for pair in divided], [pair[1] for pair in divided]
        built = list(zip(self.builder.build(rows, versions), part_of, strict=True))
        rejected = set()
        for order, part in built:
            if isinstance(order, BadCell) and part[0] not in rejected:
                rejected.add(part[0])
                batch.reject(part, order)
        return [o for o, part in built if not isinstance(o, BadCell) and part[0] not in rejected]

    def _numbered(
        self, orders: list[IncomingOrder], positions: list[Positions], groups: Groups
    ) -> list[IncomingOrder]:
        """Identical rows without an id are separate orders, so each is numbered in its group."""
        numbers = {
            at: f"{groups.keys[at]}-{count}"
            for rows in positions
            for count, at in enumerate(rows, self.stored_twins(groups.keys[rows[0]]) + 1)
        }
        return [order._replace(number=numbers[order.rows[0]]) for order in orders]


def conflict(why: str) -> BadCell:
    return BadCell("conflicting_duplicate", f"Another order has this id. {why}")


def _future_date(order: IncomingOrder) -> BadCell:
    why = f"The order is dated {order.placed_on}, more than a day after this import."
    return BadCell("future_date", f"{why} Correct its date.")


def _key_without_id(order: IncomingOrder) -> str:
    """With no id, an order is known by what no later export of it would change.

    Stored orders have this key in their number, so what goes into it must never change.
    """
    items = [
        [
            getattr(line, name) if name in order.given_for_lines else None
            for name in ("sku", "product")
        ]
        for line in order.content.lines
    ]
    facts = [
        order.store.code,
        order.placed_at.isoformat(timespec="minutes"),  # Excel saves no seconds.
        next(filter(None, order.contact), ""),
        order.content.total_minor,
        items,
        order.content.currency,
    ]
    return f"{order.placed_on:%Y%m%d}-{digest_of(facts)[:14]}"


def _without_faulty(parts: list[Positions], rows: Columns, batch: Batch) -> Iterator[Positions]:
    faulty = rows.faults.keys()
    for part in parts:
        if faulty.isdisjoint(part):
            yield part
        else:
            culprit = next(at for at in part if at in faulty)
            batch.reject(part, rows.faults[culprit], culprit)


def _versions(part: Positions, rows: Columns) -> list[Positions]:
    """Rows with different `updated_at` are versions if they repeat an item, and otherwise lines."""
    stamps = [rows["updated_at"][at] for at in part]
    if len(set(stamps) - {None}) < 2:
        return [part]
    versions: defaultdict[Any, Positions] = defaultdict(list)
    current = next(filter(None, stamps))
    for at, stamp in zip(part, stamps, strict=True):
        current = stamp or current
        versions[current].append(at)
    columns = [rows[name] for name in ("sku", "product") if name in rows]
    items = Counter(
        item
        for version in versions.values()
        for item in {tuple(column[at] for column in columns) for at in version}
    )
    return list(versions.values()) if max(items.values()) > 1 else [part]


def _one_version_each(orders: list[IncomingOrder], batch: Batch) -> Iterable[IncomingOrder]:
    chosen: dict[tuple[int, str], IncomingOrder] = {}
    repeated: dict[tuple[int, str], list[IncomingOrder]] = {}
    for order in orders:
        first = chosen.setdefault(key := (order.store.id, order.number), order)
        if first is not order:
            repeated.setdefault(key, [first]).append(order)
    return (chosen | {key: _newest(own, batch) for key, own in repeated.items()}).values()


def _newest(versions: list[IncomingOrder], batch: Batch) -> IncomingOrder:
    """Without `updated_at`, the first one counts, and any that differs from it is quarantined."""
    dated = [order for order in versions if order.updated_at]
    winner = max(dated, key=lambda order: order.updated_at or 0) if dated else versions[0]
    for order in versions:
        if order is winner:
            continue
        is_older = order.updated_at and order.updated_at != winner.updated_at
        if is_older or _what_it_says(order) == _what_it_says(winner):
            batch.tally.duplicates += len(order.rows)
        else:
            line = batch.records[winner.rows[0]][0]
            batch.reject(order.rows, conflict(f"It is on line {line}, with other content."))
    return winner


def _what_it_says(order: IncomingOrder) -> tuple[object, ...]:
    return order.placed_at, order.contact, order.content, order.given
