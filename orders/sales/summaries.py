"""Keeps each customer's purchase summary, and each store's freshness, in step with its orders."""

from collections.abc import Callable, Collection, Iterable
from datetime import date, datetime
from uuid import uuid4

from django.db import connection
from django.db.models import Max

from orders.sales.amounts import NET_SQL, PURCHASE_OR_CREDIT_SQL
from orders.sales.models import Freshness, LinkedRecord, MisdatedOrder, Order, StaleSummaries
from tenants.accounts.models import Store
from tenants.database.bulk import plan_for_bulk
from tenants.database.locks import Lock, locked
from tenants.database.pace import Pace

# Small enough that rebuilding one block keeps the write lock for a fraction of a second.
BLOCK_SIZE = 5000
# The least and the most. Blocks that are read together share their orders' pages.
_BLOCKS_AT_ONCE = {"postgresql": (10, 40), "sqlite": (1, 10)}

# `store_id + 0` keeps both planners on the customer index.
_CLEAR = """
    DELETE FROM orders_purchasesummary
    WHERE customer_id {which} AND store_id + 0 = %(store)s
"""
_REBUILD = """
    INSERT INTO orders_purchasesummary (tenant_id, store_id, customer_id, first_on, second_on,
                                        last_on, purchases, spent_minor, credited_on)
    SELECT %(tenant)s, %(store)s, person, first_on, {second_on}, last_on, purchases, spent_minor,
           credited_on
    FROM (SELECT {person} AS person,
                 min(placed_on) FILTER (WHERE is_purchase) AS first_on,
                 max(placed_on) FILTER (WHERE is_purchase) AS last_on,
                 {collect}(placed_on) FILTER (WHERE is_purchase) AS days,
                 count(*) FILTER (WHERE is_purchase) AS purchases,
                 sum(CASE WHEN currency = %(currency)s THEN {net} ELSE 0 END) AS spent_minor,
                 max(placed_on) FILTER (WHERE is_credit_note) AS credited_on
          FROM orders_order
          WHERE {orders} AND store_id + 0 = %(store)s AND {counted}
          GROUP BY 1 ORDER BY 1) people
    WHERE purchases > 0
"""
_DIALECTS = {
    "postgresql": {
        "collect": "array_agg",
        "second_on": "(SELECT min(day) FROM unnest(days) day WHERE day > first_on)",
        "orders": "customer_id {which}",
    },
    "sqlite": {
        "collect": "json_group_array",
        "second_on": "(SELECT min(value) FROM json_each(days) WHERE value > first_on)",
        # By id, the table is read from front to back and no page twice.
        "orders": "id IN (SELECT id FROM orders_order WHERE customer_id {which})",
    },
}
_LEAD = """
    coalesce((SELECT lead_id FROM orders_linkedrecord linked
              WHERE linked.customer_id = orders_order.customer_id), customer_id)
"""


def mark_stale(store_id: int, customer_ids: Iterable[int | None]) -> None:
    """Use it under the sales lock."""
    _revise(store_id)
    blocks = {pk // BLOCK_SIZE for pk in customer_ids if pk}
    blocks -= set(StaleSummaries.objects.filter(store_id=store_id).values_list("block", flat=True))
    StaleSummaries.objects.bulk_create(
        [StaleSummaries(store_id=store_id, block=block) for block in blocks], ignore_conflicts=True
    )


def refresh_summaries(
    store_ids: Iterable[int], keep_alive: Callable[[], None] = lambda: None
) -> None:
    stale = StaleSummaries.objects.filter(store_id__in=list(store_ids)).select_related("store")
    pace = Pace(*_BLOCKS_AT_ONCE[connection.vendor])
    for entry in stale.order_by("block"):
        with locked(Lock.SALES):
            near = range(entry.block, entry.block + pace.size)
            taken = StaleSummaries.objects.filter(store_id=entry.store_id, block__in=near)
            blocks = set(taken.values_list("block", flat=True))
            if entry.block not in blocks:
                continue
            taken.delete()
            with pace.timing(len(blocks)):
                _rebuild_blocks(entry.store, entry.block, max(blocks))
        keep_alive()


def _rebuild_blocks(store: Store, first: int, last: int) -> None:
    plan_for_bulk()
    low, high = first * BLOCK_SIZE, (last + 1) * BLOCK_SIZE - 1
    _rebuild(store, f"BETWEEN {low:d} AND {high:d}", "customer_id")
    # That query treated each record alone, but a person's other records may be in any block.
    in_blocks = LinkedRecord.objects.filter(customer__id__range=(low, high))
    linked = LinkedRecord.objects.filter(lead__in=in_blocks.values("lead"))
    rebuild_summaries(store.pk, list(linked.values_list("customer_id", flat=True)))


def rebuild_summaries(store_id: int, customer_ids: Collection[int]) -> None:
    """Give every record of each person concerned. Use it under the sales lock."""
    if customer_ids:
        listed = ", ".join(f"{pk:d}" for pk in customer_ids)
        _rebuild(Store.objects.get(pk=store_id), f"IN ({listed})", _LEAD)


def _revise(store_id: int) -> None:
    Freshness.objects.filter(store_id=store_id).update(revision=uuid4())


def _rebuild(store: Store, which: str, person: str) -> None:
    values = {"tenant": store.tenant_id, "store": store.pk, "currency": store.currency}
    rebuild = _REBUILD.format(
        person=person, net=NET_SQL, counted=PURCHASE_OR_CREDIT_SQL, **_DIALECTS[connection.vendor]
    )
    with connection.cursor() as cursor:
        cursor.execute(_CLEAR.format(which=which), values)  # type: ignore[arg-type]
        cursor.execute(rebuild.format(which=which), values)  # type: ignore[arg-type]
    _revise(store.pk)


def advance_freshness(store_id: int, day: date) -> None:
    freshness, _ = Freshness.objects.get_or_create(
        store_id=store_id, defaults={"newest_order_on": day}
    )
    if day > freshness.newest_order_on:
        Freshness.objects.filter(pk=freshness.pk).update(newest_order_on=day)


def note_synced(store: Store, at: datetime) -> None:
    """Records a complete sync, so that a shop with no new orders still counts as fresh."""
    advance_freshness(store.pk, at.astimezone(store.zone).date())
    Freshness.objects.filter(store=store).update(synced_at=at)


def recompute_freshness(store_id: int) -> None:
    Freshness.objects.filter(store_id=store_id).delete()
    misdated = MisdatedOrder.objects.values("order")
    orders = Order.objects.filter(store_id=store_id).exclude(pk__in=misdated)
    if newest := orders.aggregate(day=Max("placed_on"))["day"]:
        advance_freshness(store_id, newest)
