from collections.abc import Collection

from django.db.models import Q, QuerySet

from orders.connectors.registry import source_of
from orders.sync.models import Sync, SyncedOrder
from tenants.database.bulk import any_of


def live_syncs() -> QuerySet[Sync]:
    syncs = Sync.objects.filter(connection__disconnected_at=None)
    return syncs.select_related("connection__store", "store")


def hidden_orders_warning(sync: Sync) -> str:
    """Blank unless the source has said that it hides its older orders."""
    source = source_of(sync.connection)
    return source.hidden_orders_warning if source and sync.sees_all_orders is False else ""


def synced_numbers(
    store_id: int, names: Collection[str], **signal: object
) -> list[tuple[str, str]]:
    """A file may name an order by the shop's id for it, and may add or drop a `#`."""
    synced = SyncedOrder.objects.filter(store=store_id)
    if not synced.exists():
        return []
    bare = {name.removeprefix("#"): name for name in names}
    numbers = [*bare, *(f"#{name}" for name in bare)]
    rows = synced.filter(Q(any_of("number", numbers)) | Q(any_of("record_id", bare.keys())))
    return [
        (bare[name], number)
        for number, record_id in rows.values_list("number", "record_id")
        for name in bare.keys() & {number.removeprefix("#"), record_id}
    ]
