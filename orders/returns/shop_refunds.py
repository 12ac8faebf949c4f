"""Keeps the refunds that a connected shop lists for each order."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from datetime import date

from orders.returns.matching import ShopRefund
from orders.returns.models import SyncedRefund
from tenants.database.bulk import any_of

# An order's number and day. One of the same number on another day is another order.
OrderKey = tuple[str, date]
_FIELDS = ("record_id", "amount_minor", "key", "made_at", "pieces")


def replace_refunds(store_id: int, refunds: Mapping[OrderKey, Sequence[ShopRefund]]) -> None:
    """Call it under the sales lock. An empty list says that the order has none."""
    numbers = {number for number, _ in refunds}
    stored = SyncedRefund.objects.filter(any_of("order_number", numbers), store=store_id)
    rows = stored.values_list("pk", "order_number", "placed_on")
    stored.filter(
        any_of("id", [pk for pk, number, day in rows if (number, day) in refunds])
    ).delete()
    SyncedRefund.objects.bulk_create(
        SyncedRefund(store_id=store_id, order_number=number, placed_on=day, **asdict(refund))
        for (number, day), own in refunds.items()
        for refund in own
    )


def refunds_of(store_id: int, numbers: Collection[str]) -> defaultdict[OrderKey, list[ShopRefund]]:
    found = defaultdict(list)
    stored = SyncedRefund.objects.filter(any_of("order_number", numbers), store=store_id)
    for number, day, *fields in stored.values_list("order_number", "placed_on", *_FIELDS):
        found[number, day].append(ShopRefund(*fields))
    return found
