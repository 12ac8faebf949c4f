"""Reads and writes a batch of one store's orders. Use it under the sales lock."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from datetime import date, datetime
from operator import attrgetter
from typing import Any, NamedTuple, Protocol
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from orders.sales import summaries
from orders.sales.models import Order, OrderLine, OrderVersion, RemovedOrder
from orders.sales.rules import Line, OrderContent
from orders.sales.search_index import ORDER_INDEX
from tenants.database.bulk import (
    Row,
    any_of,
    delete_rows,
    find_rows,
    insert_columns,
    insert_rows,
    reserve_ids,
    update_rows,
)
from tenants.database.planning import checked_last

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


class Version(NamedTuple):
    content: OrderContent
    import_id: UUID
    is_passed_over: bool
    placed_on: date | None


class NewOrder(Protocol):
    @property
    def number(self) -> str: ...
    @property
    def placed_at(self) -> datetime: ...
    @property
    def placed_on(self) -> date: ...
    @property
    def updated_at(self) -> datetime | None: ...
    @property
    def content(self) -> OrderContent: ...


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


def earlier_versions(order_ids: Iterable[int]) -> dict[int, list[Version]]:
    versions: defaultdict[int, list[Version]] = defaultdict(list)
    if order_ids := list(order_ids):
        stored = OrderVersion.objects.filter(any_of("order_id", order_ids)).order_by("pk")
        for pk, content, *rest in stored.values_list("order_id", *Version._fields):
            versions[pk].append(Version(OrderContent.from_json(content), *rest))
    return versions


def create_orders(
    store_id: int,
    import_id: UUID,
    orders: Sequence[NewOrder],
    customer_ids: Sequence[int | None],
) -> None:
    if not orders:
        return
    contents = [order.content for order in orders]
    columns: dict[str, Sequence[Any]] = {
        "id": reserve_ids(Order, len(orders)),
        **{name: list(map(attrgetter(name), orders)) for name in _PLACING},
        **dict(zip(_CONTENT, zip(*contents, strict=True), strict=False)),
        "customer_id": customer_ids,
        "is_purchase": [content.is_purchase for content in contents],
    }
    summaries.mark_stale(store_id, customer_ids)
    summaries.advance_freshness(store_id, max(columns["placed_on"]))
    insert_columns(
        Order, columns, store_id=store_id, import_id=import_id, changed_at=timezone.now()
    )
    ORDER_INDEX.add(store_id, ["number"], zip(columns["id"], columns["number"], strict=True))
    _insert_lines(store_id, zip(columns["id"], map(attrgetter("lines"), contents), strict=True))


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


def pass_over(orders: Sequence[StoredOrder]) -> None:
    """Marks the versions that a person's choice has just replaced. Call it before `redate`."""
    for old in orders:
        order, versions = Order.objects.filter(pk=old.id), OrderVersion.objects.filter(order=old.id)
        versions.filter(placed_on=None).update(**order.values("placed_at", "placed_on").get())
        versions.filter(pk=versions.latest("pk").pk).update(is_passed_over=True)


def redate(store_id: int, orders: Sequence[tuple[StoredOrder, NewOrder]]) -> None:
    dates = [(old.id, new.placed_at, new.placed_on) for old, new in orders]
    _update(("placed_at", "placed_on"), dates)
    if any(old.placed_on != new.placed_on for old, new in orders):
        summaries.recompute_freshness(store_id)


def set_tracking(store_id: int, tracking: Mapping[str, str], only_if_blank: Set[str]) -> None:
    """Both arguments name the orders by their numbers."""
    if not tracking:
        return
    rows = find_rows(Order, ("id", "number", "tracking"), "number", tracking, store_id=store_id)
    changes = [
        (pk, tracking[number])
        for pk, number, stored in rows
        if stored != tracking[number] and not (stored and number in only_if_blank)
    ]
    _update(("tracking",), changes)


def leave_out(store_id: int, reasons: Mapping[int, str]) -> None:
    """Gives orders, by id, their `LeftOut` reason. A blank one brings the order back."""
    orders = read_orders(Order.objects.filter(any_of("id", reasons)))
    rows = [(o.id, reasons[o.id], o.content.is_purchase and not reasons[o.id]) for o in orders]
    _update(("left_out", "is_purchase"), rows)
    summaries.mark_stale(store_id, (order.content.customer_id for order in orders))


def overwrite_orders(store_id: int, revisions: Sequence[Revision]) -> None:
    _update(
        (*_CONTENT, "is_purchase", "updated_at", "import_id"),
        [(old.id, *new[:-1], new.is_purchase, *rest) for old, new, *rest in revisions],
    )
    written = Order.objects.filter(any_of("id", [r.stored.id for r in revisions]))
    written.exclude(left_out="").update(is_purchase=False)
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


def note_removed(store_id: int, orders: Iterable[StoredOrder]) -> None:
    """Call it for every order that is deleted."""
    rows = [(order.id, order.number) for order in orders]
    insert_rows(RemovedOrder, ("id", "number"), rows, store_id=store_id, changed_at=timezone.now())


def note_new_refs(customer_ids: Iterable[int]) -> None:
    """Call it for customers whose `ref` may have changed, since each of their orders shows it."""
    if ids := list(customer_ids):
        theirs = checked_last(Order.objects.all()).filter(any_of("customer_id", ids))
        theirs.update(changed_at=timezone.now())


def _update(fields: Sequence[str], rows: Sequence[Row]) -> None:
    now = timezone.now()
    update_rows(Order, (*fields, "changed_at"), [(*row, now) for row in rows])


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
    owners, lines = list[int](), list[Line]()
    for pk, own in orders:
        owners += [pk] * len(own)
        lines += own
    columns = dict(zip(Line._fields, zip(*lines, strict=True), strict=False))
    insert_columns(OrderLine, {"order_id": owners, **columns}, store_id=store_id)
