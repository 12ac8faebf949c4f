"""Takes a shop's test, trashed and deleted orders out of the figures, and brings them back.

No feed shows a deletion. So each order that a connection gives is remembered as a `SyncedOrder`,
and after each round the shop is asked about some of them. No other order is ever touched.
"""

from collections.abc import Sequence
from datetime import date, datetime

from django.db.models import Exists, OuterRef, QuerySet, Subquery

from orders.connectors.source import KnownOrder, Record, Source
from orders.files.cells import read_text
from orders.sales.models import Order
from orders.sales.order_book import leave_out
from orders.sales.summaries import refresh_summaries
from orders.sync.models import Sync, SyncedOrder
from tenants.accounts.actors import WORKER
from tenants.audit.services import audited, record
from tenants.database.bulk import any_of, batches
from tenants.database.locks import Lock, locked
from tenants.jobs.leases import Lease

# A round asks about the newest batch of orders, and then about this many more in rotation.
_BATCHES_A_ROUND = 4
_ORDERS_A_WRITE = 1000


def remember_orders(sync: Sync, records: Sequence[Record], lease: Lease) -> None:
    """Call it once the records are imported, and before the feed's position is saved."""
    for some in batches((each for each in records if each.rows), _ORDERS_A_WRITE):
        rows = [_as_synced(sync, each) for each in some]
        with locked(Lock.SALES):
            lease.confirm()
            SyncedOrder.objects.bulk_create(
                {(row.number, row.placed_on): row for row in rows}.values(),
                update_conflicts=True,
                unique_fields=("connection", "number", "placed_on"),
                update_fields=("record_id", "left_out"),
            )
        _apply(sync, _synced(sync).filter(any_of("number", {row.number for row in rows})), lease)


def look_for_removals(sync: Sync, source: Source, lease: Lease) -> None:
    size, synced = source.orders_a_look_up, _synced(sync)
    newest = list(synced.order_by("-pk")[:size])
    if not newest:
        return
    due = synced.filter(pk__gt=sync.looked_up_to, pk__lt=newest[-1].pk).order_by("pk")
    older = list(due[: size * _BATCHES_A_ROUND])
    for rows in (newest, *batches(older, size)):
        asked = {KnownOrder(row.record_id, row.number, row.placed_on): row for row in rows}
        changed = []
        for order, left_out in source.look_up_orders(list(asked)).items():
            if asked[order].left_out != left_out:
                asked[order].left_out = left_out
                changed.append(asked[order])
        if changed:
            with audited(Lock.SALES):
                lease.confirm()
                SyncedOrder.objects.bulk_update(changed, ["left_out"])
                # This commits with the answer, since nothing later would bring an order back.
                _update_orders(sync, synced.filter(any_of("id", [row.pk for row in changed])))
    sync.looked_up_to = older[-1].pk if len(older) == size * _BATCHES_A_ROUND else 0
    with locked(Lock.SALES):
        lease.confirm()
        sync.save(update_fields=["looked_up_to"])
    # A file or a revert may since have stored an order that is known to be left out.
    _apply(sync, synced.exclude(left_out=""), lease)


def _synced(sync: Sync) -> QuerySet[SyncedOrder]:
    return SyncedOrder.objects.filter(connection=sync.connection_id)


def number_and_day(sync: Sync, order: Record) -> tuple[str, date]:
    first, zone = order.rows[0], sync.store.zone
    placed_at = datetime.fromisoformat(str(first["placed_at"]))
    day = placed_at.replace(tzinfo=placed_at.tzinfo or zone).astimezone(zone).date()
    return read_text(str(first["order_id"]))[:255], day


def _as_synced(sync: Sync, order: Record) -> SyncedOrder:
    number, day = number_and_day(sync, order)
    return SyncedOrder(
        store_id=sync.store_id,
        connection_id=sync.connection_id,
        record_id=order.id,
        number=number,
        placed_on=day,
        left_out=order.left_out,
    )


def _apply(sync: Sync, synced: QuerySet[SyncedOrder], lease: Lease) -> None:
    if _out_of_step(sync, synced):
        with audited(Lock.SALES):
            lease.confirm()
            _update_orders(sync, synced)
    refresh_summaries([sync.store_id], lease.keep_alive)


def _update_orders(sync: Sync, synced: QuerySet[SyncedOrder]) -> None:
    if reasons := _out_of_step(sync, synced):
        leave_out(sync.store_id, reasons)
        restored = list(reasons.values()).count("")
        counts = {"left_out": len(reasons) - restored, "restored": restored}
        record(WORKER, "sync.orders_recounted", sync.connection, **counts)


def _out_of_step(sync: Sync, synced: QuerySet[SyncedOrder]) -> dict[int, str]:
    """What `left_out` should become, by order. A file's order of another day is another order."""
    same = Order.objects.filter(
        store=sync.store_id, number=OuterRef("number"), placed_on=OuterRef("placed_on")
    )
    differing = synced.filter(Exists(same.exclude(left_out=OuterRef("left_out"))))
    return dict(differing.values_list(Subquery(same.values("pk")), "left_out"))
