from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet

from orders.sales.models import Order
from tenants.database.planning import checked_last


def newest(orders: QuerySet[Order]) -> list[Order]:
    """Returns the newest orders, as many as `orders/purchase_rows.html` shows."""
    return list(orders.select_related("customer").order_by("-placed_at", "-pk")[:100])


def in_order(records: QuerySet[Any], ids: Sequence[int]) -> list[Any]:
    """One that a revert has removed meanwhile is left out."""
    found = checked_last(records).in_bulk(ids)
    return [found[pk] for pk in ids if pk in found]
