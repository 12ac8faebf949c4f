from django.db.models import QuerySet

from orders.connectors.registry import source_of
from orders.sync.models import Sync


def live_syncs() -> QuerySet[Sync]:
    syncs = Sync.objects.filter(connection__disconnected_at=None)
    return syncs.select_related("connection__store", "store")


def hidden_orders_warning(sync: Sync) -> str:
    """Blank unless the source has said that it hides its older orders."""
    source = source_of(sync.connection)
    return source.hidden_orders_warning if source and sync.sees_all_orders is False else ""
