"""Reads and writes a batch of one store's orders. Use it under the sales lock."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from orders.sales import summaries
from orders.sales.models import Order, OrderLine, OrderVersion
from orders.sales.rules import Line, OrderContent
from tenants.database.bulk import any_of, delete_rows, insert_rows, reserve_ids, update_rows

_CONTENT = OrderContent._fields[:-1]  # all but the lines


class StoredOrder(NamedTuple):
    id: int
    number: str
    placed_on: date
    updated_at: datetime | None
    import_id: UUID
    content: OrderContent


class NewOrder(NamedTuple):
    number: str
    placed_at: datetime
    placed_on: date
    updated_at: datetime | None
    content: OrderContent


class Revision(NamedTuple):
    stored: StoredOrder
    content: OrderContent
    updated_at: datetime | None
    import_id: UUID


def read_orders(orders: QuerySet[Order]) -> list[StoredOrder]:
    rows: list[Any] = list(orders.values_list(*StoredOrder._fields[:-1], *_CONTENT))
    lines: defaultdict[int, list[Line]] = defaultdict(list)
    if rows:
        stored = OrderLine.objects.filter(any_of("order_id", [row[0] for row in rows]))
        for order_id, *line in stored.values_list("order_id", *Line._fields):
            lines[order_id].append(Line(*line))
    return [
        StoredOrder._make((*row[:5], OrderContent._make((*row[5:], tuple(sorted(lines[row[0]]))))))
        for row in rows
    ]


def earlier_versions(order_ids: Iterable[int]) -> dict[int, list[OrderContent]]:
    versions: defaultdict[int, list[OrderContent]] = defaultdict(list)
    if order_ids := list(order_ids):
        stored = OrderVersion.objects.filter(any_of("order_id", order_ids))
        for order_id, content in stored.values_list("order_id", "content"):
            versions[order_id].append(OrderContent.from_json(content))
    return versions


def create_orders(store_id: int, import_id: UUID, orders: Sequence[NewOrder]) -> None:
    if not orders:
        return
    numbered = list(zip(reserve_ids(Order, len(orders)), orders, strict=True))
    insert_rows(
        Order,
        ("id", *NewOrder._fields[:-1], *_CONTENT, "is_purchase"),
        [(pk, *new[:-1], *new.content[:-1], new.content.is_purchase) for pk, new in numbered],
        store_id=store_id,
        import_id=import_id,
    )
    _insert_lines(store_id, [(pk, new.content) for pk, new in numbered])
    summaries.mark_stale(store_id, (new.content.customer_id for new in orders))
    summaries.advance_freshness(store_id, max(new.placed_on for new in orders))


def revise_orders(store_id: int, revisions: Sequence[Revision]) -> None:
    """Changes orders, and keeps what they were."""
    insert_rows(
        OrderVersion,
        ("order_id", "content", "updated_at", "import_id"),
        [(old.id, old.content.to_json(), old.updated_at, old.import_id) for old, *_ in revisions],
        store_id=store_id,
        replaced_at=timezone.now(),
    )
    overwrite_orders(store_id, revisions)


def overwrite_orders(store_id: int, revisions: Sequence[Revision]) -> None:
    update_rows(
        Order,
        (*_CONTENT, "is_purchase", "updated_at", "import_id"),
        [(old.id, *new[:-1], new.is_purchase, *rest) for old, new, *rest in revisions],
    )
    relined = [
        (r.stored.id, r.content) for r in revisions if r.content.lines != r.stored.content.lines
    ]
    if relined:
        delete_rows(OrderLine.objects.filter(any_of("order_id", [pk for pk, _ in relined])))
        _insert_lines(store_id, relined)
    summaries.mark_stale(
        store_id, (c.customer_id for r in revisions for c in (r.stored.content, r.content))
    )


def _insert_lines(store_id: int, orders: Iterable[tuple[int, OrderContent]]) -> None:
    rows = [(pk, *line) for pk, content in orders for line in content.lines]
    insert_rows(OrderLine, ("order_id", *Line._fields), rows, store_id=store_id)
