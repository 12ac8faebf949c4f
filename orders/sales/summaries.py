"""Keeps each customer's purchase summary, and each store's freshness, in step with its orders."""

from collections.abc import Callable, Iterable
from datetime import date

from django.db import connection
from django.db.models import Max

from orders.sales.models import Freshness, Order, StaleSummaries
from tenants.database.locks import Lock, locked

# Small enough that rebuilding one block keeps the write lock for a fraction of a second.
BLOCK_SIZE = 5000

# The ORM cannot aggregate over a window. `store_id + 0` keeps both planners on the customer index.
_CLEAR = """
    DELETE FROM orders_purchasesummary
    WHERE customer_id BETWEEN %(low)s AND %(high)s AND store_id + 0 = %(store)s
"""
_REBUILD = """
    INSERT INTO orders_purchasesummary
        (tenant_id, store_id, customer_id, first_on, second_on, last_on, purchases, spent_minor)
    SELECT %(tenant)s, %(store)s, customer_id, min(placed_on),
           min(CASE WHEN placed_on > first_on THEN placed_on END), max(placed_on), count(*),
           sum(CASE WHEN currency = %(currency)s THEN total_minor - refunded_minor ELSE 0 END)
    FROM (SELECT customer_id, placed_on, currency, total_minor, refunded_minor,
                 min(placed_on) OVER (PARTITION BY customer_id) AS first_on
          FROM orders_order
          WHERE customer_id BETWEEN %(low)s AND %(high)s AND store_id + 0 = %(store)s
            AND is_purchase) purchases
    GROUP BY customer_id
"""


def mark_stale(store_id: int, customer_ids: Iterable[int | None]) -> None:
    """Use it under the sales lock."""
    blocks = {pk // BLOCK_SIZE for pk in customer_ids if pk}
    blocks -= set(StaleSummaries.objects.filter(store_id=store_id).values_list("block", flat=True))
    StaleSummaries.objects.bulk_create(
        [StaleSummaries(store_id=store_id, block=block) for block in blocks], ignore_conflicts=True
    )


def refresh_summaries(
    store_ids: Iterable[int], keep_alive: Callable[[], None] = lambda: None
) -> None:
    stale = StaleSummaries.objects.filter(store_id__in=list(store_ids)).select_related("store")
    for entry in stale.order_by("block"):
        with locked(Lock.SALES), connection.cursor() as cursor:
            if not StaleSummaries.objects.filter(pk=entry.pk).delete()[0]:
                continue
            block: dict[str, int | str] = {
                "tenant": entry.tenant_id,
                "store": entry.store_id,
                "currency": entry.store.currency,
                "low": entry.block * BLOCK_SIZE,
                "high": (entry.block + 1) * BLOCK_SIZE - 1,
            }
            cursor.execute(_CLEAR, block)
            cursor.execute(_REBUILD, block)
        keep_alive()


def advance_freshness(store_id: int, day: date) -> None:
    freshness, _ = Freshness.objects.get_or_create(
        store_id=store_id, defaults={"newest_order_on": day}
    )
    if day > freshness.newest_order_on:
        Freshness.objects.filter(pk=freshness.pk).update(newest_order_on=day)


def recompute_freshness(store_id: int) -> None:
    Freshness.objects.filter(store_id=store_id).delete()
    if newest := Order.objects.filter(store_id=store_id).aggregate(day=Max("placed_on"))["day"]:
        advance_freshness(store_id, newest)
