"""Reads and writes a batch of one store's orders. Use it under the sales lock."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from orders.sales import summaries
from orders.sales.models import Order, OrderLine, OrderVersion
from orders.sales.rules import Line, OrderContent
from tenants.database.bulk import (
    Columns,
    any_of,
    delete_rows,
    find_rows,
    insert_columns,
    insert_rows,
    reserve_ids,
    update_rows,
)

_PLACING = ("number", "placed_at", "placed_on", "updated_at")
_CONTENT = OrderContent._fields[:-1]  # all but the lines


class StoredOrder(NamedTuple):
    id: int
    number: str
    placed_on: date
    updated_at: datetime | None
    import_id: UUID
    content: OrderContent


_STORED = (*StoredOrder._fields[:-1], *_CONTENT)


@dataclass(slots=True)
class NewOrder:
    number: str
    placed_at: datetime
    placed_on: date
    updated_at: datetime | None
    content: OrderContent  # without its customer, who may be new too


class Revision(NamedTuple):
    stored: StoredOrder
    content: OrderContent
    updated_at: datetime | None
    import_id: UUID


def read_orders(orders: QuerySet[Order]) -> list[StoredOrder]:
    rows: list[Any] = list(orders.values_list(*_STORED))
    lines = OrderLine.objects.filter(any_of("order_id", [row[0] for row in rows]))
    return _with_lines(rows, lines.values_list("order_id", *Line._fields))


def find_orders(store_id: int, numbers: Iterable[str]) -> list[StoredOrder]:
    rows = find_rows(Order, _STORED, "number", numbers, store_id=store_id)
    ids = [row[0] for row in rows]
    lines = find_rows(OrderLine, ("order_id", *Line._fields), "order_id", ids, store_id=store_id)
    return _with_lines(rows, lines)


def earlier_versions(order_ids: Iterable[int]) -> dict[int, list[OrderContent]]:
    versions: defaultdict[int, list[OrderContent]] = defaultdict(list)
    if order_ids := list(order_ids):
        stored = OrderVersion.objects.filter(any_of("order_id", order_ids))
        for order_id, content in stored.values_list("order_id", "content"):
            versions[order_id].append(OrderContent.from_json(content))
    return versions


def create_orders(
    store_id: int,
    import_id: UUID,
    orders: Sequence[NewOrder],
    customer_ids: Sequence[int | None],
    once_sent: Callable[[], object] = lambda: None,
) -> None:
    create_from_columns(store_id, import_id, as_columns(orders), customer_ids, once_sent)


def as_columns(orders: Sequence[NewOrder]) -> dict[str, Sequence[Any]]:
    contents = [order.content for order in orders]
    return {
        **{name: list(map(attrgetter(name), orders)) for name in _PLACING},
        **{
            name: list(map(itemgetter(at), contents))
            for at, name in enumerate(OrderContent._fields)
        },
        "is_purchase": [content.is_purchase for content in contents],
    }


def create_from_columns(
    store_id: int,
    import_id: UUID,
    orders: Columns,
    customer_ids: Sequence[int | None],
    once_sent: Callable[[], object] = lambda: None,
) -> None:
    """`orders` has at least what `as_columns` gives."""
    if not customer_ids:
        return
    columns = {name: orders[name] for name in (*_PLACING, *_CONTENT)}
    columns["customer_id"] = customer_ids
    columns["is_purchase"] = orders["is_purchase"]
    if any(orders["lines"]):
        columns["id"] = reserve_ids(Order, len(customer_ids))
    summaries.mark_stale(store_id, customer_ids)
    summaries.advance_freshness(store_id, max(columns["placed_on"]))
    insert_columns(Order, columns, once_sent=once_sent, store_id=store_id, import_id=import_id)
    _insert_lines(store_id, zip(columns.get("id", ()), orders["lines"], strict=False))


def revise_orders(store_id: int, revisions: Sequence[Revision]) -> None:
    """Changes orders, and keeps what they were."""
    if not revisions:
        return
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
        (r.stored.id, r.content.lines)
        for r in revisions
        if r.content.lines != r.stored.content.lines
    ]
    if relined:
        delete_rows(OrderLine.objects.filter(any_of("order_id", [pk for pk, _ in relined])))
        _insert_lines(store_id, relined)
    summaries.mark_stale(
        store_id, (c.customer_id for r in revisions for c in (r.stored.content, r.content))
    )


def _with_lines(rows: list[Any], line_rows: Iterable[Any]) -> list[StoredOrder]:
    lines: defaultdict[int, list[Line]] = defaultdict(list)
    for row in line_rows:
        lines[row[0]].append(Line._make(row[1:]))
    return [
        StoredOrder._make(
            (*row[:5], OrderContent._make((*row[5:], tuple(sorted(lines.get(row[0], ()))))))
        )
        for row in rows
    ]


def _insert_lines(store_id: int, orders: Iterable[tuple[int, Sequence[Line]]]) -> None:
    rows = [(pk, *line) for pk, lines in orders for line in lines]
    insert_rows(OrderLine, ("order_id", *Line._fields), rows, store_id=store_id)
