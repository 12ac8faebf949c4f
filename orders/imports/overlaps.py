"""Rows without an order id that match stored orders may be the same sales, or another till's.

Such an order's number is its key, which starts with its day, then a count among the identical
orders, and then its file's series if it has one: `20260701-5f1c0de2a9b374-2-81c3fa`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, groupby

from django.db.models import Min
from django.utils import timezone

from orders.imports.checking.order_builder import IncomingOrder
from orders.imports.models import Import, Kind
from orders.imports.queries import being_reverted
from orders.imports.reading.questions import Choice, Question
from orders.imports.reading.rows import RowReader
from orders.imports.staging import Groups
from orders.sales.links import every_store
from orders.sales.models import Order
from tenants.base.digests import digest_of

# In place of a series: each row is paired with a stored order of any series, while there is one.
PAIRED = "paired"

_NUMBER = re.compile(r"(\d{8}-[0-9a-f]{14})-(\d+)(-[0-9a-f]{6})?")


def key_in(number: str) -> str:
    """What identical orders without an id have in common. An order's own id is left as it is."""
    return found[1] if (found := _NUMBER.fullmatch(number)) else number


def choose_series(source: Import, reader: RowReader, all_rows: Iterable[Groups]) -> str:
    """Refuses a file that repeats only some of the stored orders of the days that they share."""
    sheet, told = source.options.get("sheet"), source.options.get("overlap")
    standing = Import.objects.filter(kind=source.kind, groups_done__gt=0)
    standing = standing.exclude(status__in=Import.UNDONE).order_by("started_at")
    # The same file again never adds an order, even if a revert leaves only files that came between.
    for same in standing.filter(file_sha256=source.file_sha256, default_store=source.default_store):
        if same.options.get("sheet") == sheet and "order_id" not in same.reading["columns"]:
            since = standing.filter(series=PAIRED, started_at__gt=same.started_at)
            return PAIRED if since.exists() else same.series
    if told:
        return PAIRED if told == "same" else digest_of([source.file_sha256, sheet])[:6]
    if not Order.objects.filter(store__in=reader.reachable_stores).exists():
        return ""
    repeated = left_out = 0
    for store_id, day, keys in _days(reader, all_rows):
        stored = Counter(key_in(number) for number, _ in _stored(store_id, day, day))
        repeated += (stored & keys).total()
        left_out += (stored - keys).total()
    if repeated and left_out:
        raise Question(
            "ambiguous_overlap",
            f"The file has no order ids. Stored orders match {repeated:,} of its rows, but it "
            f"lacks {left_out:,} of those stored for the same days. Are they the same sales?",
            Choice("They are the same sales, exported again", overlap="same"),
            Choice("They are other sales, such as another till's", overlap="new"),
        )
    return PAIRED if repeated else ""


def progress_of_rivals(reader: RowReader) -> list[tuple[object, ...]]:
    """It changes whenever a file without order ids writes to these stores, or is reverted."""
    stores = {store.pk for store in reader.reachable_stores}
    rivals = Import.objects.filter(kind=Kind.ORDERS, groups_done__gt=0).order_by("pk")
    rivals = rivals.exclude(reading__columns__has_key="order_id")
    rows = rivals.values_list("store_ids", "pk", "status", "groups_done", "accepted")
    return [row for row in rows if stores.intersection(row[0])]


def numbered(source: Import, store_id: int, orders: list[IncomingOrder]) -> list[IncomingOrder]:
    """The orders come in the order of their keys, numbered as if no other file existed."""
    if not source.series:
        return orders
    if source.series != PAIRED:
        return [order._replace(number=f"{order.number}-{source.series}") for order in orders]
    # When a file is merged again, the sales that have since been called new are not its own.
    with every_store():
        first_used = Import.objects.values_list("series").annotate(at=Min("started_at"))
        since = dict(first_used.filter(at__gt=source.started_at or timezone.now()))
    later = tuple(f"-{other}" for other in since)
    stored: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for number, status in _stored(store_id, key_in(orders[0].number), key_in(orders[-1].number)):
        if not number.endswith(later):
            stored[key_in(number)][number] = status
    twins = groupby(orders, lambda order: key_in(order.number))
    return [order for key, own in twins for order in _paired(key, list(own), stored[key])]


def _paired(
    key: str, orders: list[IncomingOrder], stored: dict[str, str]
) -> Iterator[IncomingOrder]:
    """Equal statuses are paired first, or a refund could move to a twin and count twice."""
    # A replayed row's count starts after those that its file has loaded.
    loaded = int(orders[0].number.rpartition("-")[2]) - 1
    by_status = defaultdict(list)
    for number in sorted(stored, key=lambda number: (len(number), number))[loaded:][::-1]:
        by_status[stored[number]].append(number)
    alike = [own.pop() if (own := by_status[order.content.status]) else "" for order in orders]
    rest = (number for own in by_status.values() for number in reversed(own))
    unused = (number for n in count(1) if (number := f"{key}-{n}") not in stored)
    for order, number in zip(orders, alike, strict=True):
        yield order._replace(number=number or next(rest, "") or next(unused))


def _days(reader: RowReader, all_rows: Iterable[Groups]) -> Iterator[tuple[int, str, Counter[str]]]:
    """How often the file has each key, for one store and one day at a time."""
    rows = (row for groups in all_rows for row in zip(groups.keys, groups.records, strict=True))
    for day, own in groupby(rows, lambda row: row[0][:8]):
        keys: defaultdict[int, Counter[str]] = defaultdict(Counter)
        for key, (_, cells) in own:
            if day.isdigit() and (store := reader.store_of(cells)):
                keys[store.pk][key] += 1
        yield from ((store_id, day, counts) for store_id, counts in keys.items())


def _stored(store_id: int, first: str, last: str) -> list[tuple[str, str]]:
    """The number and status of each order without an id, between two keys or two days.

    Those that a revert is about to remove are left out.
    """
    orders = Order.objects.filter(store_id=store_id, number__range=(first, f"{last}z"))
    orders = orders.exclude(import_id__in=being_reverted(), versions=None)
    return [row for row in orders.values_list("number", "status") if _NUMBER.fullmatch(row[0])]
